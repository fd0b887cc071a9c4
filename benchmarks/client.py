"""A real MCP client on `tvp-mcp serve`, with a stopwatch."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from huggingface_hub.constants import HF_HUB_CACHE
from mcp import Client, StdioServerParameters


def connect(environment, **options):
    server = StdioServerParameters(command=sys.executable, args=["-m", "tvp_mcp", "serve"], env=environment)
    return Client(server, **options)


async def timed(client, tool, **arguments):
    start = time.perf_counter()
    result = (await client.call_tool(tool, arguments)).structured_content
    while result["status"] == "running":
        result = (await client.call_tool("get_result", {"job_id": result["job_id"]})).structured_content
    assert result["status"] != "error", result
    return time.perf_counter() - start, result


def command(tool, arguments):
    words = [f"{key}={each if isinstance(each, str) else json.dumps(each)}" for key, each in arguments.items()]
    return [sys.executable, "-m", "tvp_mcp", "call", tool, *words]


def timed_command(environment, tool, arguments):
    start = time.perf_counter()
    subprocess.run(command(tool, arguments), env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


@contextmanager
def own_worker(weights=HF_HUB_CACHE):
    """A scratch folder, and an environment whose worker nobody else has, as it names the weights by a new path."""
    with tempfile.TemporaryDirectory() as folder:
        if weights:
            Path(folder, "weights").symlink_to(weights)
        environment = os.environ | {"HF_HUB_CACHE": f"{folder}/weights", "TVP_HOME": f"{folder}/home"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed copy is not compiled anew by each command.
        try:
            yield Path(folder), environment
        finally:
            for each in workers(environment):
                each.kill()


def workers(environment):
    """Those that were started in an environment from `own_worker`."""
    found = []
    for each in psutil.process_iter():
        with suppress(psutil.Error):
            is_worker = "tvp_gpu_tools.worker" in each.cmdline()
            if is_worker and each.environ().get("HF_HUB_CACHE") == environment["HF_HUB_CACHE"]:
                found.append(each)
    return found


def megabytes(environment):
    """Resident in this process's children and their worker. A library that several have loaded counts for each."""
    total = 0
    for process in {*psutil.Process().children(recursive=True), *workers(environment)}:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6
