"""Measuring with a known rectangle or a coin, through the public tools.

gauges.py boards         spans on the boards from loose corners, and from the label of the sheet; no network
gauges.py coins          plates from above
gauges.py sofas FIRST N  a sofa's three sides in N drawn rooms, with a sheet of A4 on the floor found by its label
"""

import sys
import time

import numpy as np
from PIL import Image

from data import DATA, OUT, perception, rows
from scoring import interval_report, relative_error
from staged_rooms import staged
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.scene.scene_cache import SceneCache, frame_for
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

PRINTED_M, STATED_M = 0.022, 0.0215
"""The boards' squares, by the sheet and by the data set."""
MARKING_PX = 3
"""How far a careful mark is off, in a drawn room of 2400 pixels."""
scenes = SceneCache(perception())


def call(tool, path, reference, **arguments):
    photo = scenes.photo(str(path))
    frame = frame_for(photo, None)
    look = scenes.look(photo, Known.model_validate({"reference": reference}, context=frame), frame)
    look.check(["reference"])
    return BASE_TOOLS[tool].call(look, arguments, frame).result()


def report(name, results):
    """Each is a tool's result, the name of a value in it, and the truth."""
    values, ranges, true = zip(*((r[key], r["intervals"][key], truth) for r, key, truth in results), strict=True)
    errors, off_mm = relative_error(values, true), 1000 * np.abs(np.subtract(values, true))
    print(
        f"{name} ({len(true)}): median error {np.median(errors):.2%} or {np.median(off_mm):.1f} mm, "
        f"worst {max(errors):.1%}; {interval_report(values, ranges, true)}"
    )


def span(path, reference, ends, on):
    a, b = ({"pixel": pixel, "on": on} for pixel in ends)
    return call("distance", path, reference, a=a, b=b)


def boards(on="reference"):
    by_corners, by_label, seconds = [], [], []
    for row in rows("boards/spans.jsonl"):
        path = DATA / "boards" / row["image"]
        for results, reference, times in (
            (by_corners, row["reference"], 1),
            (by_label, {"label": "Letter sheet"}, PRINTED_M / STATED_M),
        ):
            scenes.clear()
            start = time.process_time()
            for each in row["spans"]:
                results.append((span(path, reference, each["points"], on), "distance_m", each["length_m"] * times))
            seconds.append(time.process_time() - start)
    report("From loose corners", by_corners)
    report("From the label", by_label)
    print(f"A photo and its five spans take {np.median(seconds):.2f} processor seconds")


def coins():
    with_boxes, by_label = [], []
    for row in rows("coins/questions.jsonl"):
        if row["id"].endswith("plate"):
            box = next(each["box"] for each in row["objects"] if each["label"] == "coin")
            for results, more in ((with_boxes, {"bbox": box}), (by_label, {})):
                try:
                    coin = {"label": "coin", "diameter_m": 0.025, **more}
                    results.append(
                        (call("measure", DATA / "coins" / row["image"], coin, label="plate"), "length_m", row["answer"])
                    )
                except UserError as error:
                    print(row["id"], error)
    report("With the coin's box", with_boxes)
    report("With no box", by_label)
    print(f"The tallest plate is {max(each[0]['height_m'] for each in with_boxes + by_label):.3f} m")


def sofas(first, count):
    results, sheet = {}, {"label": "A4 sheet"}
    for seed in range(int(first), int(first) + int(count)):
        path, room = OUT / f"sofa-{seed}.jpg", staged(seed)
        Image.fromarray(room.pixels).save(path, quality=90)
        (width, height, depth), feet = room.sides_m, np.array(room.feet)
        rng = np.random.default_rng(seed)
        feet, peak = ((each + rng.normal(0, MARKING_PX, np.shape(each))).tolist() for each in (feet, room.top))
        box = call("measure", path, sheet, label="sofa", bbox=room.bbox)
        top = call("point_3d", path, sheet, pixel=peak, on="wall", wall=feet[1:])
        for name, result in {
            "Width by its box": (box, "width_m", width),
            "Height by its box": (box, "height_m", height),
            "Depth by its box": (box, "depth_m", depth),
            "Width by its corners": (span(path, sheet, feet[:2], "reference"), "distance_m", width),
            "Height by its corners": (top, "height_m", height),
            "Depth by its corners": (span(path, sheet, feet[1:], "reference"), "distance_m", depth),
        }.items():
            results.setdefault(name, []).append(result)
    for name, each in results.items():
        report(name, each)


if __name__ == "__main__":
    {"boards": boards, "coins": coins, "sofas": sofas}[sys.argv[1]](*sys.argv[2:])
