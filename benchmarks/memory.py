"""The memory of a server and its children over 200 new photos, and after it has idled. Leaves their results in out/cache."""

import os
from contextlib import suppress

import anyio
import psutil

from client import connect, timed, workers
from data import DATA, OUT, SETS

PHOTOS, IDLE_S = 200, 20


def megabytes():
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6


async def main():
    photos, samples = [path for name in SETS for path in sorted((DATA / name).rglob("*.jpg"))][:PHOTOS], []

    async def watch():
        while True:
            samples.append(megabytes())
            await anyio.sleep(0.1)

    environment = os.environ | {"TVP_HOME": str(OUT), "TVP_CACHE_MB": "10000", "TVP_IDLE_S": str(IDLE_S)}
    async with connect(environment) as client, anyio.create_task_group() as group:
        group.start_soon(watch)
        await timed(client, "solve_spatial", image=str(photos[0]), question="Load the embedder, then wait.")
        for number, photo in enumerate(photos, 1):
            await timed(client, "measure", image=str(photo), label="box", bbox=[100, 100, 300, 300])
            if number % 25 == 0:
                print(f"photos {number - 24} to {number}: peak {max(samples):.0f} MB", flush=True)
                samples.clear()
        await anyio.sleep(IDLE_S + 3)
        print(f"idle: {megabytes():.0f} MB, {len(workers())} workers")
        group.cancel_scope.cancel()


if __name__ == "__main__":
    anyio.run(main)
