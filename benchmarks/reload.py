"""From publishing a tool in one process to the notification that a client of another gets, in both protocol eras."""

import statistics
import sys
import tempfile
import time

import anyio
from mcp import Client, StdioServerParameters

from tvp_engine.services import Services
from tvp_engine.settings import load_settings
from tvp_engine.values.definition import define

SOURCE = '''def height_{}(image, a: Object) -> float:
    """Gives the height of a."""
    return measure(image, a)["height_m"]
'''


async def delays(home, era):
    tools, (send, heard) = Services(load_settings(home=home)).tools, anyio.create_memory_object_stream(100)

    async def timed(events):
        for number in range(15):
            await anyio.sleep(0.037 * number)
            start = time.perf_counter()
            tools.add(define(SOURCE.format(number)), {})
            await anext(events)
            yield time.perf_counter() - start

    server = StdioServerParameters(command=sys.executable, args=["-m", "tvp_mcp", "serve", "--home", home])
    async with Client(server, mode=era, message_handler=send.send) as client:
        if era == "legacy":
            return [each async for each in timed(aiter(heard))]
        async with client.listen(tools_list_changed=True) as events:
            return [each async for each in timed(aiter(events))]


if __name__ == "__main__":
    for era, name in (("legacy", "2025-11-25"), ("auto", "2026-07-28")):
        with tempfile.TemporaryDirectory() as home:
            seconds = anyio.run(delays, home, era)
        print(f"{name}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
