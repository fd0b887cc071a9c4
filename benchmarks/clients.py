"""Whether real clients hand the relay's picture to their model, over stdio and HTTP. Linux only.

npm install --prefix FOLDER @openai/codex @anthropic-ai/claude-code
unshare -rn python benchmarks/clients.py FOLDER

Each client talks to a mock of its model API on loopback, which calls solve_spatial on the rendered room and looks at
what comes back. The new network namespace keeps the clients from reaching anything else.
"""

import base64
import io
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import served
from rendered import living_room
from served import TOKEN, spawned

TOOL = "solve_spatial"
TASK = "How tall is the cabinet?"
SERVE = [served.__file__, "serve"]


class Model(ThreadingHTTPServer):
    def __init__(self, arguments):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.arguments, self.heard = f"http://127.0.0.1:{self.server_port}", json.dumps(arguments), []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def pictures(self):
        found = re.findall(r'(?:"data": "|;base64,)([\w+/=]{1000,})', json.dumps(self.heard[-1:]))
        return [Image.open(io.BytesIO(base64.b64decode(each))) for each in found]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = json.dumps(request)
        if TOOL in text:
            self.server.heard.append(request)
        calls = TOOL in text and "call_1" not in text
        events = (responses_events if "responses" in self.path else messages_events)(calls, self.server.arguments)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events).encode())

    def log_message(self, *_):
        pass


def responses_events(calls, arguments):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if calls:
        item = {"type": "function_call", "call_id": "call_1", "namespace": "mcp__tvp", "name": TOOL}
        item["arguments"] = arguments
    return [
        {"type": "response.created", "response": {"id": "response"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response"}},
    ]


def messages_events(calls, arguments):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if calls:
        block = {"type": "tool_use", "id": "call_1", "name": f"mcp__tvp__{TOOL}", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": arguments}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"message_{calls}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message | {"model": "mock"}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def codex(model_url, server_url, variables):
    """Its arguments and variables."""
    server = {"command": sys.executable, "args": SERVE, "env_vars": list(variables)}
    if server_url:
        server = {"url": f"{server_url}/mcp", "bearer_token_env_var": "TVP_TOKEN"}
    server |= {"required": True, "default_tools_approval_mode": "approve"}
    settings = {
        "model": "mock",
        "model_provider": "mock",
        "model_providers.mock.name": "mock",
        "model_providers.mock.base_url": f"{model_url}/v1",
        **{f"mcp_servers.tvp.{name}": value for name, value in server.items()},
    }
    overrides = [word for name, value in settings.items() for word in ("-c", f"{name}={json.dumps(value)}")]
    return ["exec", "--skip-git-repo-check", *overrides, TASK], {}


def claude(model_url, server_url, variables):
    server = {"command": sys.executable, "args": SERVE, "env": variables}
    if server_url:
        server = {"type": "http", "url": f"{server_url}/mcp", "headers": {"Authorization": f"Bearer {TOKEN}"}}
    config = json.dumps({"mcpServers": {"tvp": server}})
    words = ["-p", TASK, "--mcp-config", config, "--allowedTools", f"mcp__tvp__{TOOL}"]
    return words, {"ANTHROPIC_BASE_URL": model_url, "ANTHROPIC_API_KEY": "mock"}


def gets_picture(program, client, transport):
    """Whether the model was sent the very picture that the request stored, and the request's id."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        variables = {"TVP_HOME": str(folder / "data"), "TVP_ROOTS": str(folder), "TVP_STARTER": "false"}
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "TVP_TOKEN": TOKEN, **variables}
        url = stack.enter_context(spawned(environment, "serve", "--http"))[1] if transport == "HTTP" else None
        model = stack.enter_context(Model({"image": living_room().save(folder), "question": TASK}))
        stack.callback(model.shutdown)
        words, more = client(model.url, url, variables)
        quietly = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
        ran = subprocess.run([program, *words], env=environment | more, cwd=folder, **quietly)
        if not (stored := next((folder / "data" / "pictures").glob("r*-1.jpg"), None)):
            sys.exit(f"{program.name} made no request:\n{ran.stdout}\n{ran.stderr}")
        same = any(np.array_equal(picture, Image.open(stored)) for picture in model.pictures())
        return same and stored.stem.removesuffix("-1") in json.dumps(model.heard[-1])


def main(folder):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Run this under `unshare -rn`.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    outcomes = []
    for client in (codex, claude):
        program = Path(folder, "node_modules", ".bin", client.__name__).absolute()
        version = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout.strip()
        for transport in ("stdio", "HTTP"):
            outcomes.append(gets_picture(program, client, transport))
            print(f"{version}, {transport}: the model {'gets' if outcomes[-1] else 'DOES NOT get'} the picture")
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
