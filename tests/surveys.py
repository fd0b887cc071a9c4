"""Surveys of furniture in rendered rooms."""

import numpy as np

FRONT = ("left foot", "right foot", "left top", "right top")


def corners_of(solid):
    corners = solid.place()
    return dict(zip((*FRONT, "back left", "back right"), corners[[0, 1, 4, 5, 7, 6]], strict=True))


def survey_of(room, label, rng=None, scale=1.0):
    """A piece of furniture's front and top. With `rng`, every figure is as wrong as a model's usually is."""
    solid = room.things[label]

    def off(sigma, *shape):
        return sigma * rng.standard_t(4, shape) if rng else np.zeros(shape)

    eye, standards = scale * np.exp(off(0.15)), scale * np.exp(off(0.04))
    points = {
        name: {
            "pixel": (room.camera.project(point) + off(1.5, 2)).tolist(),
            "away_m": float(np.linalg.norm(point - room.camera.position) * eye * np.exp(off(0.1))),
        }
        for name, point in corners_of(solid).items()
    }
    height_m = float(solid.sides_m[1] * standards * np.exp(off(0.04)))
    if rng:  # Now and then a mark is on something else: the wall behind, or a thing on the floor in front.
        points[rng.choice(list(points))]["pixel"][1] += float(off(6))
    return {
        "points": points,
        "planes": [
            {"kind": "floor", "points": list(FRONT[:2])},
            {"kind": "level", "points": list(points)[2:], "height_m": {"value": height_m, "sigma": 0.05 * height_m}},
            {"kind": "upright", "points": list(FRONT), "angle_deg": float(np.degrees(solid.yaw) + off(8))},
        ],
        "plumb": [["left top", "left foot"], ["right top", "right foot"]],
        "camera_height_m": float(room.camera.height_m * scale * np.exp(off(0.1))),
    }


def large_survey(room, count):
    """Half of the points on the floor, and a point straight above each, all a pixel or so out."""
    rng, points = np.random.default_rng(0), {}
    while len(points) < count:
        foot = np.array([rng.uniform(-1.5, 1.5), 0, rng.uniform(2.5, 5)])
        pair = np.array([foot, foot + np.array([0, rng.uniform(0.3, 1.2), 0])])
        pixels = room.camera.project(pair) + rng.normal(0, 1, (2, 2))
        if ((pixels > 0) & (pixels < room.photo.size)).all():
            aways_m = np.linalg.norm(pair - room.camera.position, axis=1) * np.exp(rng.normal(0, 0.07, 2))
            for pixel, away_m in zip(pixels.tolist(), aways_m.tolist(), strict=True):
                points[f"p{len(points)}"] = {"pixel": pixel, "away_m": away_m}
    feet, tops = list(points)[::2], list(points)[1::2]
    plumb = [list(pair) for pair in zip(tops, feet, strict=True)]
    return {"points": points, "planes": [{"kind": "floor", "points": feet}], "plumb": plumb}
