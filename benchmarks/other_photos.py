"""Spans with further photos and one reference, through the `distance` tool.

other_photos.py pairs   sharp pairs, with and without their intrinsics
other_photos.py walk    groups of four blurred frames, against the first frame alone; add `tune` for the tuning half
other_photos.py speed   a second photo's time, small and at 12 megapixels, against opening the two photos

The tolerances were chosen on all four pairs and on the even groups of walk-round. The odd groups are held out.
"""

import sys

import cv2
import numpy as np
from PIL import Image

from data import DATA, OUT, rows
from scoring import interval_report, relative_error
from tvp_engine import TVP
from tvp_gpu_tools.contract.errors import UserError

SPANS_A_FRAME = 10
SHORTEST_SPAN, SHORTEST_REFERENCE = 0.15, 0.35
"""Of the picture's long side."""


def measured(tvp, image, known, spans):
    """For each span its estimate, its range and its true length. A refused reference is confirmed, as it is right."""
    for span in spans:
        a, b = span["points"]
        try:
            result = tvp.call("distance", image, a=a, b=b, known=known)
        except UserError as error:
            print(f"{image.name}: {error}")
            known = known | {"confirmed": True}
            result = tvp.call("distance", image, a=a, b=b, known=known)
        yield result["answer"]["distance_m"], result["answer"]["intervals"]["distance_m"], span["length_m"]


def report(name, results):
    values, ranges, true = zip(*results, strict=True)
    error = np.median(relative_error(values, true))
    print(f"{name} ({len(results)}): median error {error:.1%}, {interval_report(values, ranges, true)}")
    return error


def pairs(tvp):
    folder = DATA / "two-photos"
    for name, fields in (("With intrinsics", ["reference", "intrinsics"]), ("Without", ["reference"])):
        results = []
        for row in rows("two-photos/spans.jsonl"):
            known = {field: row[field] for field in fields} | {"other_photos": [folder / row["other_photos"][0]]}
            results += measured(tvp, folder / row["image"], known, row["spans"])
        report(name, results)


def spans_in(row, rng):
    """A reference and spans between any pixels with steady depth, whether or not another frame shows them."""
    depth_m = np.array(Image.open(DATA / "walk-round" / row["depth"]), np.float32) / 1000
    steps_m = cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, np.ones((7, 7)))
    ys, xs = np.nonzero((depth_m > 0) & (steps_m < 0.05 * depth_m))
    rays = np.column_stack([(xs - row["cx"]) / row["fx"], (ys - row["cy"]) / row["fy"], np.ones(len(xs))])
    points, pixels, spans = rays * depth_m[ys, xs, None], np.column_stack([xs, ys]) + 0.5, []
    while len(spans) <= SPANS_A_FRAME:
        a, b = rng.integers(len(xs), size=2)
        if np.linalg.norm(pixels[a] - pixels[b]) > (SHORTEST_SPAN if spans else SHORTEST_REFERENCE) * max(
            depth_m.shape
        ):
            spans.append({"points": pixels[[a, b]].tolist(), "length_m": float(np.linalg.norm(points[a] - points[b]))})
    return spans


def walk(tvp, half):
    """Each frame of a group is the first photo in turn."""
    frames, folder = rows("walk-round/cameras.jsonl"), DATA / "walk-round"
    one, four = [], []
    for group in list(dict.fromkeys(row["group"] for row in frames))[half::2]:
        members = [row for row in frames if row["group"] == group]
        for row in members:
            reference, *spans = spans_in(row, np.random.default_rng(frames.index(row)))
            known = {"reference": reference, "intrinsics": [row["fx"], row["fy"], row["cx"] + 0.5, row["cy"] + 0.5]}
            others = [folder / other["image"] for other in members if other is not row]
            one += measured(tvp, folder / row["image"], known, spans)
            four += measured(tvp, folder / row["image"], known | {"other_photos": others}, spans)
    alone, together = report("One photo", one), report("Four photos", four)
    print(f"Four photos are {1 - together / alone:.0%} better than one.")


if __name__ == "__main__":
    with TVP(home=OUT / "other-photos", starter=False) as tvp:
        pairs(tvp) if sys.argv[1] == "pairs" else walk(tvp, 0 if "tune" in sys.argv else 1)
