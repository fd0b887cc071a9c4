"""Several MCP clients on one HTTP server."""

import base64
import io
import json
import os
from contextlib import ExitStack, closing
from pathlib import Path

import anyio
import numpy as np
import pytest
from PIL import Image

import teaching
from rendered import Eyes
from served import Served, connected, settled
from teaching import reply_to
from test_server import SlowEyes
from tvp_engine.values.definition import define
from tvp_gpu_tools.photos.photo import jpeg
from tvp_mcp.protocol import pictures

pytestmark = pytest.mark.anyio
ERAS = pytest.mark.parametrize("era", ["legacy", "auto"])


@pytest.fixture
def serve(room, tmp_path):
    with ExitStack() as stack:
        yield lambda eyes=None, **flags: stack.enter_context(
            closing(Served(eyes or Eyes(room), home=tmp_path / "home", **flags))
        )


async def until(condition):
    with anyio.fail_after(30):
        while not condition():
            await anyio.sleep(0.02)


@ERAS
async def test_a_remote_client_uploads_solves_and_gets_the_pictures(serve, image, draft, review, era):
    served = serve()
    served.upload(Path(image).read_bytes())
    async with connected(served.url, era) as client:
        (found,) = (await settled(client, "find_photos"))["answer"]
        step = await settled(client, "solve_spatial", image=found["path"], question="How tall is the cabinet?")
        step = await settled(client, "reply", **reply_to(step, draft()))
        final = await client.call_tool("reply", reply_to(step, review()))
        address, guide = final.structured_content["pictures"]
        assert guide == "tvp://pictures/guide.jpg"
        (resource,) = (await client.read_resource(address)).contents
    assert json.loads(final.content[0].text) == final.structured_content
    assert final.structured_content["answer"] == pytest.approx(1.1, rel=0.03)
    fetched = served.http.get(address.replace("tvp:/", "")).content
    assert base64.b64decode(resource.blob) == fetched
    attached, whole = (Image.open(io.BytesIO(each)) for each in (base64.b64decode(final.content[1].data), fetched))
    assert np.abs(np.asarray(attached, int) - whole.resize(attached.size)).mean() < 2


def test_pictures_too_heavy_for_a_result_are_all_attached_at_their_own_size(tmp_path):
    (path := tmp_path / "noise.jpg").write_bytes(jpeg(np.random.default_rng(0).integers(0, 256, (768, 1024, 3), "u1")))
    attached = [base64.b64decode(each.data) for each in pictures.attachments({"pictures": [str(path)] * 3})]
    assert [Image.open(io.BytesIO(each)).size for each in attached] == [(1024, 768)] * 3
    assert sum(map(len, attached)) <= pictures.MOST_BYTES < 3 * path.stat().st_size
    (preview,) = pictures.attachments({"pictures": [str(path)], "answer_type": "number"})
    assert Image.open(io.BytesIO(base64.b64decode(preview.data))).size == (640, 480)


async def test_only_the_roots_are_read(serve, room, image, tmp_path):
    (root := tmp_path / "root").mkdir()
    inside = room.save(root)
    (root / "link.png").symlink_to(image)
    outside = [image, str(root / os.path.relpath(image, root)), str(root / "link.png"), Path(image).as_uri()]
    async with connected(serve(roots=[root]).url) as client:
        assert (await settled(client, "camera", image=inside))["status"] == "done"
        refusals = [await settled(client, "camera", image=path) for path in outside]
        depth = {"depth_file": image.replace(".png", ".npy")}
        refusals.append(await settled(client, "camera", image=inside, known=depth))
        assert [each.get("code") for each in refusals] == ["not_found"] * 5
        assert [each["path"] for each in (await settled(client, "find_photos"))["answer"]] == [inside]


async def test_background_requests_are_never_handed_out(serve, engine, image):
    teaching.teach(engine, image)
    parked = engine.call("evolve_library", {})
    async with connected(serve(roots=[Path(image).parent]).url) as client:
        results = [
            await settled(client, "evolve_library"),
            await settled(client, "call_tool", name="evolve_library", arguments={}),
            await settled(client, "get_result", job_id=parked["job_id"]),
            await settled(client, "reply", **reply_to(parked, json.dumps(teaching.proposal()))),
            await settled(client, "camera", image=image),
        ]
    assert [each["status"] for each in results] == ["done", "done", "error", "error", "done"]
    assert not [each for each in results if {"prompt", "request_id", "to_learn"} & set(each)]
    assert [each["request_id"] for each in engine.requests()] == [parked["request_id"]]


async def test_both_eras_hear_of_a_new_tool_and_ended_sessions_are_forgotten(serve):
    served, heard = serve(), []
    listeners = served.server.get_notification_handler("notifications/initialized").handler.__self__.bus._listeners

    async def hear(message):
        heard.append(message.method)

    for _ in range(5):
        async with connected(served.url, "legacy") as passing:
            await passing.list_tools()
    async with (
        connected(served.url, "legacy", message_handler=hear) as old,
        connected(served.url) as new,
        new.listen(tools_list_changed=True) as events,
    ):
        await old.list_tools()
        await until(lambda: len(listeners) == 2)
        served.engine.services.tools.add(define(teaching.SOURCE), {})
        with anyio.fail_after(30):
            await anext(aiter(events))
        await until(lambda: heard == ["notifications/tools/list_changed"])
        for client in (old, new):
            assert "height_ratio" in [tool.name for tool in (await client.list_tools()).tools]
    await until(lambda: not listeners)


@ERAS
async def test_cancelling_stops_only_the_callers_own_job(serve, room, image, era):
    served = serve(eyes := SlowEyes(room), roots=[Path(image).parent])
    engine, waits = served.engine, []
    theirs, wait = engine.begin("camera", {"image": image}), engine.wait
    engine.wait = lambda job_id, seconds: waits.append(job_id) or wait(job_id, seconds)
    async with connected(served.url, era) as client:
        async with anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "get_result", {"job_id": theirs})
            group.start_soon(client.call_tool, "call_tool", {"name": "get_result", "arguments": {"job_id": theirs}})
            group.start_soon(client.call_tool, "camera", {"image": image})
            await until(lambda: len(set(waits)) == 2 and waits.count(theirs) > 2)
            group.cancel_scope.cancel()
        (own,) = set(waits) - {theirs}
        await until(lambda: engine.services.jobs.get(own).status == "error")
        eyes.go_on.set()
        assert (await settled(client, "get_result", job_id=theirs))["status"] == "done"
        assert (await settled(client, "get_result", job_id=own))["code"] == "cancelled"
