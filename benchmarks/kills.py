"""kill -9 at random moments of migrating, solving, abstracting and merging, with exact eyes and a scripted model.

    python benchmarks/kills.py [KILLS]

A child takes a new data folder through the four phases. Each kill lands at a random time within one of them, the
folder is checked, and a second child carries the same folder on to the merged tool.
"""

import json
import multiprocessing
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import cv2
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rendered import Eyes, living_room
from teaching import PAIRS, PROGRAM, REWRITE, SOURCE, play, proposal, question, solve
from test_evolve import MERGED, MERGED_REWRITES
from tvp_engine.engine import Engine
from tvp_engine.services import Services
from tvp_engine.settings import Settings
from tvp_engine.values.definition import define
from tvp_gpu_tools.contract.arguments import Known, Thing
from tvp_gpu_tools.scene.scene_cache import SceneCache

PHASES = ("migrating", "solving", "abstracting", "merging")
SIDES = ("height", "width")


def open_services(home):
    return Services(Settings(home=home, starter=False, interval_draws=20), EYES)


def lesson(home, image, tell):
    """Safe to start again at any point."""
    tell("migrating")
    with closing(open_services(home)) as services:
        engine = Engine(services)
        services.scenes = services.replayer.scenes = STUDIO
        for side in SIDES:
            for a, b in PAIRS:
                if not services.examples.about(ROOM.photo.digest, question(a, b, side)):
                    tell("solving")
                    tell(solve(engine, image, a, b, PROGRAM.replace("height", side), side)["example_id"])
            if f"{side}_ratio" not in services.tools.names():
                tell("abstracting")
                take_step(engine, SOURCE.replace("height", side), {"programs": [REWRITE.replace("height", side)]})
        if "side_ratio" not in services.tools.names():
            tell("merging")
            take_step(engine, MERGED, MERGED_REWRITES)
        tell("finished")


def take_step(engine, source, rewrites):
    result = engine.call("evolve_library", {})
    while define(source).name not in engine.services.tools.names():
        if result["status"] == "needs_reply":
            wanted = engine.services.calls.get(result["request_id"])["reply_schema"]
            result = play(engine, result, proposal(source) if wanted == "Proposal" else rewrites)
        else:
            assert "outcome" in result, result  # The last step was published, and killed before it could say so.
            result = engine.call("evolve_library", {})


def start(home, image):
    heard, told = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lesson, args=(home, image, told.send))
    child.start()
    told.close()
    return child, heard


def messages(heard):
    try:
        while heard.poll(120):
            yield heard.recv()
    except EOFError:
        return


def faults(home, acknowledged, finished):
    for path in home.glob("*.db"):
        with closing(sqlite3.connect(path)) as db:
            if db.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                yield f"{path.name} is damaged"
            if db.execute("PRAGMA foreign_key_check").fetchall():
                yield f"{path.name} has a dangling row"
    with closing(open_services(home)) as services:
        services.scenes = services.replayer.scenes = STUDIO
        yield from (f"example {each} is lost" for each in acknowledged if not services.examples.get(each))
        tools = services.tools.usable()
        merged = "side_ratio" in tools
        for name in tools:
            state = services.tools.get(name)["status"], len(services.examples.calling(name))
            if state != (("listed", 8) if name == "side_ratio" else ("merged", 0) if merged else ("listed", 4)):
                yield f"{name} is half published: {state}"
        if len(services.verdicts.all()) != len(tools):
            yield "verdicts and tools differ"
        for example in services.examples.where("1"):
            if not services.photos.load(example.photo):
                yield f"example {example.id} has no photo"
            services.replayer.replay(example, tools)
        if finished and not merged:
            yield "the lesson could not be finished"


def check(home, acknowledged, finished):
    """In a child, so that this process has no threads when it forks."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(listed_faults, (home, acknowledged, finished))


def listed_faults(*arguments):
    return list(faults(*arguments))


def kill_once(home, image, step, seconds):
    """Gives the phase that the kill landed in, the acknowledged examples and the processes that outlived it."""
    child, heard = start(home, image)
    said = []
    for message in messages(heard):
        said.append(message)
        if len(said) > step:
            break
    time.sleep(seconds)
    process = psutil.Process(child.pid)
    process.suspend()
    children = process.children(recursive=True)
    child.kill()
    child.join()
    said += messages(heard)
    deadline = time.monotonic() + 10
    while (alive := [each for each in children if is_alive(each)]) and time.monotonic() < deadline:
        time.sleep(0.05)
    return [each for each in said if isinstance(each, str)][-1], [each for each in said if isinstance(each, int)], alive


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def main(total, folder):
    image, rng = ROOM.save(folder), random.Random(0)
    child, heard = start(folder / "timed", image)
    timeline = [(message, time.monotonic()) for message in messages(heard)]
    child.join()
    kills, found, acknowledged_in_all = Counter(), [], 0
    for attempt in range(4 * total):
        if kills.total() == total:
            break
        home, phase = folder / str(attempt), min(PHASES, key=kills.__getitem__)
        step = rng.choice([index for index, (message, _) in enumerate(timeline) if message == phase])
        seconds = rng.uniform(0, timeline[step + 1][1] - timeline[step][1])
        landed, acknowledged, alive = kill_once(home, image, step, seconds)
        if landed == "finished":
            continue
        kills[landed] += 1
        acknowledged_in_all += len(acknowledged)
        found += [f"{each.name()} outlived its server" for each in alive] + check(home, acknowledged, False)
        child, heard = start(home, image)
        acknowledged += [each for each in messages(heard) if isinstance(each, int)]
        child.join()
        found += check(home, acknowledged, True)
        shutil.rmtree(home)
    print(json.dumps({"kills": kills, "acknowledged_examples": acknowledged_in_all, "faults": found}))
    return bool(found)


if __name__ == "__main__":
    cv2.setNumThreads(0)  # Its threads would not survive a fork.
    ROOM = living_room()
    EYES = Eyes(ROOM)
    # Children share the fitted room, so that their time goes on storing, where a kill can do harm.
    STUDIO = SceneCache(EYES)
    for label in {label for pair in PAIRS for label in pair}:
        STUDIO.look(ROOM.photo, Known()).locate(Thing(label=label))
    with tempfile.TemporaryDirectory() as name:
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100, Path(name)))
