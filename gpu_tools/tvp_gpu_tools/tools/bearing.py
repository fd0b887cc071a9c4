"""Which caveats bear on which values of a located object."""

import numpy as np

from tvp_gpu_tools.contract.arguments import Spot
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import Caveat, Caveats, joined
from tvp_gpu_tools.contract.fields import Side
from tvp_gpu_tools.contract.reading import interval
from tvp_gpu_tools.geometry.camera import unit
from tvp_gpu_tools.geometry.hypotheses import BOTTOM, FACE_NORMALS
from tvp_gpu_tools.scene.hints import known_sides_m
from tvp_gpu_tools.scene.look import Located, Look
from tvp_gpu_tools.scene.typical import SIDES

ALONG = 0.35
"""The least cosine between a face's normal and a direction, for the face to count as lying that way."""
MATERIAL = 0.1
"""The share of a distance by which an assumed side has to be able to move a centre, to be worth a word."""
MISSED_HINT = 0.2
"""Of the object's size in the picture."""


def on_side(look: Look, found: Located, side: Side) -> Caveats:
    if side == "length":
        sides_m = found.boxes.sides_m
        longer, shorter = (0, 2) if sides_m[0, 0] >= sides_m[0, 2] else (2, 0)
        caveats = on_side(look, found, SIDES[longer])
        # A side that runs out of the frame may turn out to be the longer one.
        if found.fit.cut_sides[shorter] and interval(sides_m[:, shorter])[1] > sides_m[0, longer]:
            return joined(caveats, _out_of_sight(found, shorter))
        return caveats
    axis = SIDES.index(side)
    if np.isfinite(known_sides_m(found.thing)[axis]):
        return found.dropped
    rests_on_floor = side == "height" and found.fit.on_floor and not found.fit.bounded[BOTTOM]
    return joined(_out_of_sight(found, axis), on_box(look, found), on_floor(look) if rests_on_floor else ())


def on_end(look: Look, found: Located, direction: Floats) -> Caveats:
    """On how far the object reaches in one direction."""
    fit, facing = found.fit, FACE_NORMALS @ found.fit.box.axes @ unit(direction) > ALONG
    facing[BOTTOM] &= not fit.on_floor
    faces = np.flatnonzero(facing & (fit.cut | (~fit.bounded & np.tile(fit.assumed & ~fit.cut_sides, 2))))
    return joined(*(_out_of_sight(found, face % 3) for face in faces.tolist()), on_box(look, found))


def on_centre(look: Look, found: Located, offset_m: Floats) -> Caveats:
    """On how far the centre is from a point that lies `offset_m` from it."""
    shares = np.abs(found.fit.box.axes @ unit(offset_m))
    moves_m = shares * [np.ptp(interval(side_m)) / 2 for side_m in found.boxes.sides_m.T]
    matters = (shares > ALONG) & (found.fit.cut_sides | (moves_m > MATERIAL * np.linalg.norm(offset_m)))
    return joined(*(_out_of_sight(found, axis) for axis in np.flatnonzero(matters).tolist()), on_box(look, found))


def on_box(look: Look, found: Located) -> Caveats:
    """On everything that is read off the box."""
    label, caveats = found.thing.label, []
    if misses_a_hint(found):
        caveats.append(Caveat("missed_hint", label))
    if is_sunk(found) and look.space.shows_the_floor:
        caveats.append(Caveat("sunk", label))
    caveats += [Caveat("unexpected", label, side, times) for side, times in unexpected_sides(found).items()]
    return joined(found.dropped, caveats, look.caveats)


def on_spot(look: Look, spot: Spot) -> Caveats:
    """On where a point is. Only one on a visible surface is placed without the floor."""
    name = look.space.name_of(spot)
    outvoted = [Caveat("outvoted", str(tie)) for tie in look.space.outvoted if name in tie.points]
    sightings = look.space.sightings(spot) if spot.on == "surface" and not look.scene.sensor else []
    is_unmatched = sightings and not any(sightings)
    placing = [*outvoted, Caveat("unmatched")] if is_unmatched else outvoted
    return joined(look.caveats, placing, () if spot.on in ("surface", "reference") else on_floor(look))


def on_floor(look: Look) -> Caveats:
    return () if look.space.shows_the_floor else (Caveat("no_floor"),)


def misses_a_hint(found: Located) -> bool:
    return bool((found.fit.hint_misses > MISSED_HINT).any())


def is_sunk(found: Located) -> bool:
    return bool(found.boxes.base_m[0, 1] < -0.25 * found.boxes.sides_m[0, 1] - 0.05)


def unexpected_sides(found: Located) -> dict[str, float]:
    """How many times the expected size a side is, where that is far out."""
    times: dict[str, float] = {
        side: float(size_m / expected_m)
        for side, size_m in zip(SIDES[:2], found.boxes.sides_m[0], strict=False)
        if (expected_m := getattr(found.thing.expected_m, side, None))
    }
    return {side: ratio for side, ratio in times.items() if not 0.75 < ratio < 1.33}


def _out_of_sight(found: Located, axis: int) -> Caveats:
    if found.fit.cut_sides[axis]:
        return (Caveat("cut", found.thing.label, SIDES[axis]),)
    return (Caveat("assumed", found.thing.label, SIDES[axis]),) if found.fit.assumed[axis] else ()
