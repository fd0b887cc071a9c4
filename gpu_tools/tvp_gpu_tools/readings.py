"""What `measure`, `camera` and `point_3d` report."""

import numpy as np

from tvp_gpu_tools.arguments import Spot, Thing
from tvp_gpu_tools.geometry.camera import Camera
from tvp_gpu_tools.look import Located, Look, side_m
from tvp_gpu_tools.reading import Reading, decimals, metres
from tvp_gpu_tools.typical import SIDES


def measure(look: Look, thing: Thing) -> Reading:
    found = locate_and_draw(look, thing)
    boxes = found.boxes
    width, height, depth = boxes.sides_m.T
    assumed = [f"{side}_m" for side, rests in zip(SIDES, found.fit.assumed, strict=True) if rests]
    summary = f"The {thing.label} is {metres(height)} tall, {metres(width)} wide and {metres(depth)} deep"
    if assumed:
        source = "the expected" if thing.expected_m else "a typical"
        summary += f", with {' and '.join(name[:-2] for name in assumed)} resting mostly on {source} size"
    if ("width_m" if width[0] >= depth[0] else "depth_m") in assumed:
        assumed.append("length_m")
    yaw = boxes.yaw[0]
    return Reading(
        summary + ".",
        {
            "height_m": height,
            "width_m": width,
            "depth_m": depth,
            "length_m": side_m(boxes, "length"),
            "volume_m3": boxes.sides_m.prod(-1),
            "center_m": boxes.center_m,
            "bottom_m": boxes.base_m[:, 1],
            "top_m": boxes.base_m[:, 1] + height,
            "yaw_deg": np.degrees(_wrapped(yaw) + _wrapped(boxes.yaw - yaw)),
            "camera_distance_m": np.linalg.norm(boxes.center_m - look.camera_position_m, axis=-1),
        },
        {
            "label": thing.label,
            "bbox": look.frame.outward(found.thing.bbox),
            "on_floor": found.fit.on_floor,
            "unseen": list(found.fit.unseen),
            "assumed": assumed,
            "warnings": _warnings(found, look.scene.stage.camera),
        },
    )


def _warnings(found: Located, lens: Camera) -> list[str]:
    """Signs that the box is wrong."""
    warnings = []
    if (found.fit.hint_misses > 0.2).any():
        warnings.append("the box misses a hinted point")
    for side, size_m in zip(SIDES[:2], found.boxes.sides_m[0], strict=False):
        if (expected_m := getattr(found.thing.expected_m, side, None)) and not 0.75 < size_m / expected_m < 1.33:
            warnings.append(f"the {side} is {size_m / expected_m:.1f} times what was expected")
    top, bottom = np.reshape(found.thing.bbox or [], (2, 2))[:, 1]
    lowest = min(lens.project(found.fit.box.place())[:, 1].max(), lens.size[1])
    if lowest > bottom + 0.3 * (bottom - top):
        warnings.append("the box goes on well below what is visible, which is wrong unless its base is hidden")
    if found.boxes.base_m[0, 1] < -0.25 * found.boxes.sides_m[0, 1] - 0.05:
        warnings.append("the box reaches below the floor")
    return warnings


def locate_and_draw(look: Look, thing: Thing) -> Located:
    found = look.locate(thing)
    sides = found.boxes.sides_m[0]
    sizes = "  ".join(
        f"{letter} {value:.{decimals(max(sides))}f}{'?' * int(assumed)}"
        for letter, value, assumed in zip("WHD", sides, found.fit.assumed, strict=True)
    )
    look.sketch.wireframe(found.fit.box, thing.label, f"{sizes} m", thing.floor_contacts + thing.top_corners)
    return found


def camera(look: Look) -> Reading:
    calibration, doubt = look.scene.calibration, look.scene.doubt
    lens = calibration.stage.camera
    focal_px = lens.focal_px * look.frame.zoom * doubt.focal
    height_m = look.camera_position_m[:, 1] * doubt.floor
    return Reading(
        f"The camera is {metres(height_m)} above the floor, with a focal length of {focal_px[0]:.0f} pixels.",
        {"focal_px": focal_px, "height_m": height_m, "pitch_deg": np.degrees(lens.pitch + doubt.tilt)},
        {
            "up": lens.axes[1].tolist(),
            "principal_point_px": look.frame.outward(lens.centre_px),
            "image_size": list(look.frame.size),
            "room_yaw_deg": float(np.degrees(calibration.stage.room_yaw) % 90),
            "sources": {**calibration.sources, "scale": "reference" if look.reference else look.scene.scale_source},
            "notes": list(calibration.notes),
        },
    )


def point(look: Look, spot: Spot) -> Reading:
    points = look.point(spot)
    away = np.linalg.norm(points - look.camera_position_m, axis=-1)
    look.sketch.dot(spot.pixel, f"{away[0]:.2f} m away")
    return Reading(
        f"The point is {metres(away)} from the camera and {metres(points[:, 1])} above the floor.",
        {"point_m": points, "height_m": points[:, 1], "camera_distance_m": away},
    )


def _wrapped(angle: np.ndarray) -> np.ndarray:
    return np.asarray(np.angle(np.exp(1j * angle)))
