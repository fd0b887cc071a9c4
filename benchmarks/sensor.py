"""Spans and heights with a depth sensor's file and the intrinsics, through the public tools.

sensor.py [tuning]   every second scene was used for tuning; the others are reported unless this is given

Heights have independent labels. No span has: its truth is the file's own depth at the two pixels. So spans are also
measured as a phone would have them, from a map of 256 pixels and with each end clicked about a pixel out. Neither
has the sensor's own error, which a range must allow for. So spans are also compared between frames a step apart.
"""

import itertools
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from data import DATA, OUT, rows
from tvp_engine import TVP, UserError
from tvp_gpu_tools.geometry.matching import Features, match

SPANS, CLICK_PX, PHONE_SIDE_PX = 6, 1.0, 256
SAME_POINT_M = 0.15


def scenes():
    """The set, photo, depth file and intrinsics of each. In the files, pixel centres are whole numbers."""
    for row in rows("rgbd/index.jsonl"):
        (fx, _, cx), (_, fy, cy), _ = row["K"]
        yield "rgbd", row["file"], row["depth"], [fx, fy, cx + 0.5, cy + 0.5]
    for row in rows("tabletop/cameras.jsonl"):
        yield "tabletop", row["image"], row["depth"], intrinsics_of(row)


def intrinsics_of(row):
    return [row["fx"], row["fy"], row["cx"] + 0.5, row["cy"] + 0.5]


def lifted(depth_m, intrinsics):
    fx, fy, cx, cy = intrinsics
    y, x = np.mgrid[: depth_m.shape[0], : depth_m.shape[1]] + 0.5
    return np.stack([(x - cx) / fx, (y - cy) / fy, np.ones_like(x)], -1) * depth_m[..., None]


