"""`distance` between two pixels, against the depth sensor, from the photo alone and with one reference length.

Ends are drawn at random, with a fixed seed, from places where the sensor is steady. A span runs along a surface and a
gap crosses open air. Each measurement has its own reference: another span in that photo, at least 1 m long.
"""

import itertools

import cv2
import numpy as np
from PIL import Image

from data import DATA, perception, rows
from scoring import interval_report, relative_error
from tvp_gpu_tools.contract.arguments import Known, Reference, Spot
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import interval
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.scene.scene_cache import SceneCache, frame_for
from tvp_gpu_tools.tools import comparisons


def pairs(row, kind, least_m, rng):
    depth = np.asarray(Image.open(DATA / "rgbd" / row["depth"]), np.float32) / 1000
    window = np.ones((11, 11), np.uint8)
    steady = (cv2.erode(depth, window) > 0.95 * cv2.dilate(depth, window)) & (depth > 0)
    places = np.argwhere(steady[20:-20, 20:-20])[:, ::-1] + 20
    while True:
        line = np.linspace(*places[rng.integers(len(places), size=2)], 20)
        along = depth[tuple(line.round().astype(int).T[::-1])]
        ends = np.column_stack([line[[0, -1]] + 0.5, [1, 1]]) @ np.linalg.inv(row["K"]).T * along[[0, -1], None]
        behind = (along * np.linspace(1 / along[0], 1 / along[-1], 20) - 1)[along > 0]
        shape = (
            "span" if np.abs(behind).max() < 0.03 else "gap" if behind.max() > 0.1 and behind.min() > -0.03 else None
        )
        if shape == kind and least_m < (length := float(np.linalg.norm(ends[0] - ends[1]))) < 4:
            yield (line[[0, -1]] + 0.5).tolist(), length


def measured(look, pixels):
    draws = comparisons.distance(look, *(Spot(pixel=pixel) for pixel in pixels)).uncertain["distance_m"]
    return draws[0], interval(draws)


if __name__ == "__main__":
    scenes, results, refused = SceneCache(perception()), [], 0
    for index, row in enumerate(rows("rgbd/index.jsonl")):
        photo, rng = scenes.photo(str(DATA / "rgbd" / row["file"])), np.random.default_rng(index)
        scene, frame = scenes.scene(photo, Known()), frame_for(photo, None)
        sources = [pairs(row, kind, 0.5, rng) for kind in ("span", "gap")]
        references = pairs(row, "span", 1.0, rng)
        for turn, source in zip(range(40), itertools.cycle(sources)):
            pixels, true_m = next(source)
            for points, length_m in references:
                try:
                    scaled = measured(Look(scene, frame, Reference(points=points, length_m=length_m)), pixels)
                    break
                except UserError:
                    refused += 1
            results.append((turn, true_m, measured(Look(scene, frame), pixels), scaled))
    results.sort(key=lambda each: each[0])
    for chosen in (results[:40], results):
        for name, column in (("photo alone", 2), ("with a reference", 3)):
            (values, intervals), true = (
                zip(*(each[column] for each in chosen), strict=True),
                [each[1] for each in chosen],
            )
            error = np.median(relative_error(values, true))
            print(f"{len(chosen)}, {name}: median error {error:.1%}, {interval_report(values, intervals, true)}")
    print(f"{refused} references were refused as too vague, and replaced")
