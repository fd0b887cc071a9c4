"""Rooms drawn as a phone would take them, with a sofa and a sheet of A4 on the floor, and no code of the product's."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

FACES = [(axis, end) for axis in range(3) for end in (0, 1)]
LIGHT = np.array([0.35, 0.8, -0.5])


@dataclass
class Staged:
    pixels: np.ndarray
    sides_m: np.ndarray
    """The sofa's width, height and depth."""
    bbox: list
    feet: list
    """The floor under three of its corners, the nearest in the middle. Half of the sofas have legs, set further in."""
    top: list
    sheet: list


def staged(seed, size=(2400, 1800)):
    rng = np.random.default_rng(seed)
    while not (room := _attempt(rng, np.array(size))):
        pass
    return room


def _attempt(rng, size):
    sides = rng.uniform([1.6, 0.75, 0.8], [2.3, 0.95, 1.0])
    side, away = rng.choice([-1, 1]), rng.uniform(2.8, 3.8)
    azimuth = side * rng.uniform(0.55, 0.9)
    eye = np.array([away * np.sin(azimuth), rng.uniform(1.25, 1.65), -away * np.cos(azimuth)])
    ahead = np.array([0, 0.3, -0.2]) + rng.normal(0, 0.1, 3) - eye
    ahead /= np.linalg.norm(ahead)
    right = np.cross([rng.normal(0, 0.03), 1, 0], ahead)
    right /= np.linalg.norm(right)
    turn, focal = np.array([right, np.cross(right, ahead), ahead]), rng.uniform(0.7, 0.95) * size[0]
    matrix, bend = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]]), rng.uniform(-0.08, 0.02)

    def seen(points):
        in_camera = (np.array(points, float) - eye) @ turn.T
        return cv2.projectPoints(in_camera, np.zeros(3), np.zeros(3), matrix, np.array([bend, 0, 0, 0]))[0][:, 0]

    w, h, d = sides
    seat, arm = rng.uniform(0.4, 0.46), rng.uniform(0.55, 0.66)
    parts = [
        ([-w / 2, 0, d / 2 - 0.2], [w / 2, h, d / 2]),
        (np.sort([[-side * w / 2, 0, -d / 2], [-side * (w / 2 - 0.18), arm, d / 2 - 0.2]], 0)),
        ([-w / 2 + 0.18, 0, -d / 2], [w / 2 - 0.18, seat, d / 2 - 0.2]),
        (np.sort([[side * w / 2, 0, -d / 2], [side * (w / 2 - 0.18), arm, d / 2 - 0.2]], 0)),
    ]
    if rng.random() < 0.5:
        leg, inset = rng.uniform(0.04, 0.12), rng.uniform(0.03, 0.06)
        parts = [(np.add(low, [0, leg, 0]), high) for low, high in parts]
        middles = np.array([[x, 0, z] for x in (-1, 1) for z in (1, -1)]) * (sides / 2 - inset)
        parts = [(each - [0.025, 0, 0.025], each + np.array([0.025, leg, 0.025])) for each in middles] + parts
    corners = seen([each for part in parts for each in itertools.product(*np.transpose(part))])
    angle, middle = (
        rng.uniform(0, np.pi),
        np.array([rng.uniform(-0.5, 0.5) + side * 0.3, 0, -d / 2 - rng.uniform(0.3, 0.7)]),
    )
    along, across = np.array([[np.cos(angle), 0, np.sin(angle)], [-np.sin(angle), 0, np.cos(angle)]])
    sheet = [middle + a * 0.105 * along + b * 0.1485 * across for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    if (np.abs(np.vstack([corners, seen(sheet)]) / size - 0.5) > 0.47).any():
        return None

    margin = size // 8
    picture = np.zeros((*(size + 2 * margin)[::-1], 3), np.float32)

    def paint(origin, first, second, texture):
        rows, columns = texture.shape[:2]
        placed = np.column_stack([np.divide(first, columns), np.divide(second, rows), origin - eye])
        to_picture = np.array([[1, 0, margin[0] - 0.5], [0, 1, margin[1] - 0.5], [0, 0, 1]]) @ matrix @ turn @ placed
        quad = np.array([[0, 0, 1], [columns, 0, 1], [columns, rows, 1], [0, rows, 1]]) @ to_picture.T
        low, high = np.zeros(2, int), size + 2 * margin
        if (quad[:, 2] > 0).all():
            ends = quad[:, :2] / quad[:, 2:]
            low, high = np.clip(ends.min(0) - 2, 0, high).astype(int), np.clip(ends.max(0) + 3, 0, high).astype(int)
        x, y = np.meshgrid(*(np.arange(a, b, dtype=np.float32) for a, b in zip(low, high, strict=True)), sparse=True)
        if not (x.size and y.size):
            return
        u, v, depth = (a * x + b * y + c for a, b, c in np.linalg.inv(to_picture).astype(np.float32))
        cover = (depth > 0) * np.float32(1)
        for a, b, c in _borders(to_picture, columns, rows):
            cover = cover * np.clip(a * x + b * y + c + 0.5, 0, 1)
        colours = cv2.remap(
            texture,
            *(each / np.maximum(depth, 1e-6) - 0.5 for each in (u, v)),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        part = picture[low[1] : high[1], low[0] : high[0]]
        part += cover[..., None] * (colours - part)

    def cloth(colour, grain=5.0, cells=60):
        return (colour + grain * rng.standard_normal((cells, cells, 1))).astype(np.float32)

    def block(low, high, colour):
        for axis, end in FACES:
            normal, origin = np.eye(3)[axis] * (2 * end - 1), np.array(low, float)
            origin[axis] = (low, high)[end][axis]
            if normal @ (eye - origin) > 0:
                paint(
                    origin,
                    *np.delete(np.diag(np.subtract(high, low)), axis, 0),
                    cloth(colour * (0.75 + 0.3 * normal @ LIGHT)),
                )

    wall, back, far = rng.uniform(175, 215) + rng.normal(0, 5, 3), d / 2 + 0.15, -side * (w / 2 + rng.uniform(0.6, 1.2))
    planks = np.kron(rng.uniform(0.85, 1.1, (60, 8, 1)), np.ones((24, 150, 1))) * [150, 110, 75]
    planks[::24] *= 0.6
    paint(
        np.array([-6, 0, -8]), [12, 0, 0], [0, 0, 10], (planks + rng.normal(0, 4, (1440, 1200, 1))).astype(np.float32)
    )
    paint(np.array([-6, 0, back]), [12, 0, 0], [0, 4, 0], cloth(wall, 1))
    block([-6, 0, back - 0.015], [6, 0.1, back], np.full(3, 240))
    block([-0.5, 1.15, back - 0.03], [0.4, 1.75, back], rng.uniform(40, 160, 3))
    paint(np.array([far, 0, -8]), [0, 0, 8 + back], [0, 4, 0], cloth(wall * 0.88, 1))
    block([far - 0.03, 0, -1.5], [far + 0.03, 2.03, -0.65], np.array([170, 140, 100]))
    paint(sheet[0], sheet[1] - sheet[0], sheet[3] - sheet[0], cloth(np.full(3, 238), 1))
    fabric = rng.uniform(50, 150, 3)
    for part in parts:
        block(*part, fabric)

    coarse = np.stack(np.meshgrid(*(np.linspace(0, each, each // 20 + 1) for each in size)), -1)
    straight = cv2.undistortPoints(coarse.reshape(-1, 1, 2), matrix, np.array([bend, 0, 0, 0]), P=matrix)
    fine = np.stack(np.meshgrid(*(np.arange(each, dtype=np.float32) + 0.5 for each in size)), -1)
    fine += cv2.resize(np.float32(straight.reshape(coarse.shape) - coarse), size + 20, interpolation=cv2.INTER_LINEAR)[
        10:-10, 10:-10
    ]
    taken = cv2.remap(picture, fine + np.float32(margin - 0.5), None, cv2.INTER_LINEAR)
    taken = cv2.GaussianBlur(taken, (0, 0), rng.uniform(0.8, 2)) + 4 * rng.standard_normal(taken.shape, np.float32)
    feet = seen([[-side * w / 2, 0, -d / 2], [side * w / 2, 0, -d / 2], [side * w / 2, 0, d / 2]])
    return Staged(
        np.clip(taken, 0, 255).astype(np.uint8),
        sides,
        [*corners.min(0).tolist(), *corners.max(0).tolist()],
        feet.tolist(),
        seen([[side * w / 2, h, d / 2]])[0].tolist(),
        seen(sheet).tolist(),
    )


def _borders(to_picture, columns, rows):
    """The lines in the picture inside which a texture lies, as signed distances in pixels."""
    lines = np.array([[1, 0, 0], [-1, 0, columns], [0, 1, 0], [0, -1, rows]]) @ np.linalg.inv(to_picture)
    return (lines / np.linalg.norm(lines[:, :2], axis=-1, keepdims=True)).astype(np.float32)
