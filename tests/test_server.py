import json
import re
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import anyio
import jsonschema
import pytest
from mcp import Client
from mcp_types import Implementation

import teaching
from rendered import Eyes
from served import Served, connected
from tvp_engine.catalog import Offer
from tvp_mcp.protocol.manifest import INSTRUCTIONS, manifest
from tvp_mcp.protocol.server import create_server

pytestmark = pytest.mark.anyio


class SlowEyes(Eyes):
    def __init__(self, room):
        super().__init__(room)
        self.reached, self.go_on = threading.Event(), threading.Event()

    def depth_m(self, photo):
        self.reached.set()
        self.go_on.wait(20)
        return super().depth_m(photo)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_client_of_either_era_solves_through_the_relay(engine, image, draft, review, mode):
    async with Client(create_server(engine.services.settings, lambda: engine), mode=mode) as client:
        step = await client.call_tool("solve_spatial", {"image": image, "question": "How tall is the cabinet?"})
        for text in (draft(), json.loads(review())):
            assert [block.type for block in step.content[:2]] == ["text", "image"]
            assert len(step.content) == 1 + len(step.structured_content["pictures"])
            step = await client.call_tool("reply", teaching.reply_to(step.structured_content, text))
    assert json.loads(step.content[0].text) == step.structured_content
    assert step.structured_content["answer"] == pytest.approx(1.1, rel=0.03)
    assert len(step.model_dump_json()) < 10**6


async def test_the_first_answer_that_a_sheet_would_narrow_shows_how_in_a_sentence_and_a_picture(
    engine, image, draft, review
):
    answers = []
    async with Client(create_server(engine.services.settings, lambda: engine)) as client:
        for question in ("What would a tape say of the cabinet?", "Is the cabinet's height known?"):
            step = await client.call_tool("solve_spatial", {"image": image, "question": question})
            for text in (draft(), review()):
                step = await client.call_tool("reply", teaching.reply_to(step.structured_content, text))
            answers.append(step)
        assert (await client.read_resource("tvp://pictures/guide.jpg")).contents[0].mime_type == "image/jpeg"
    assert all("sheet of A4" in each.structured_content["summary"] for each in answers)
    assert [len(each.content) for each in answers] == [3, 2]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("over_http", [False, True])
async def test_codex_alone_gets_pictures_without_structured_content(room, image, tmp_path, mode, over_http):
    with closing(Served(Eyes(room), home=tmp_path, roots=[Path(image).parent])) as served:
        for name, is_structured in [("codex-mcp-client", False), ("claude-code", True)]:
            options = {"mode": mode, "client_info": Implementation(name=name, version="1")}
            async with connected(served.url, **options) if over_http else Client(served.server, **options) as client:
                step = await client.call_tool("solve_spatial", {"image": image, "question": "How tall is the desk?"})
                assert (await client.call_tool("find_photos", {})).structured_content
            assert [block.type for block in step.content] == ["text", "image"]
            assert json.loads(step.content[0].text)["status"] == "needs_reply"
            assert (step.structured_content is not None) == is_structured


def test_a_tool_that_may_fetch_or_pin_is_neither_read_only_nor_closed():
    tools = manifest([Offer(teaching.SOURCE, needs_vqa=False)])
    on_photos = [each for each in tools if {"image", "arguments"} & set(each["inputSchema"]["properties"])]
    assert {"camera", "call_tool", "height_ratio"} <= {each["name"] for each in on_photos}
    for hints in (each["annotations"] for each in on_photos):
        assert (hints["readOnlyHint"], hints["openWorldHint"]) == (False, True)


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "words"),
    [
        ("loc", {"image": "nowhere.jpg", "object_prompt": "desk"}, "not_found", "no file at 'nowhere.jpg'"),
        ("loc", {"image": __file__, "object_prompt": "desk"}, "bad_image", "not an image"),
        ("depth", {"bbox": [700, 0, 800, 50]}, "bad_input", "outside the 640 x 480 photo"),
        ("depth", {"bbox": [0.1, 0.1, 0.5, 0.5]}, "bad_input", "not fractions"),
        ("depth", {"bbox": [0, 0, 50, 50], "image_size": [480, 640]}, "bad_input", "not the shape"),
        ("solve_spatial", {"question": "  "}, "bad_input", "'question' is empty"),
        ("measure", {"lable": "desk"}, "bad_input", "use 'label'"),
        ("measure", {"label": "zebra"}, "not_found", "give its bbox"),
        ("measure", {"label": "box"}, "ambiguous", "matches 2 objects"),
        ("camera", {"known": {"focal_px": 26}}, "bad_input", "not millimetres"),
        ("mesure", {}, "not_found", "use 'measure'"),
    ],
)
async def test_bad_input_gets_one_sentence_and_the_server_lives_on(engine, image, tool, arguments, code, words):
    async with Client(create_server(engine.services.settings, lambda: engine)) as client:
        result = await client.call_tool(tool, {"image": image} | arguments)
        assert (result.is_error, result.structured_content["code"]) == (True, code)
        assert words in result.structured_content["summary"]
        assert ". " not in result.structured_content["summary"]
        assert not (await client.call_tool("loc", {"image": image, "object_prompt": "desk"})).is_error


