"""How time and memory grow with a survey's points and with further photos. Neither needs a network.

Each job is run three times, each in a new data folder. Memory is the most that Python and numpy held at once.
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from data import DATA, rows
from rendered import living_room
from surveys import large_survey
from tvp_engine import TVP


def cost(image, **arguments):
    """The least CPU seconds of two runs, and the megabytes of a third, since counting them slows it."""
    seconds = []
    for is_traced in (False, False, True):
        with tempfile.TemporaryDirectory() as home, TVP(home=home, starter=False) as tvp:
            if is_traced:
                tracemalloc.start()
            start = time.process_time()
            tvp.call("distance", image, **arguments)
            seconds.append(time.process_time() - start)
    most = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return min(seconds[:2]), most


def report(what, costs):
    least = min(costs)
    for size, (seconds, megabytes) in costs.items():
        print(
            f"{size} {what}, {size / least:.1f}x the job: {seconds:.2f} CPU s, {seconds / costs[least][0]:.1f}x;"
            f" {megabytes:.0f} MB, {megabytes / costs[least][1]:.1f}x",
            flush=True,
        )


def points(folder):
    image, ends = (room := living_room()).save(folder), {"a": {"point": "p0"}, "b": {"point": "p3"}}
    report("points", {n: cost(image, **ends, known={"survey": large_survey(room, n)}) for n in (12, 50, 100, 200)})


def photos(folder):
    """The further photos are the pair's second one, each turned a little more."""
    row = rows("two-photos/spans.jsonl")[0]
    others = [str(folder / f"{number}.jpg") for number in range(4)]
    for number, path in enumerate(others):
        Image.open(DATA / "two-photos" / row["other_photos"][0]).rotate(2 * number, Image.Resampling.BICUBIC).save(path)
    (a, b), image = row["spans"][0]["points"], DATA / "two-photos" / row["image"]
    known = {n: {"reference": row["reference"], "other_photos": others[: n - 1]} for n in (2, 3, 5)}
    report("further photos", {n - 1: cost(image, a=a, b=b, known=each) for n, each in known.items()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ("points", "photos"):
            {"points": points, "photos": photos}[part](Path(scratch))
