"""The development sets, and where benchmarks keep what they compute."""

import json
import os
from pathlib import Path

import numpy as np

from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.photos.photo import Photo, open_photo

DATA = Path(os.environ.get("TVP_DATA", Path(__file__).parents[2] / "shared" / "data"))
OUT = Path(__file__).parent / "out"
SETS = ("omni3d-dev", "nyu-boxes", "kitti-boxes")


def rows(name):
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


def perception():
    return Perception(Networks(cache_mb=10_000), OUT / "cache")


def nyu_crops():
    """(kind, zoom, photo, true focal length) for each room: whole, a centred crop, and for half an off-centre one."""
    for index, row in enumerate(rows("nyu-boxes/cameras.jsonl")):
        photo, focal_px = open_photo(DATA / "nyu-boxes" / row["image"]), row["K"][0][0]
        yield "whole", 1.0, photo, focal_px
        zoom = (1.25, 1.5, 1.75, 2.0)[index % 4]
        yield "centred", zoom, _crop(photo, zoom, (0.5, 0.5)), focal_px
        if index % 2:
            yield "off-centre", 1.4, _crop(photo, 1.4, ((0, 0), (1, 0), (0, 1), (1, 1))[index // 2 % 4]), focal_px


def _crop(photo, zoom, anchor):
    size = np.round(np.array(photo.size) / zoom).astype(int)
    left, top = np.round((photo.size - size) * anchor).astype(int)
    return Photo(np.ascontiguousarray(photo.pixels[top : top + size[1], left : left + size[0]]), tuple(size.tolist()))
