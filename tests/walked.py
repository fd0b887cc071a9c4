"""A patterned room, photographed from several places."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

from rendered import CAMERA, SIZE, Eyes, Room, box
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import pixel_grid, yaw_axes
from tvp_gpu_tools.photos.photo import Photo

LENS = replace(CAMERA, pitch=0.3)
INTRINSICS = [LENS.focal_px, LENS.focal_px, *LENS.centre_px]
WALLS = box(0, 1, (7, 3, 8), 0.3)
THINGS = {
    "cabinet": box(0, 3.0, (0.9, 1.45, 0.85)),
    "box": box(-1.1, 2.4, (0.5, 0.45, 0.4), 0.7),
    "desk": box(2.0, 3.6, (1.7, 0.75, 0.6), 0.3),
}
"""From the first place, only the front of the cabinet shows, and the desk runs out of the frame."""


@dataclass
class Shot(Room):
    """Its things are placed relative to its own camera."""

    seed: int = 0

    def __post_init__(self):
        pixels = pixel_grid(SIZE[::-1], SIZE)
        self.depth, self.owner, shades = self._trace(pixels)
        points, pattern = self.camera.lift(pixels, self.depth), np.zeros(self.depth.shape)
        for index, solid in enumerate([self.walls, *self.things.values()], -1):
            local = (points[self.owner == index] - solid.base_m) @ solid.axes.T
            cells = np.random.default_rng([self.seed, index + 1]).standard_normal((67, 67, 67))
            pattern[self.owner == index] = sum(
                map_coordinates(cells, local.T / grain_m % 66, order=1) for grain_m in (0.04, 0.13)
            )
        grey = cv2.GaussianBlur(0.7 * shades + 45 + 22 * pattern, (0, 0), 0.7)
        self.photo = Photo(np.repeat(np.clip(grey, 0, 255)[..., None], 3, -1).astype(np.uint8), SIZE)


@cache
def shot(x=0.0, z=0.0, turn=0.0, box_moved_m=0.0, seed=0):
    """From that place on the floor, turned so many radians to the left."""

    def seen(solid):
        return Box(yaw_axes(np.array(turn)) @ (solid.base_m - [x, 0, z]), solid.sides_m, solid.yaw - turn)

    things = THINGS | {"box": replace(THINGS["box"], base_m=THINGS["box"].base_m + np.array([0, 0, box_moved_m]))}
    return Shot({name: seen(solid) for name, solid in things.items()}, LENS, seen(WALLS), seed=seed)


def _round(degrees):
    turn = float(np.radians(degrees))
    return 3 * np.sin(turn), 3 - 3 * np.cos(turn), turn


def round_the_cabinet(degrees, seed=0):
    return shot(*_round(degrees), seed=seed)


def seen_from(degrees, point):
    """The pixel of a point of the first photo's world, from that far round the cabinet."""
    x, z, turn = _round(degrees)
    return LENS.project(yaw_axes(np.array(turn)) @ np.subtract(point, [x, 0, z]))


def saved(folder, *shots):
    paths = [str(folder / f"{each.photo.digest}.png") for each in shots]
    for each, path in zip(shots, paths, strict=True):
        Image.fromarray(each.photo.pixels).save(path, compress_level=1)
    return paths


class RoughEyes(Eyes):
    """Its depths lean and bulge as a network's do, and its calls are counted."""

    calls_made = 0

    def depth_m(self, photo):
        self.calls_made += 1
        x, y = np.moveaxis(pixel_grid(SIZE[::-1], SIZE) / SIZE[0], -1, 0)
        return np.float32(super().depth_m(photo) * np.exp(0.12 * np.sin(7 * x + 1) + 0.05 * np.cos(9 * y)))

    def mask(self, photo, box_xyxy):
        room = self.rooms[photo.digest]
        shown = {index: name for index, name in enumerate(room.things) if (room.owner == index).any()}
        return room.owner == min(shown, key=lambda index: np.abs(box_xyxy - room.bbox(shown[index])).sum())

    def scored_boxes(self, photo, labels):
        return np.zeros((0, 4)), np.zeros((0, len(labels)))
