"""Processor time for retrieval and one upkeep step, and the writer's prompt, as a generated library grows.

One example in ten has a wording of its own. The embedder is a hash, so these are the library's costs alone.
"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import numpy as np

from rendered import Eyes, living_room
from teaching import PROGRAM, SOURCE
from tvp_engine.engine import Engine
from tvp_engine.questions.wording import SHAPING
from tvp_engine.services import Services
from tvp_engine.settings import load_settings
from tvp_engine.values.definition import define
from tvp_engine.values.example import Example

QUESTION = "Is the cabinet really twice as tall as the desk?"


def seconds(work):
    times = []
    for _ in range(5):
        start = time.thread_time()
        work()
        times.append(time.thread_time() - start)
    return statistics.median(times)


def grow(services, examples, tools, rng):
    with services.library.transaction():
        for number in range(len(services.tools.names()), tools):
            services.tools.add(define(SOURCE.replace("height_ratio", f"ratio_{number}")), {"members": []})
        for number in range(services.examples.count(), examples):
            words = " ".join(random.Random(number // 10).sample(sorted(SHAPING), 3))
            rewritten = f"final_result = ratio_{rng.randrange(tools)}(image, objects['a'], objects['b'])"
            photo = {"size": (9, 9), "full_size": (9, 9), "exif_focal_px": None, "accelerometer_up": None}
            example = Example(
                question=f"Is the sofa twice as tall as the {words} bed?",
                program=rewritten if number % 2 else PROGRAM,
                rating=9,
                objects={"a": {"label": "sofa"}, "b": {"label": "bed"}},
                expected={"answer_type": "number"},
                answer=1.0,
                photo={"digest": f"{number:032x}", **photo},
                known={},
                trace=[{"tool": "measure", "arguments": {}, "result": {}}],
            )
            services.examples.keep(example)


def main(folder):
    room, rng = living_room(), random.Random(0)
    eyes, image = Eyes(room), room.save(folder)
    eyes.embed = lambda text, small=eyes.embed: np.tile(small(text), 6) / 6**0.5  # As wide as the real one.
    services = Services(load_settings(home=folder / "home", starter=False), eyes)
    for examples, tools in ((1000, 50), (10_000, 200), (100_000, 500)):
        grow(services, examples, tools, rng)
        prompt = Engine(services).call("solve_spatial", {"image": image, "question": QUESTION})["prompt"]
        retrieval = seconds(
            lambda: (
                services.reviews.examples_of("height of X"),
                services.examples.similar(QUESTION, 3, 0.7),
                services.tools.find(QUESTION, 12),
            )
        )
        abstracting = seconds(services.evolution.next_step)
        merging = Services(services.settings.model_copy(update={"min_cluster": 10**6}), eyes)
        pairing = seconds(merging.evolution.next_step)
        print(
            f"{examples} examples, {tools} tools: retrieval {retrieval * 1000:.0f} ms, "
            f"finding a cluster {abstracting * 1000:.0f} ms, a pair {pairing * 1000:.0f} ms, "
            f"prompt {len(prompt)} characters"
        )
    services.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
