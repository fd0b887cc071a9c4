"""The official conformance suite's general scenarios, and MCP Inspector, against `tvp-mcp serve --http` on loopback.

Needs Node 24 and a folder in which this was run:
    npm install @modelcontextprotocol/conformance@0.2.0-alpha.12 @modelcontextprotocol/inspector@2.19.0
"""

import argparse
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import anyio
from anyio.abc import SocketAttribute

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from rendered import living_room
from served import spawned

OLD, NEW = "2025-11-25", "2026-07-28"
SCENARIOS = {
    "server-initialize": [OLD],
    "server-session-lifecycle": [OLD],
    "ping": [OLD],
    "tools-list": [OLD, NEW],
    "resources-list": [OLD, NEW],
    "server-sse-multiple-streams": [OLD, NEW],
    "dns-rebinding-protection": [OLD, NEW],
    "http-header-validation": [NEW],
    "sep-2164-resource-not-found": [NEW],
}
MOST_SECONDS = 120


async def add_token(caller, port, token):
    """The suite cannot send a header, so this adds one after each request line, and passes on every other byte."""

    async def pump(source, sink, change):
        try:
            async for data in source:
                await sink.send(change(data))
        except anyio.BrokenResourceError:
            pass
        group.cancel_scope.cancel()

    header = f"Authorization: Bearer {token}\r\n".encode()
    async with caller, await anyio.connect_tcp("127.0.0.1", port) as server, anyio.create_task_group() as group:
        group.start_soon(pump, caller, server, lambda data: re.sub(rb"\A\w+ /mcp .*\n", rb"\g<0>" + header, data))
        group.start_soon(pump, server, caller, bytes)


async def node(folder, program, *words):
    command = [shutil.which(program, path=folder / "node_modules" / ".bin"), *words]
    with anyio.fail_after(MOST_SECONDS), tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"HOME": scratch, "NO_COLOR": "1"}
        return await anyio.run_process(command, check=False, cwd=scratch, env=environment, stdin=subprocess.DEVNULL)


async def check(folder, url, token, photo):
    passes, port = [], int(url.rpartition(":")[2])
    listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
    proxy = f"http://127.0.0.1:{listener.extra(SocketAttribute.local_port)}/mcp"
    async with listener, anyio.create_task_group() as group:
        group.start_soon(listener.serve, lambda caller: add_token(caller, port, token))
        for scenario, versions in SCENARIOS.items():
            for version in versions:
                words = ["server", "--url", proxy, "--scenario", scenario, "--spec-version", version]
                done = await node(folder, "conformance", *words)
                tally = re.search(r"Passed: (\d+)/\d+.*", output := done.stdout.decode())
                passes.append(done.returncode == 0 and bool(tally))
                print(f"{scenario}, {version}: {tally[0] if passes[-1] else output + done.stderr.decode()}")
        group.cancel_scope.cancel()

    inspector = ["mcp-inspector", "--cli", f"{url}/mcp", "--header", f"Authorization: Bearer {token}", "--method"]
    listed = await node(folder, *inspector, "tools/list", "--strict")
    print(f"Inspector lists {len(json.loads(listed.stdout)['tools'])} tools. {listed.stderr.decode()}")
    arguments = ["--tool-name", "measure", "--tool-arg", f"image={photo}", "label=desk"]
    called = json.loads((await node(folder, *inspector, "tools/call", *arguments)).stdout)
    print(f"Inspector calls measure: {called['structuredContent']['summary']}")
    return all(passes) and listed.returncode == 0 and called["structuredContent"]["status"] == "done"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="where npm installed them")
    folder, token = parser.parse_args().folder.absolute(), secrets.token_hex(16)
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"TVP_HOME": home, "TVP_TOKEN": token}
        with spawned(environment, "serve", "--http", "--root", home) as (_, url, _):
            sys.exit(not anyio.run(check, folder, url, token, living_room().save(Path(home))))
