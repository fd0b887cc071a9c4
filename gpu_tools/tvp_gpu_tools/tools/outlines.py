"""What `area` and `angle` report."""

import numpy as np

from tvp_gpu_tools.contract.arguments import Spot
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import Caveats, joined
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import Reading, interval, metres, square_metres
from tvp_gpu_tools.contract.units import area_on_label, in_words
from tvp_gpu_tools.geometry import polygons
from tvp_gpu_tools.geometry.camera import unit
from tvp_gpu_tools.geometry.filling import onto_surface
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.scene.sketch import Angle, Polygon
from tvp_gpu_tools.tools.places import Place, Placed, placed

SAME_PX = 0.5
THINNEST_PX = 1.0
BENT, FOLDED = 0.05, 0.15
"""How far a corner is off the plane, as a share of the outline's span. The first may be put down to errors of depth."""
SIGMAS = 2.5
UNDER_THE_FLOOR = 0.2
"""In camera heights."""


def area(look: Look, outline: list[Place]) -> Reading:
    corners = placed(look, outline)
    # People close an outline by giving its first corner again.
    numbers = np.flatnonzero(polygons.sides(_pixels(look, corners)) > SAME_PX)
    corners = [corners[number] for number in numbers]
    pixels = _pixels(look, corners)
    if len(corners) < 3 or np.linalg.svd(pixels - pixels.mean(0))[1][1] < THINNEST_PX:
        raise UserError("bad_input", "The outline's corners lie on one line in the picture; give three that do not.")
    refuse_crossed(pixels, numbers)
    points = _on_their_surface(look, corners, pixels)
    flat, off_m = polygons.flattened(points)
    _check_flat(flat[0], off_m)
    area_m2, sides_m = polygons.enclosed(flat), polygons.sides(flat)
    perimeter_m = sides_m.sum(-1)
    look.sketch.polygon(Polygon(points[0] / look.scale[0], pixels, area_on_label(area_m2[0]), sides_m[0]))
    values = {"area_m2": area_m2, "perimeter_m": perimeter_m, "sides_m": sides_m}
    return Reading(
        f"The area is {square_metres(area_m2)}, and the perimeter {metres(perimeter_m)}.",
        values,
        caveats=dict.fromkeys(values, _caveats(corners)),
    )


def angle(look: Look, a: Place, b: Place, c: Place | None) -> Reading:
    corners = placed(look, [a, b, c] if c else [a, b])
    points, pixels = _points(corners), _pixels(look, corners)
    if (np.linalg.norm(pixels[::2] - pixels[1], axis=-1) <= SAME_PX).any():
        raise UserError("bad_input", "An end of the angle is at b, so that arm has no direction; mark them apart.")
    if c:
        arms = points[:, ::2] - points[:, 1:2]
        radians = np.arccos(np.clip(unit(arms).prod(1).sum(-1), -1, 1))
        drawn = points[0] / look.scale[0]
    else:
        line = points[:, 0] - points[:, 1]
        radians = np.arctan2(np.abs(line[:, 1]), np.hypot(line[:, 0], line[:, 2]))
        order = np.argsort(-points[0, :, 1])
        top, foot = points[0, order] / look.scale[0]
        drawn, pixels = np.array([top, foot, [top[0], foot[1], top[2]]]), pixels[order]
    degrees = np.degrees(radians)
    look.sketch.angle(Angle(drawn, pixels, float(degrees[0])))
    size = in_words(degrees[0], "degrees", interval(degrees))
    summary = f"The angle is {size}." if c else f"The slope from level is {size}."
    return Reading(summary, {"angle_deg": degrees}, caveats={"angle_deg": _caveats(corners)})


def refuse_crossed(flat: Floats, indices: np.ndarray) -> None:
    """`indices` are the corners' places in the caller's list."""
    if crossed := polygons.crossing(flat):
        first, second = indices[list(crossed)] + 1
        raise UserError(
            "bad_input",
            f"The outline crosses itself, in the sides after corners {first} and {second}; "
            "give the corners in order round its edge.",
        )


def _on_their_surface(look: Look, corners: list[Placed], pixels: Floats) -> Floats:
    """Furniture hides a wall's corners, and a bare pixel there is on the furniture. It is moved along its ray."""
    points, space = _points(corners), look.space
    is_bare = np.array([_is_bare(look, each.found) for each in corners])
    if not is_bare.any() or space.others:
        return points
    factors = onto_surface(space.stage, pixels, space.camera.in_camera_frame(points[0] / look.scale[0])[:, 2])
    eye = look.camera_position_m[:, None]
    moved = eye + (points - eye) * np.where(is_bare, factors, 1)[:, None]
    return points if moved[0, :, 1].min() < -UNDER_THE_FLOOR * eye[0, 0, 1] else np.asarray(moved)


def _is_bare(look: Look, place: object) -> bool:
    return isinstance(place, Spot) and place.on == "surface" and not look.space.name_of(place)


def _check_flat(flat: Floats, off_m: Floats) -> None:
    worst = np.abs(off_m[0]).argmax()
    most_m, span_m = abs(off_m[0, worst]), np.linalg.norm(flat[:, None] - flat, axis=-1).max()
    if most_m > np.clip(SIGMAS * off_m[:, worst].std(), BENT * span_m, FOLDED * span_m):
        raise UserError(
            "bad_hint",
            f"The outline is far from flat, with corners up to {most_m:.2g} m off one plane; measure each flat part "
            "alone, or if it is flat, say what its corners are `on` or tie them to a plane in the survey.",
        )


def _points(corners: list[Placed]) -> Floats:
    return np.stack([corner.boxes.center_m for corner in corners], 1)


def _pixels(look: Look, corners: list[Placed]) -> Floats:
    seen = [each.mark_px or look.space.camera.project(each.boxes.center_m[0] / look.scale[0]) for each in corners]
    return np.array(seen).reshape(-1, 2)


def _caveats(corners: list[Placed]) -> Caveats:
    points = _points(corners)[0]
    return joined(*(each.on_centre(offset) for each, offset in zip(corners, points - points.mean(0), strict=True)))
