"""Rooms rendered with exact truth, and eyes that see them perfectly."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from tvp_gpu_tools.contract.arguments import Known, Thing
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import Camera, pixel_grid
from tvp_gpu_tools.networks.adapters.owlvit import OWLVIT
from tvp_gpu_tools.networks.adapters.zoedepth import ZOEDEPTH
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.scene_cache import SceneCache

SIZE = (640, 480)
CAMERA = Camera(SIZE, 520.0, (320.0, 240.0), 0.25, 0.02, 1.45)


def box(x, z, sides, yaw=0.0, bottom=0.0):
    return Box(np.array([x, bottom, z], float), np.array(sides, float), np.array(float(yaw)))


@dataclass
class Room:
    """`things` maps a label (with " #2" for a second of its kind) to a solid box. "Round" ones are cylinders."""

    things: dict[str, Box]
    camera: Camera = CAMERA
    walls: Box = field(default_factory=lambda: box(0, 1.5, (7, 3, 9), 0.4))
    tile_m: float = 0.6
    network_scale: float = 1.0
    """How wrong the stand-in depth network is."""

    def __post_init__(self):
        self.depth, self.owner, shades = self._trace(pixel_grid(SIZE[::-1], SIZE))
        shades = np.mean(
            [self._trace(pixel_grid(SIZE[::-1], SIZE) + o)[2] for o in itertools.product((-0.25, 0.25), repeat=2)], 0
        )
        self.photo = Photo(np.repeat(shades[..., None], 3, -1).astype(np.uint8), SIZE)

    def _trace(self, pixels):
        rays = self.camera.rays(pixels).astype(np.float32)
        depth, owner, shade = None, np.full(rays.shape[:2], -1), None
        for index, (label, solid) in enumerate([("walls", self.walls), *self.things.items()], -1):
            origin = (solid.axes @ (self.camera.position - solid.center_m)).astype(np.float32)
            local = rays @ solid.axes.T.astype(np.float32) + np.float32(1e-9)
            half = (solid.sides_m / 2).astype(np.float32)
            near, far = (-origin - half * np.sign(local)) / local, (-origin + half * np.sign(local)) / local
            if index < 0:
                depth, face = far.min(-1), far.argmin(-1)
                cell = np.floor((origin + local * depth[..., None] * 0.9999) / self.tile_m + 0.37).sum(-1)
                shade = 150.0 + 20 * face + 45 * (cell % 2)
                continue
            if label.startswith("round"):
                a, b = (local[..., ::2] ** 2).sum(-1), local[..., ::2] @ origin[::2]
                root = b * b - a * (origin[::2] @ origin[::2] - half[0] ** 2)
                near[..., 0] = near[..., 2] = np.where(root > 0, (-b - np.sqrt(np.abs(root))) / a, np.inf)
                far[..., 0] = far[..., 2] = (-b + np.sqrt(np.abs(root))) / a
            hit = (near.max(-1) < np.minimum(far.min(-1), depth)) & (near.max(-1) > 0)
            depth, owner = np.where(hit, near.max(-1), depth), np.where(hit, index, owner)
            shade = np.where(hit, 20 + 40 * near.argmax(-1) + 7 * index, shade)
        return depth, owner, shade

    def bbox(self, label):
        rows, columns = np.nonzero(self.owner == list(self.things).index(label))
        return [float(columns.min()), float(rows.min()), float(columns.max() + 1), float(rows.max() + 1)]

    def pixel(self, *point):
        return self.camera.project(np.array(point, float)).tolist()

    def thing(self, label, exact=False, **hints):
        if exact:
            corners = self.things[label].place()
            nearest_feet = corners[:4][np.argsort(np.linalg.norm(corners[:4] - self.camera.position, axis=1))[:2]]
            hints["floor_contacts"] = self.camera.project(nearest_feet).tolist()
            hints["top_corners"] = self.camera.project(corners[4:]).tolist()
        return Thing(label=label.partition(" #")[0], bbox=self.bbox(label), **hints)

    def look(self, **known):
        return SceneCache(Eyes(self)).look(self.photo, Known(**known))

    def save(self, folder):
        Image.fromarray(self.photo.pixels).save(folder / "room.png")
        np.save(folder / "room.npy", self.depth)
        return str(folder / "room.png")


class Eyes:
    """Stands in for `Perception`."""

    detector, depth_model = OWLVIT, ZOEDEPTH

    def __init__(self, *rooms):
        self.rooms = {room.photo.digest: room for room in rooms}
        self.worker = self

    def scored_boxes(self, photo, labels):
        if photo.made_from and photo.digest not in self.rooms:  # Nothing is known once it is turned.
            return np.zeros((0, 4)), np.zeros((0, len(labels)))
        room = self.rooms[photo.digest]
        scores = [[0.5 * (name.partition(" #")[0] == label) for label in labels] for name in room.things]
        return np.array([room.bbox(name) for name in room.things]).reshape(-1, 4), np.reshape(scores, (-1, len(labels)))

    def uprightness(self, photo):
        return np.ones(1)

    def mask(self, photo, box_xyxy):
        room = self.rooms[photo.digest]
        return room.owner == np.argmin([np.abs(box_xyxy - room.bbox(name)).sum() for name in room.things])

    def depth_m(self, photo):
        room = self.rooms[photo.digest]
        return (room.depth * room.network_scale).astype(np.float32)

    def in_detail(self):
        return self

    def embed(self, text):
        vector = np.zeros(64)
        for word, count in Counter(re.findall(r"\w+", text)).items():
            vector[sum(word.encode()) % 64] += count
        return vector / np.linalg.norm(vector)

    def call(self, task, photo=""):
        return {"device": "rendered"}

    def forget(self, digest):
        pass

    def stop(self):
        pass


def living_room(**changes):
    return Room(
        {
            "cabinet": box(-1.0, 3.6, (0.9, 1.1, 0.45), 0.4),
            "desk": box(0.9, 3.9, (1.3, 0.75, 0.65), 0.4),
            "microwave": box(0.9, 3.9, (0.5, 0.3, 0.38), 0.4, bottom=0.75),
            "box": box(-0.3, 2.4, (0.4, 0.3, 0.3), 1.0),
            "box #2": box(0.6, 2.5, (0.3, 0.2, 0.3), 0.2),
        },
        **changes,
    )


def random_room(seed, scale=1.0):
    """One piece of furniture in full view of a random camera."""
    rng = np.random.default_rng(seed)
    while True:
        label, sides = [("cabinet", (0.9, 1.0, 0.45)), ("desk", (1.3, 0.75, 0.65)), ("dresser", (1.0, 0.9, 0.5))][
            seed % 3
        ]
        yaw = rng.uniform(0.25, 0.7) * rng.choice([-1, 1])
        thing = box(rng.uniform(-0.6, 0.6), rng.uniform(2.5, 4.5), sides * rng.uniform(0.8, 1.2, 3), yaw)
        camera = Camera(
            SIZE,
            rng.uniform(380, 950),
            (320.0, 240.0),
            rng.uniform(0.1, 0.5),
            rng.uniform(-0.1, 0.1),
            rng.uniform(1.3, 2) * scale,
        )
        corners = camera.project(thing.scaled(scale).place())
        if (corners > 25).all() and (corners < np.subtract(SIZE, 25)).all():
            walls = box(0, 1.5, (9, 3, 11), rng.uniform(0.3, 1.2)).scaled(scale)
            return Room({label: thing.scaled(scale)}, camera, walls, 0.6 * scale), label
