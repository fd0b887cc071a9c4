"""Spawn to `tools/list` against a bare `mcp` server, and quick commands against a bare Python, in the same run."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BARE = """
import anyio, mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server
async def tools(context, params):
    return types.ListToolsResult(tools=[types.Tool(name="one", input_schema={"type": "object"})])
async def main():
    server = Server("bare", on_list_tools=tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())
anyio.run(main)
"""
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


def seconds_to_list(arguments, environment):
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
    ) as server:
        for message in (
            {"id": 1, "method": "initialize", "params": HELLO},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline()) if "id" in message else None
        assert answer["result"]["tools"]
        return time.perf_counter() - start


def seconds_to_exit(command, environment):
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TVP_HOME": f"{folder}/home", "HF_HOME": f"{folder}/models"}
        times = [
            [seconds_to_list(a, environment) for a in (["-c", BARE], ["-m", "tvp_mcp", "serve"])] for _ in range(15)
        ]
        bare, ours = map(statistics.median, zip(*times, strict=True))
        print(f"bare {bare:.2f} s, tvp-mcp {ours:.2f} s: {ours / bare:.2f}x")
        program = str(Path(sys.executable).with_name("tvp-mcp"))
        commands = [sys.executable, "-c", "pass"], [program, "--help"], [program, "library", "list"]
        times = [[seconds_to_exit(command, environment) for command in commands] for _ in range(25)]
        bare, *ours = map(statistics.median, zip(*times, strict=True))
        for command, seconds in zip(commands[1:], ours, strict=True):
            print(f"{' '.join(command[1:])}: {seconds * 1000:.0f} ms, {seconds / bare:.1f}x a bare Python")
        print(f"weights downloaded: {Path(folder, 'models').exists()}")
