"""What a chat's model is offered and told, with and without MCP Apps, and ChatGPT's attachments."""

import functools
import json
import re
import threading
from contextlib import closing
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import mcp_types as types
import pytest
from mcp.client.extension import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID

from rendered import Eyes
from served import Served, connected, settled

pytestmark = pytest.mark.anyio
WITH_APPS = {"extensions": [advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]}
CHATGPT = {"client_info": types.Implementation(name="openai-mcp", version="1")}


@pytest.fixture
def served(room, tmp_path, request):
    with closing(Served(Eyes(room), home=tmp_path / "home", **getattr(request, "param", {}))) as served:
        yield served


@pytest.fixture
def attachment(image):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=Path(image).parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{files.server_port}/room.png?signature=secret"
        yield {"download_url": url, "file_id": "file-1", "file_name": "My room.png"}
        files.shutdown()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_only_a_client_that_can_show_the_view_is_told_of_it(served, mode):
    async with connected(served.url, mode) as plain, connected(served.url, mode, **WITH_APPS) as chat:
        usual, offered = [{tool.name: tool for tool in (await each.list_tools()).tools} for each in (plain, chat)]
        assert not re.search("ui://|open_view|attachment", str(usual) + str(await settled(plain, "find_photos")))
        assert (await settled(plain, "view_action", action="about"))["code"] == "not_found"
        assert "open_view" in (await settled(chat, "find_photos"))["summary"]
        assert offered.keys() - usual.keys() == {"open_view", "view_action"}
        assert offered["view_action"].meta == {"ui": {"visibility": ["app"]}}
        assert offered["solve_spatial"].meta == offered["open_view"].meta
        (page,) = (await chat.read_resource(offered["open_view"].meta["ui"]["resourceUri"])).contents
    assert page.mime_type == APP_MIME_TYPE
    assert all(each.startswith(("#", "data:")) for each in re.findall(r'(?:src|href)="([^"]*)"', page.text))


@pytest.mark.parametrize("served", [{"private_urls": True}], indirect=True)
async def test_an_attachment_stands_for_the_image_and_its_link_is_not_kept(served, attachment, image):
    async with connected(served.url, **CHATGPT) as chat:
        tool = (await chat.list_tools()).tools[0]
        assert (tool.meta["openai/fileParams"], tool.input_schema["required"]) == (["attachment"], ["question"])
        asked = await settled(chat, "solve_spatial", attachment=attachment, question="How tall is the desk?")
        opened = await settled(chat, "open_view", attachment=attachment)
        measured = await settled(chat, "measure", image=opened["image"], label="desk")
        lost = await settled(chat, "open_view", attachment={"file_id": "file-1"})
    assert asked["status"] == "needs_reply"
    assert Path(opened["image"]).read_bytes() == Path(image).read_bytes()
    assert measured["answer"]["height_m"] == pytest.approx(0.75, rel=0.1)
    assert "attach the photo again" in lost["summary"]
    assert "secret" not in json.dumps(served.engine.services.store.rows("SELECT arguments, result FROM jobs"))


async def test_an_attachment_is_fetched_under_the_same_rules_as_any_url(served, attachment):
    async with connected(served.url, **CHATGPT) as chat:
        assert "private address" in (await settled(chat, "open_view", attachment=attachment))["summary"]
