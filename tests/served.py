"""The HTTP server on a free loopback port. As a script, this is the command line with eyes for the rendered room."""

import re
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager, contextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from rendered import Eyes, living_room
from tvp_engine import services
from tvp_engine.engine import Engine
from tvp_engine.settings import load_settings
from tvp_mcp.cli import main
from tvp_mcp.protocol.server import create_server, shared
from tvp_mcp.web.access import Access
from tvp_mcp.web.app import create_app
from tvp_mcp.web.listen import bound, runner

TOKEN = "a-token-for-the-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


class Served:
    """In a thread of this process."""

    def __init__(self, eyes, hosts=(), **flags):
        self.settings, self.access = shared(load_settings(**flags)), Access(TOKEN)
        self.engine = Engine(services.Services(self.settings, eyes))
        self.server = create_server(self.settings, lambda: self.engine)
        self._runner = runner(create_app(self.settings, lambda: self.engine, self.server, self.access, hosts))
        listener = bound("127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.http = httpx2.Client(base_url=self.url, headers=BEARER, timeout=60, trust_env=False)
        self._thread = threading.Thread(target=self._runner.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._runner.started and self._thread.is_alive():
            time.sleep(0.01)

    def upload(self, content, name="room.png"):
        return self.http.put(f"/photos/{name}", content=content).json()

    def act(self, action, **arguments):
        """What the view would ask for."""
        return self.http.post(f"/api/{action}", json=arguments).json()

    def close(self):
        self.http.close()
        self._runner.should_exit = True
        self._thread.join()
        self.engine.services.close()


@contextmanager
def spawned(environment, *words, program=(__file__,), stderr=None):
    """In a process of its own. Gives the process, its address and what it printed."""
    command = [sys.executable, *program, *words, "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        try:
            printed = ""
            while "Ctrl+C" not in printed and (line := process.stdout.readline()):
                printed += line
            yield process, re.search(r"MCP is at (\S+)/mcp", printed)[1], printed
        finally:
            process.terminate()


@asynccontextmanager
async def connected(url, mode="auto", **options):
    async with (
        httpx2.AsyncClient(headers=BEARER, timeout=300, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode, **options) as client,
    ):
        yield client


async def settled(client, tool, **arguments):
    result = (await client.call_tool(tool, arguments)).structured_content
    return await settled(client, "get_result", job_id=result["job_id"]) if result["status"] == "running" else result


if __name__ == "__main__":
    services.Perception = lambda *_: Eyes(living_room())
    main.main()
