"""A real MCP client on `tvp-mcp serve`, with a stopwatch."""

import sys
import time

import psutil
from mcp import Client, StdioServerParameters


def connect(environment):
    return Client(StdioServerParameters(command=sys.executable, args=["-m", "tvp_mcp", "serve"], env=environment))


async def timed(client, tool, **arguments):
    start = time.perf_counter()
    result = (await client.call_tool(tool, arguments)).structured_content
    while result["status"] == "running":
        result = (await client.call_tool("get_result", {"job_id": result["job_id"]})).structured_content
    assert result["status"] != "error", result
    return time.perf_counter() - start, result


def workers():
    """Those of this process's servers."""
    alive = (each for each in psutil.Process().children(recursive=True) if each.status() != psutil.STATUS_ZOMBIE)
    return [each for each in alive if "tvp_gpu_tools.worker" in each.cmdline()]
