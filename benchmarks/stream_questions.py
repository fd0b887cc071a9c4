"""Joins stream.jsonl's model-written questions to the data, which gives their true answers, and puts them in order.

A row's `formula` is its answer, over the figures that its photo's set gives. In laser-rooms, `on` and `base` number
the laser points of two planes, and `pixels` are model-labelled places on the first. `limit` is a size to quote in the
question, a stated share of the true one, so that a yes or no is neither obvious nor a toss-up.
"""

import json
import math
import random
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from data import DATA, rows
from tvp_engine.evaluation.truth import Truth

DEALS, SWAPS = 20, 3000


@dataclass(frozen=True)
class Question:
    kind: str
    image: str
    text: str
    truth: Truth


@cache
def _rows(name):
    return rows(name)


def _about(image, file):
    folder, _, name = image.partition("/")
    return [row for row in _rows(f"{folder}/{file}.jsonl") if row["image"] == name]


def _spot(pixel):
    return f"({pixel[0]:.0f}, {pixel[1]:.0f})"


def _plane(points):
    centre = points.mean(axis=0)
    return centre, np.linalg.svd(points - centre)[2][2]


def _on_laser_planes(row):
    cloud = np.array(_about(row["image"], "points")[0]["points_camera_m"])
    points, figures = cloud[row["on"]], {}
    if pixels := row.get("pixels"):
        fx, fy, cx, cy = _about(row["image"], "spans")[0]["intrinsics"]
        rays = np.array([((x - cx) / fx, (y - cy) / fy, 1) for x, y in pixels])
        centre, normal = _plane(points)
        points = rays * (centre @ normal / (rays @ normal))[:, None]
        figures = {"pixels": ", ".join(map(_spot, pixels)), "a": _spot(pixels[0]), "b": _spot(pixels[-1])}
    if "base" not in row:
        top, right, bottom, left = np.linalg.norm(points - np.roll(points, -1, axis=0), axis=1)
        area = np.linalg.norm(np.cross(points[2] - points[0], points[3] - points[1])) / 2
        return figures | {"width": (top + bottom) / 2, "height": (left + right) / 2, "area": area}
    centre, normal = _plane(cloud[row["base"]])
    rises = np.abs((points - centre) @ normal)
    if len(points) == 2:
        figures["slope"] = math.degrees(math.asin(np.ptp(rises) / math.dist(*points)))
    return figures | {"rise": np.median(rises)}


def _span(row):
    (photo,) = _about(row["image"], "spans")
    span, reference = photo["spans"][row["span"]], photo["reference"]
    return {
        "length": span["length_m"],
        "a": _spot(span["points"][0]),
        "b": _spot(span["points"][1]),
        "corners": ", ".join(map(_spot, reference.get("corners", []))),
        "sides": " x ".join(f"{side * 1000:.0f}" for side in reference.get("size_m", [])),
    }


def _by_sensor(row):
    """Between two model-labelled pixels, each at the middle depth of those round it."""
    (photo,) = (each for each in _rows("rgbd/index.jsonl") if row["image"] == f"rgbd/{each['file']}")
    depth_m, ends = np.asarray(Image.open(DATA / "rgbd" / photo["depth"])) / 1000, []
    for x, y in row["pixels"]:
        near = depth_m[y - 4 : y + 5, x - 4 : x + 5]
        ends.append(np.linalg.solve(photo["K"], (x, y, 1)) * np.median(near[near > 0]))
    return {"length": math.dist(*ends)}


def figures_of(row):
    image = row["image"]
    if "on" in row:
        return _on_laser_planes(row)
    if "span" in row:
        return _span(row)
    if image.startswith("rgbd"):
        return _by_sensor(row)
    if image.startswith("nyu-boxes"):
        return {"length": next(each["answer"] for each in _about(image, "measurements") if each["id"] == row["row"])}
    if image.startswith("tabletop"):
        (thing,) = (each for each in _about(image, "objects") if each["label_id"] == row["row"])
        return {"length": thing["top_above_table"], "camera": round(thing["camera_above_table"] * 100)}
    return {"length": next(each["answer"] for each in _about(image, "questions") if each["id"].endswith("plate"))}


def joined(row):
    figures = figures_of(row)
    if "limit" in row:
        figures["limit"] = round(eval(row["limit"], {}, figures))
    answer = eval(row["formula"], vars(math).copy(), figures)
    if isinstance(answer, str):
        truth = Truth("choice", answer)
    elif "limit" in row:
        truth = Truth("yes_no", "yes" if answer else "no")
    else:
        truth = Truth("float", float(answer), row.get("unit"))
    return Question(row["kind"], str(DATA / row["image"]), row["question"].format(**figures), truth)


def thirds(seed=0):
    """Each has its own photos, since a photo's kept survey makes later questions cheaper without any learning.

    Photos are dealt at random, and then exchanged for as long as that leaves the thirds no less alike.
    """
    lines = Path(__file__).with_name("stream.jsonl").read_text("utf-8").splitlines()
    questions, chance, traits = [joined(json.loads(line)) for line in lines], random.Random(seed), {}
    for each in questions:
        source = Path(each.image).parents[1].name
        counts = traits.setdefault(each.image, Counter({f"photos of {source}": 1, "photos": 2}))
        counts.update({each.kind: 2, source: 1, each.truth.kind: 1, "questions": 5})
    photos, names = list(traits), sorted(set().union(*traits.values()))
    table = np.array([[traits[photo][name] for name in names] for photo in photos])

    def unlikeness(parts):
        return (np.eye(3)[parts].T @ table).var(axis=0).sum()

    def dealt():
        parts = [chance.randrange(3) for _ in photos]
        for _ in range(SWAPS):
            tried = parts.copy()
            for index in chance.sample(range(len(photos)), chance.randint(1, 4)):
                tried[index] = chance.randrange(3)
            parts = min(tried, parts, key=unlikeness)
        return parts

    parts = min((dealt() for _ in range(DEALS)), key=unlikeness)
    chance.shuffle(questions)
    return [[each for each in questions if parts[photos.index(each.image)] == part] for part in range(3)]
