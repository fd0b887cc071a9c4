"""What `measure`, `camera` and `point_3d` report."""

import numpy as np

from tvp_gpu_tools.contract.arguments import Spot, Thing
from tvp_gpu_tools.contract.arrays import Mask
from tvp_gpu_tools.contract.caveats import Caveats, joined
from tvp_gpu_tools.contract.reading import SMALL_M, Reading, decimals, metres, square_metres
from tvp_gpu_tools.contract.units import UNIT_M
from tvp_gpu_tools.geometry.camera import UP
from tvp_gpu_tools.scene.hints import corner_pixels
from tvp_gpu_tools.scene.look import Located, Look, side_m
from tvp_gpu_tools.scene.typical import SIDES
from tvp_gpu_tools.tools import bearing


def measure(look: Look, thing: Thing) -> Reading:
    found = locate_and_draw(look, thing)
    boxes = found.boxes
    width, height, depth = boxes.sides_m.T
    yaw = boxes.yaw[0]
    summary = f"The {thing.label} is {metres(height)} tall, {metres(width)} wide and {metres(depth)} deep."
    caveats, by_outline = _caveats(look, found), {}
    if lying := found.fit.lying:
        by_outline = {"area_m2": lying.area_m2}
        caveats["area_m2"] = joined(caveats["width_m"], caveats["length_m"])
        sizes = (
            f"{metres(width)} wide and {metres(height)} tall"
            if found.fit.assumed[2]
            else f"{metres(depth)} long and {metres(width)} wide"
        )
        summary = f"The {thing.label} is {sizes}, and its outline covers {square_metres(lying.area_m2)}."
    return Reading(
        summary,
        {
            **by_outline,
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
            "assumed": _named(found, found.fit.assumed),
            "cut": _named(found, found.fit.cut_sides),
            "warnings": _warnings(found),
        },
        caveats,
    )


def _named(found: Located, sides: Mask) -> list[str]:
    width, _, depth = found.boxes.sides_m[0]
    names = [f"{side}_m" for side, is_meant in zip(SIDES, sides, strict=True) if is_meant]
    return [*names, "length_m"] if sides[0 if width >= depth else 2] else names


def _caveats(look: Look, found: Located) -> dict[str, Caveats]:
    sides = {f"{side}_m": bearing.on_side(look, found, side) for side in SIDES}
    floor, sight_m = bearing.on_floor(look), found.boxes.center_m[0] - look.camera_position_m[0]
    across = [bearing.on_centre(look, found, axis * np.linalg.norm(sight_m)) for axis in found.fit.box.axes]
    return sides | {
        "length_m": bearing.on_side(look, found, "length"),
        "volume_m3": joined(*sides.values()),
        "center_m": joined(*across, floor),
        "bottom_m": joined(bearing.on_end(look, found, -UP), floor),
        "top_m": joined(bearing.on_end(look, found, UP), floor),
        "yaw_deg": bearing.on_box(look, found),
        "camera_distance_m": bearing.on_centre(look, found, sight_m),
    }


def _warnings(found: Located) -> list[str]:
    """Signs that the box is wrong."""
    warnings = []
    if bearing.misses_a_hint(found):
        warnings.append("the box misses a hinted point")
    for side, times in bearing.unexpected_sides(found).items():
        warnings.append(f"the {side} is {times:.1f} times what was expected")
    if bearing.is_sunk(found):
        warnings.append("the box reaches below the floor")
    return warnings


def locate_and_draw(look: Look, thing: Thing) -> Located:
    found = look.locate(thing)
    sides = found.boxes.sides_m[0]
    unit, digits = ("mm", 0) if max(sides) < SMALL_M else ("m", decimals(max(sides)))
    sizes = "  ".join(
        f"{letter} {value / UNIT_M[unit]:.{digits}f}{'?' * int(assumed)}"
        for letter, value, assumed in zip("WHD", sides, found.fit.assumed | found.fit.cut_sides, strict=True)
    )
    corners = corner_pixels(found.thing.floor_contacts + found.thing.top_corners, look.space.surveyed)
    look.sketch.wireframe(found.fit.box, thing.label, f"{sizes} {unit}", corners)
    if found.fit.lying:
        look.sketch.rim(found.fit.lying.outline_px, "")
    return found


def camera(look: Look) -> Reading:
    look.attend()
    space, doubt, lens = look.space, look.space.doubt, look.space.camera
    focal_px = lens.focal_px * look.frame.zoom * doubt.focal
    height_m = look.camera_position_m[:, 1] * doubt.floor
    lens_caveats = tuple(caveat for caveat in look.caveats if caveat.kind in ("focal", "intrinsics"))
    return Reading(
        f"The camera is {metres(height_m)} above the floor, with a focal length of {focal_px[0]:.0f} pixels.",
        {"focal_px": focal_px, "height_m": height_m, "pitch_deg": np.degrees(lens.pitch + doubt.tilt)},
        {
            "up": lens.axes[1].tolist(),
            "principal_point_px": look.frame.outward(lens.centre_px),
            "image_size": list(look.frame.size),
            "room_yaw_deg": float(np.degrees(space.room_yaw) % 90),
            "sources": space.sources | ({"scale": "reference"} if look.reference else {}),
            "notes": list(space.notes),
        },
        {"focal_px": lens_caveats, "pitch_deg": lens_caveats, "height_m": joined(look.caveats, bearing.on_floor(look))},
    )


def point(look: Look, spot: Spot) -> Reading:
    if spot.on == "surface":  # Other photos give its distance, but its height needs the floor.
        look.attend()
    points = look.point(spot)
    away = np.linalg.norm(points - look.camera_position_m, axis=-1)
    look.sketch.dot(look.space.pixel_of(spot), f"{away[0]:.2f} m away, {points[0, 1]:z.2f} m up")
    placed = bearing.on_spot(look, spot)
    raised = joined(placed, bearing.on_floor(look))
    values = {"point_m": points, "height_m": points[:, 1], "camera_distance_m": away}
    summary = f"The point is {metres(away)} from the camera and {metres(points[:, 1])} above the floor"
    if gauged := look.space.gauged:
        values["from_reference_m"] = gauged.plane.heights_m(points[:, None])[:, 0]
        if not gauged.is_on_floor and spot.on != "reference":
            summary += f", and {metres(values['from_reference_m'])} out from the reference's plane"
    return Reading(
        f"{summary}.",
        values,
        caveats={
            "from_reference_m": placed,
            "point_m": raised,
            "height_m": () if spot.on in ("floor", "level") else raised,
            "camera_distance_m": placed,
        },
    )


def _wrapped(angle: np.ndarray) -> np.ndarray:
    return np.asarray(np.angle(np.exp(1j * angle)))
