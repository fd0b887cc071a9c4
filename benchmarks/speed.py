"""New photos and follow-ups, through MCP and the command line, against `stock.py` in the same run.

The paper's code runs a network again for every tool call, so a program on two objects costs it two stock passes.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio
from PIL import Image, ImageOps
from skimage.data import stereo_motorcycle

from client import connect, timed, workers
from tvp_engine.models.relay import code_of

SIZES = {
    "0.3 MP landscape": (640, 480),
    "48 MP landscape": (8000, 6000),
    "0.3 MP portrait": (480, 640),
    "48 MP portrait": (6000, 8000),
}
LEARNED = "van_size"
PROGRAMS = [
    f"final_result = measure(image, objects['a'])['{a}_m'] / measure(image, objects['b'])['{b}_m']"
    for a in ("height", "length")
    for b in ("height", "length")
]


def objects(size):
    return {
        "a": "motorcycle",
        "b": {"label": "shelf", "bbox": [0.6 * size[0], 0.05 * size[1], 0.95 * size[0], 0.4 * size[1]]},
    }


def for_the_tool(size):
    return {"items": list(objects(size).values())}


def surveyed(size):
    """A rough survey of the sample photo, for timing only."""
    zoom = min(size[0] / 741, size[1] / 500)
    seen = {"back": (200, 425, 2.6), "front": (590, 455, 2.4), "floor": (100, 330, 4.0), "top": (590, 285, 2.2)}
    points = {
        name: {"pixel": [size[0] / 2 + (x - 370) * zoom, size[1] / 2 + (y - 250) * zoom], "away_m": away_m}
        for name, (x, y, away_m) in seen.items()
    }
    planes = [{"kind": "floor", "points": ["back", "front", "floor"]}]
    survey = {"points": points, "planes": planes, "plumb": [["top", "front"]]}
    return {"a": {"point": "back"}, "b": {"point": "top"}, "known": {"survey": survey}}


def as_words(arguments):
    return [f"{key}={each if isinstance(each, str) else json.dumps(each)}" for key, each in arguments.items()]


def photos_in(folder):
    """Three different photos of each size."""
    left, right = map(Image.fromarray, stereo_motorcycle()[:2])
    photos = {}
    for name, size in SIZES.items():
        photos[name] = [f"{folder}/{name} {index}.jpg" for index in range(3)]
        for path, picture in zip(photos[name], (left, right, ImageOps.mirror(left)), strict=True):
            ImageOps.pad(picture, size, color="grey").save(path, quality=92)
    ImageOps.mirror(right).save(warm_up := f"{folder}/warm-up.jpg")
    return warm_up, photos


def run(*words, **options):
    start = time.perf_counter()
    output = subprocess.run([sys.executable, *words], check=True, capture_output=True, **options).stdout
    return time.perf_counter() - start, output


async def four_programs(client, image, size):
    asking, request = await timed(client, "solve_spatial", image=image, question="Compare their sizes.")
    shown = Image.open(request["pictures"][0]).size
    text = {"answer_type": "number", "estimate": 1, "objects": objects(shown), "programs": PROGRAMS}
    running, review = await timed(
        client, "reply", request_id=request["request_id"], text=json.dumps(text), seen=code_of(request["request_id"])
    )
    assert review["prompt"].count("Result:") == 4
    return asking + running


async def while_busy(client, cached, new):
    """`tools/list` and a cached call, idle and then while the worker takes new photos and the learner searches."""

    async def sample(into):
        start = time.perf_counter()
        await client.list_tools(cache_mode="bypass")
        into.append((time.perf_counter() - start, (await timed(client, "distance", **cached))[0]))
        await anyio.sleep(0.1)

    async def keep_sampling():
        while True:
            await sample(busy)

    idle, busy = [], []
    for _ in range(30):
        await sample(idle)
    async with anyio.create_task_group() as group:
        group.start_soon(keep_sampling)
        for image in new:
            await timed(client, "camera", image=image)
        group.cancel_scope.cancel()
    for name, quiet, loaded in zip(
        ("tools/list", "a cached call"), zip(*idle, strict=True), zip(*busy, strict=True), strict=True
    ):
        quiet, loaded = statistics.median(quiet), statistics.median(loaded)
        print(f"{name} while busy: {loaded * 1000:.1f} ms, {loaded / quiet:.1f}x its idle time")


async def main(folder):
    warm_up, photos = photos_in(folder)
    environment = os.environ | {"TVP_HOME": f"{folder}/home"}
    total, printed = run(str(Path(__file__).with_name("stock.py")), warm_up, *(each[0] for each in photos.values()))
    first, *passes = map(json.loads, printed.split())
    stock, loading = dict(zip(SIZES, passes, strict=True)), total - sum(passes) - first

    def report(name, what, seconds, baseline):
        print(f"{name}, {what}: {seconds:.2f} s, {baseline / seconds:.1f}x faster than {baseline:.1f} s", flush=True)

    async with connect(environment) as client:
        seconds, _ = await timed(client, "distance", image=warm_up, **objects((741, 500)))
        report("warm-up", "a server's first call", seconds, loading + first)
        await timed(client, "solve_spatial", image=warm_up, question="Load the embedder, then wait.")
        for name, size in SIZES.items():
            call = {"image": photos[name][0], **objects(size)}
            seconds, _ = await timed(client, "distance", image=photos[name][2], **surveyed(size))
            report(name, "a surveyed span in a new photo", seconds, stock[name])
            report(name, "a new photo", (await timed(client, "distance", **call))[0], stock[name])
            seconds, result = await timed(client, LEARNED, image=call["image"], **for_the_tool(size))
            assert result["intervals"]
            report(name, "a learned tool on fitted objects", seconds, 2 * stock[name])
            report(
                name,
                "four programs on a new photo",
                await four_programs(client, photos[name][1], size),
                8 * stock[name],
            )
        for index in range(3):
            Image.open(warm_up).rotate(index + 1).save(f"{folder}/busy {index}.jpg")
        await while_busy(client, call, [f"{folder}/busy {index}.jpg" for index in range(3)])
    async with connect(environment) as client:
        report(name, "again after a restart", (await timed(client, "distance", **call))[0], stock[name])
        print(f"workers started for it: {len(workers())}")
    for name, size in SIZES.items():
        for what, arguments in (("a surveyed span", surveyed(size)), ("a new photo", objects(size))):
            words = [photos[name][2], *as_words(arguments)]
            seconds, _ = run("-m", "tvp_mcp", "call", "distance", *words, env=environment)
            report(name, f"{what} from the command line", seconds, loading + stock[name])
        words = as_words(for_the_tool(size))
        seconds, _ = run("-m", "tvp_mcp", "call", LEARNED, photos[name][2], *words, env=environment)
        report(name, "a learned tool from the command line", seconds, loading + 2 * stock[name])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        anyio.run(main, scratch)