def ends(depth_m, rng):
    """Cells on smooth surfaces, and cells on the near side of an outline, two pixels from it at most."""
    low, high = (spread(depth_m, np.ones((5, 5), np.uint8)) for spread in (cv2.erode, cv2.dilate))
    nearest = cv2.erode(np.where(depth_m > 0, depth_m, 1000), np.ones((5, 5), np.uint8))
    smooth = cv2.erode((high < 1.03 * low).astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
    outline = (depth_m > 0) & (depth_m < 1.01 * nearest) & (high > 1.08 * depth_m)
    return (rng.permutation(np.argwhere(each)) for each in (smooth, outline))


def spans(call, depth_m, intrinsics, phone_file, rng):
    points, (smooth, outline) = lifted(depth_m, intrinsics), ends(depth_m, rng)
    cases = (
        ("spans, as given", smooth[::2], 0, {}),
        ("spans, as from a phone", smooth[::2], CLICK_PX, {"depth_file": phone_file}),
        ("spans from an outline, clicked a pixel out", outline, CLICK_PX, {}),
    )
    for name, starts, click_px, known in cases:
        pairs = [(a, b) for a, b in zip(starts[:50], smooth[1::2], strict=False) if np.linalg.norm(a - b) > 100]
        for a, b in pairs[:SPANS]:
            clicked = np.array([a, b])[:, ::-1] + 0.5 + rng.normal(0, click_px, (2, 2))
            first, second = np.clip(clicked, 0, depth_m.shape[::-1])
            answer = call("distance", known, a=first, b=second)
            yield name, answer["distance_m"], answer["intervals"]["distance_m"], np.linalg.norm(points[*a] - points[*b])


def heights(call, image, depth_m, intrinsics):
    asked = [row["box"] for row in rows("tabletop/questions.jsonl") if row["image"] == image]
    for row in (row for row in rows("tabletop/objects.jsonl") if row["image"] == image):
        true_m, box = row["top_above_table"], row["box"]
        found = call("measure", {}, label="object", bbox=box)
        name = "top_m of things on the table" if box in asked else "top_m of stacked or part-hidden things"
        yield name, found["top_m"], found["intervals"]["top_m"], true_m
        if box not in asked:
            continue
        yield "height_m, label 'object'", found["height_m"], found["intervals"]["height_m"], true_m
        found = call("measure", {}, label="box", bbox=box, support="surface")
        yield "height_m, label 'box' on a 'surface'", found["height_m"], found["intervals"]["height_m"], true_m
        # A person would click on its top and on the table. Here the labels say where those are.
        above_m = np.where(depth_m > 0, lifted(depth_m, intrinsics) @ row["up"] + row["camera_above_table"], np.inf)
        cells = np.argwhere(np.abs(above_m - true_m)[box[1] : box[3], box[0] : box[2]] < 0.003) + box[1::-1]
        table = np.argwhere(cv2.erode((np.abs(above_m) < 0.005).astype(np.uint8), np.ones((9, 9), np.uint8)))
        pixels = cells[len(cells) // 2], table[np.linalg.norm(table - [box[3] + 15, box[0]], axis=-1).argmin()]
        top, foot = (call("point_3d", {}, pixel=cell[::-1] + 0.5) for cell in pixels)
        yield "point_3d's height_m", top["height_m"], top["intervals"]["height_m"], true_m
        yield "difference of two point_3d heights", top["height_m"] - foot["height_m"], None, true_m


def in_world(row, pixels):
    """By a frame's own depth and pose, or NaN."""
    depth_m = np.array(Image.open(DATA / "walk-round" / row["depth"])) / 1000
    points = lifted(np.where(depth_m > 0, depth_m, np.nan), intrinsics_of(row))[*pixels[:, ::-1].astype(int).T]
    pose = np.array(row["cam_to_world"])
    return points @ pose[:3, :3].T + pose[:3, 3]


def between_frames(tvp, first, other, rng):
    """The truth is the span in the other frame's depth. The poses serve only to drop false matches."""
    folder = DATA / "walk-round"
    matches = match(*(Features.of(np.array(Image.open(folder / row["image"]))) for row in (first, other)))
    points = in_world(other, matches.other_px)
    same = np.flatnonzero(np.linalg.norm(in_world(first, matches.first_px) - points, axis=-1) < SAME_POINT_M)
    same, pixels = rng.permutation(same), matches.first_px
    pairs = [(a, b) for a, b in zip(same[::2], same[1::2], strict=False) if np.linalg.norm(pixels[a] - pixels[b]) > 100]
    known = {"depth_file": str(folder / first["depth"]), "intrinsics": intrinsics_of(first)}
    for a, b in pairs[:SPANS]:
        answer = tvp.call("distance", folder / first["image"], known=known, a=pixels[a], b=pixels[b])["answer"]
        yield answer["distance_m"], answer["intervals"]["distance_m"], np.linalg.norm(points[a] - points[b])


def report(name, results):
    values, ranges, true = zip(*results, strict=True)
    unit, per = ("%", np.array(true) / 100) if "spans" in name else (" cm", 0.01)
    errors = np.abs(np.subtract(values, true)) / per
    line = f"{name} ({len(true)}): median {np.median(errors):.2f}{unit}, 90th centile {np.quantile(errors, 0.9):.2f}"
    if ranges[0]:
        low, high = np.transpose(ranges)
        held = (low <= true) & (true <= high)
        line += f"; {held.sum()} ranges hold ({held.mean():.0%})"
        line += f", median width {np.median((high - low) / per):.1f}{unit}"
    print(line)


def main(home):
    (home / "cache").symlink_to(OUT / "cache")
    results, first_calls_s = defaultdict(list), []
    with TVP(home=home, cache_mb=20_000) as tvp:
        for index, (folder, image, depth, intrinsics) in list(enumerate(scenes()))["tuning" not in sys.argv :: 2]:
            known = {"depth_file": str(DATA / folder / depth), "intrinsics": intrinsics}

            def call(tool, more, photo=DATA / folder / image, known=known, **arguments):
                return tvp.call(tool, photo, known=known | more, **arguments)["answer"]

            depth_mm, phone_file = np.array(Image.open(known["depth_file"])), str(home / f"{index}.png")
            zoom, depth_m = PHONE_SIDE_PX / depth_mm.shape[1], depth_mm.astype(np.float32) / 1000
            cv2.imwrite(phone_file, cv2.resize(depth_mm, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST_EXACT))
            try:
                start = time.process_time()
                call("camera", {})
                first_calls_s.append(time.process_time() - start)
                for name, *result in spans(call, depth_m, intrinsics, phone_file, np.random.default_rng(index)):
                    results[f"{folder}: {name}"].append(result)
                for name, *result in heights(call, image, depth_m, intrinsics):
                    results[f"{folder}: {name}"].append(result)
            except UserError as error:
                print(f"{image} is refused: {error}")
        for index, (first, other) in enumerate(itertools.pairwise(rows("walk-round/cameras.jsonl"))):
            if first["group"] == other["group"]:
                found = between_frames(tvp, first, other, np.random.default_rng(index))
                results["walk-round: spans, against the next frame's"] += found
    for name, each in results.items():
        report(name, each)
    print(f"The first call on a photo takes {np.median(first_calls_s):.2f} CPU seconds, apart from any network")


if __name__ == "__main__":
    (OUT / "cache").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
