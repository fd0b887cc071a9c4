"""New photos through MCP and the command line, quiet and beside busy processes, against `stock.py` in the same run.

    python benchmarks/avx2.py python benchmarks/speed.py [PHOTOS]

Each figure is the median over PHOTOS different photos, none of them cached. CPU seconds are the server's and the
worker's together.
"""

import json
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import anyio
import psutil

from client import connect, own_worker, timed, timed_command, workers
from resized import surveyed_spans, two_objects

SIZES = {"0.3 MP": (640, False), "12 MP portrait": (4000, True), "48 MP": (8000, False)}
PHOTOS = int(sys.argv[1]) if sys.argv[1:] else 5


def cpu_seconds(environment):
    return sum(sum(each.cpu_times()[:2]) for each in {*psutil.Process().children(), *workers(environment)})


async def through_mcp(client, environment, calls):
    """The median and the longest time, and the median of the CPU seconds."""
    walls, cpus = [], []
    for call in calls:
        before = cpu_seconds(environment)
        walls.append((await timed(client, "distance", **call))[0])
        cpus.append(cpu_seconds(environment) - before)
    return statistics.median(walls), max(walls), statistics.median(cpus)


def stock_passes(images):
    """The median of the seconds, and of the CPU seconds. The first photo is run once more beforehand, to warm it up."""
    command = [sys.executable, Path(__file__).with_name("stock.py"), images[0], *images]
    passes = map(json.loads, subprocess.run(command, check=True, capture_output=True).stdout.splitlines()[1:])
    return tuple(map(statistics.median, zip(*passes, strict=True)))


def report(what, times, stock):
    (wall, longest, cpu), (stock_wall, stock_cpu) = times, stock
    print(
        f"{what}: {wall:.2f} s (at most {longest:.2f}), {stock_wall / wall:.1f}x faster than {stock_wall:.1f} s;"
        f" {cpu:.2f} CPU s, {stock_cpu / cpu:.1f}x less than {stock_cpu:.1f}",
        flush=True,
    )


async def surveys(stock):
    with own_worker(weights=None) as (folder, environment):
        async with connect(environment) as client:
            first, _ = await timed(client, "distance", **surveyed_spans(folder, 600, 1)[0])
            print(f"A server's first call, a surveyed span: {first:.2f} s, {stock['0.3 MP'][0] / first:.1f}x")
            for name, (long_px, portrait) in SIZES.items():
                if not portrait:
                    times = await through_mcp(client, environment, surveyed_spans(folder, long_px, PHOTOS))
                    report(f"{name}, a surveyed span with no weights on disk", times, stock[name])
            print(f"Workers: {len(workers(environment))}. Downloaded: {(folder / 'weights').exists()}")


async def objects(folder, environment, calls):
    """Gives the baselines. Each way in has a data folder of its own, so the same photos are new to each."""
    warm_up, quiet, stock = two_objects(folder, 600, 1)[0], {}, {}
    async with connect(environment) as client:
        print(f"A first call, which loads the networks: {(await timed(client, 'distance', **warm_up))[0]:.1f} s")
        for name in SIZES:
            stock[name] = stock_passes([each["image"] for each in calls[name]])
            quiet[name] = await through_mcp(client, environment, calls[name])
            report(f"{name}, two objects", quiet[name], stock[name])
        report(
            "The same again, which measures the cache", await through_mcp(client, environment, calls[name]), stock[name]
        )

    shell = environment | {"TVP_HOME": str(folder / "shell")}
    timed_command(shell, "distance", warm_up)
    for name in SIZES:
        seconds = statistics.median(timed_command(shell, "distance", call) for call in calls[name])
        print(f"{name}, the command line: {seconds:.2f} s, {seconds / quiet[name][0]:.2f}x the time of MCP", flush=True)

    async with connect(environment | {"TVP_HOME": str(folder / "busy")}) as client:
        await timed(client, "distance", **warm_up)
        with ExitStack() as stack:
            for _ in range(2):
                stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
            for name in ("0.3 MP", "48 MP"):
                seconds = (await through_mcp(client, environment, calls[name]))[0]
                print(f"{name}, beside two busy processes: {seconds:.2f} s, {seconds / quiet[name][0]:.2f}x as long")
    return stock


async def main():
    print(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} to begin with")
    with own_worker() as (folder, environment):
        calls = {name: two_objects(folder, px, PHOTOS, portrait=portrait) for name, (px, portrait) in SIZES.items()}
        stock = await objects(folder, environment, calls)
    await surveys(stock)


if __name__ == "__main__":
    anyio.run(main)
