"""The memory of two servers, a command and their worker, from a cold start until the worker has left.

    python benchmarks/memory.py [ROUNDS]

In each round all three take a new photo at once: one of 48 megapixels each in the first, and small ones after it.
"""

import sys
import time

import anyio

from client import command, connect, megabytes, own_worker, timed, workers
from resized import two_objects

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 12
IDLE_S = 5


async def main(folder, environment):
    calls = two_objects(folder, 8000, 2) + two_objects(folder, 8000, 1, portrait=True)
    calls += two_objects(folder, 1024, 3 * (ROUNDS - 1))
    samples, seen = [], set()

    def look():
        samples.append(megabytes(environment))
        seen.update(workers(environment))

    async def watch():
        while True:
            await anyio.to_thread.run_sync(look)
            await anyio.sleep(0.1)

    async def serve(client, call):
        await timed(client, "distance", **call)
        await timed(client, "solve_spatial", image=call["image"], question="Load the embedder, then wait.")

    async def run(call):
        await anyio.run_process(command("distance", call), env=environment)

    async with connect(environment) as one, connect(environment) as other, anyio.create_task_group() as watching:
        watching.start_soon(watch)
        for number in range(ROUNDS):
            start = time.perf_counter()
            async with anyio.create_task_group() as group:
                group.start_soon(serve, one, calls[3 * number])
                group.start_soon(serve, other, calls[3 * number + 1])
                group.start_soon(run, calls[3 * number + 2])
            (worker,) = workers(environment)
            print(
                f"Round {number + 1}: {time.perf_counter() - start:.1f} s, at most {max(samples):.0f} MB in all;"
                f" the worker now has {worker.memory_info().rss / 1e6:.0f} MB",
                flush=True,
            )
            samples.clear()
        with anyio.fail_after(60):
            while workers(environment):
                await anyio.sleep(0.5)
        print(f"Workers started: {len(seen)}. Once it has left: {megabytes(environment):.0f} MB")
        watching.cancel_scope.cancel()


if __name__ == "__main__":
    with own_worker() as (scratch, variables):
        anyio.run(main, scratch, variables | {"TVP_IDLE_S": str(IDLE_S)})