async def test_a_long_call_reports_progress_and_hands_back_a_job(make_engine, room, image):
    eyes, heard = SlowEyes(room), []
    engine = make_engine(eyes, wait_s=0.6)

    async def listen(progress, total, message):
        heard.append(message)

    async with Client(create_server(engine.services.settings, lambda: engine)) as client:
        call = {"image": image, "program": "final_result = camera(image)['height_m']"}
        result = (await client.call_tool("run_program", call, progress_callback=listen)).structured_content
        assert result["status"] == "running"
        eyes.go_on.set()
        while result["status"] == "running":
            result = (await client.call_tool("get_result", {"job_id": result["job_id"]})).structured_content
    assert result["answer"] == pytest.approx(1.45, rel=0.1)
    assert heard


async def test_a_cancelled_call_stops_its_job(make_engine, room, image):
    eyes = SlowEyes(room)
    engine = make_engine(eyes)
    async with Client(create_server(engine.services.settings, lambda: engine), mode="legacy") as client:
        async with anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "camera", {"image": image})
            await anyio.to_thread.run_sync(eyes.reached.wait)
            group.cancel_scope.cancel()
        with anyio.fail_after(10):
            while (job := engine.services.store.row("SELECT id, status FROM jobs"))["status"] == "running":
                await anyio.sleep(0.02)
        eyes.go_on.set()
        assert (await client.call_tool("get_result", {"job_id": job["id"]})).structured_content["code"] == "cancelled"


def test_every_schema_is_one_that_all_clients_accept():
    assert len(INSTRUCTIONS) < 2000
    for tool in manifest():
        schema = tool["inputSchema"]
        jsonschema.Draft202012Validator.check_schema(schema)
        assert re.fullmatch(r"\w{1,40}", tool["name"])
        assert 0 < len(tool["description"]) < 2000
        assert set(schema) == {"type", "properties", "required"}
        text = json.dumps(schema)
        assert "$ref" not in text
        assert "prefixItems" not in text
        assert text.count('"type": "array"') == text.count('"items"')


def test_schemas_accept_every_way_of_naming_a_place():
    (schema,) = (tool["inputSchema"] for tool in manifest() if tool["name"] == "distance")
    jsonschema.validate({"image": "a.jpg", "a": "sofa", "b": {"pixel": [1, 2]}}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"image": "a.jpg", "a": 3, "b": "sofa"}, schema)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import tvp_mcp.cli.main", "pydantic mcp numpy"),
        ("import tvp_mcp.protocol.server as s; s.manifest()", "numpy scipy cv2 sqlite_utils anthropic openai torch"),
        ("import tvp_mcp.web.listen", "numpy PIL sqlite_utils anthropic openai torch"),
        (
            "import tvp_engine.engine, tvp_engine.solving.solve",
            "mcp anthropic openai torch transformers sentence_transformers",
        ),
        (
            "import tvp_gpu_tools.tools.views, tvp_gpu_tools.scene.scene_cache",
            "mcp sqlite_utils anthropic openai torch transformers",
        ),
    ],
)
def test_imports_stay_where_they_belong(code, absent):
    listed = subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], capture_output=True, check=True
    )
    assert not set(absent.split()) & set(listed.stdout.decode().split())
