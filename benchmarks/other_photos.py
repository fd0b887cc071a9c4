"""Spans with further photos and one reference, through the `distance` tool.

other_photos.py pairs   sharp pairs, with and without their intrinsics, against the first photo alone
other_photos.py walk    groups of four blurred frames, against the first frame alone. Add `tune` for the tuning half,
                        and `shown` to keep every end in the frame of another photo, as the docs advise
other_photos.py speed   a second photo's time, as it is and at 12 megapixels, with the networks out of reach

The tolerances were chosen on all four pairs and on the even groups of walk-round. The odd groups are held out.
"""

import sys
import time
from contextlib import suppress

import cv2
import numpy as np
from PIL import Image

from data import DATA, OUT, perception, rows
from scoring import relative_error
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.networks.permission import May, at_most
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.scene.scene_cache import SceneCache, frame_for
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

REFERENCES_A_FRAME, SPANS_A_REFERENCE = 3, 8
SHORTEST_SPAN, SHORTEST_REFERENCE = 0.15, 0.35
"""Of the picture's long side."""
PHONE_PX = 4032
scenes = SceneCache(perception())


def measured(path, known, spans, others=(), scenes=scenes):
    """For each span its estimate, its range and its true length."""
    photo = scenes.photo(str(path))
    frame = frame_for(photo, None, [scenes.photo(str(each)) for each in others])
    known = Known.model_validate(known | {"other_photos": [*map(str, others)]}, context=frame)
    scenes.look(photo, known, frame).check(["reference", "lens"])
    for span in spans:
        ends = dict(zip("ab", span["points"], strict=True))
        result = BASE_TOOLS["distance"].call(scenes.look(photo, known, frame), ends, frame).result()
        yield result["distance_m"], *result["intervals"]["distance_m"], span["length_m"]


def report(name, results):
    values, low, high, true = np.transpose(results)
    error, held = np.median(relative_error(values, true)), ((low <= true) & (true <= high)).sum()
    print(
        f"{name}: median error {error:.2%}; ranges hold {held} of {len(true)} ({held / len(true):.0%}), "
        f"median width {np.median((high - low) / values):.0%}"
    )
    return error


def pairs():
    folder = DATA / "two-photos"
    for name, fields in (("with intrinsics", ["reference", "intrinsics"]), ("without", ["reference"])):
        one, two = [], []
        for row in rows("two-photos/spans.jsonl"):
            given = folder / row["image"], {field: row[field] for field in fields}, row["spans"]
            one += measured(*given)
            two += measured(*given, [folder / each for each in row["other_photos"]])
        report(f"One photo, {name}", one)
        report(f"Two photos, {name}", two)


def speed():
    """From the two files to a span. One with an end that the second photo does not clearly show needs the networks."""
    OUT.mkdir(exist_ok=True)
    for row in rows("two-photos/spans.jsonl"):
        small = [DATA / "two-photos" / name for name in (row["image"], *row["other_photos"])]
        big, times = [OUT / f"big-{path.name}" for path in small], PHONE_PX / Image.open(small[0]).width
        for path, copy in zip(small, big, strict=True):
            cv2.imwrite(str(copy), cv2.resize(cv2.imread(str(path)), None, fx=times, fy=times))
        for (first, *others), zoom in ((small, 1), (big, times)):
            reference, *spans = (
                each | {"points": (zoom * np.array(each["points"])).tolist()}
                for each in (row["reference"], *row["spans"])
            )
            known = {"reference": reference, "intrinsics": [zoom * each for each in row["intrinsics"]]}
            print(f"{first.name}: {_timed(first, known, spans, others)}")


def _timed(first, known, spans, others):
    times = []
    for span in spans:
        blind = SceneCache(Perception(Networks(), OUT / "no-cache"))
        start = time.perf_counter()
        with suppress(UserError), at_most(May.READ_THE_CACHE):
            list(measured(first, known, [span], others, blind))
            times.append(time.perf_counter() - start)
    return f"{len(times)} of {len(spans)} spans need no network" + (f", {np.median(times):.2f} s" if times else "")


def steady_depths(row):
    """Columns, rows and depths of the pixels that are on no outline. The maps are full of thin gaps, which are none."""
    depth_m = np.array(Image.open(DATA / "walk-round" / row["depth"]), np.float32) / 1000
    is_measured, square = (depth_m > 0).astype(np.float32), np.ones((7, 7))
    steps_m = cv2.dilate(depth_m, square) - cv2.erode(np.where(depth_m > 0, depth_m, 99), square)
    shares = cv2.blur(is_measured, square.shape)
    ys, xs = np.nonzero((depth_m > 0) & (steps_m < 0.05 * depth_m) & (shares > 0.6))
    return xs, ys, cv2.blur(depth_m, square.shape)[ys, xs] / shares[ys, xs]


def is_in_frame(points, row, other):
    """By the data set's poses. It may yet be hidden there."""
    pose = np.linalg.inv(other["cam_to_world"]) @ row["cam_to_world"]
    seen = points @ pose[:3, :3].T + pose[:3, 3]
    return (np.abs(seen[:, :2] * [other["fx"], other["fy"]]) < seen[:, 2:] * [other["cx"], other["cy"]]).all(-1)


def spans_in(row, rng, within=()):
    """A reference and spans between any pixels with steady depth that are `within` one of those frames, if any."""
    xs, ys, depths_m = steady_depths(row)
    rays = np.column_stack([(xs - row["cx"]) / row["fx"], (ys - row["cy"]) / row["fy"], np.ones(len(xs))])
    points, pixels, spans, side_px = rays * depths_m[:, None], np.column_stack([xs, ys]) + 0.5, [], xs.max()
    if within:
        is_kept = np.any([is_in_frame(points, row, other) for other in within], 0)
        points, pixels = points[is_kept], pixels[is_kept]
    while len(spans) <= SPANS_A_REFERENCE:
        a, b = rng.integers(len(pixels), size=2)
        if np.linalg.norm(pixels[a] - pixels[b]) > (SHORTEST_SPAN if spans else SHORTEST_REFERENCE) * side_px:
            spans.append({"points": pixels[[a, b]].tolist(), "length_m": float(np.linalg.norm(points[a] - points[b]))})
    return spans


def walk(half, is_shown):
    """Each frame of a group is the first photo in turn."""
    frames, folder = rows("walk-round/cameras.jsonl"), DATA / "walk-round"
    groups, one, four = [*dict.fromkeys(row["group"] for row in frames)][half::2], [], []
    for number, row in enumerate(frames):
        others = [each for each in frames if each["group"] == row["group"] and each is not row]
        rng, intrinsics = np.random.default_rng(number), [row["fx"], row["fy"], row["cx"] + 0.5, row["cy"] + 0.5]
        for _ in range(REFERENCES_A_FRAME * (row["group"] in groups)):
            reference, *spans = spans_in(row, rng, others * is_shown)
            given = folder / row["image"], {"reference": reference, "intrinsics": intrinsics}, spans
            one += measured(*given)
            four += measured(*given, [folder / each["image"] for each in others])
    alone, together = report("One photo", one), report("Four photos", four)
    print(f"Four photos are {1 - together / alone:.0%} better than one.")


if __name__ == "__main__":
    if sys.argv[1] == "walk":
        walk(0 if "tune" in sys.argv else 1, "shown" in sys.argv)
    else:
        {"pairs": pairs, "speed": speed}[sys.argv[1]]()
