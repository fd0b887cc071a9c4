"""From what a caller says of a rectangle or a coin to its exact edges."""

import numpy as np

from tvp_gpu_tools.contract.arguments import Reference, Trace
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Frame
from tvp_gpu_tools.contract.gauges import Gauge
from tvp_gpu_tools.geometry.quads import area_of, brightness_in_and_out, find_quads, holds, is_same, quad_of, square_to
from tvp_gpu_tools.geometry.tracing import Traced, trace_ellipse, trace_rectangle
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.detection import Detection, distinct, overlap
from tvp_gpu_tools.scene.scene import Scene

LOOSEST_CORNER = 0.014
"""Of the picture's long side: how far from its edge a marked corner may be."""
SMALLEST_PX = 8
WELL_SEEN = 0.6
"""The share of each edge that has to show, where nobody marked it."""
SAME_BOX = 0.55
DIMMEST_PAPER, LEAST_CONTRAST = 0.62, 1.04
"""Of the whitest part of the photo, and of what lies round it."""
CLOSE_RIVAL = 0.7
LARGE_COIN = 0.16
"""Of the picture's long side."""
MOST_MISSHAPEN = 0.12
"""Of a rectangle's proportions, under the lens that suits it best."""
USUAL_FOCALS = np.geomspace(0.5, 2.2, 12)
"""Over the picture's long side."""


def trace_of(scene: Scene, photo: Photo, reference: Reference, gauge: Gauge, frame: Frame) -> Trace:
    """`photo` is the scene's, from a file if there is one. `frame` is for naming candidates to the caller."""
    name = reference.label or ("coin" if gauge.shape == "disc" else "rectangle")
    if reference.corners:
        rough, reach_px = np.array(reference.corners), LOOSEST_CORNER * max(photo.size)
    else:
        find = _coins if gauge.shape == "disc" else _rectangles
        rough, reach_px = _the_one(find(scene, gauge, name, reference.bbox), name, gauge, frame), 3.0
    region = np.array(_box(rough)) + np.array([-1, -1, 1, 1]) * (0.25 * np.ptp(rough, axis=0).min() + 2 * reach_px)
    part = photo.in_detail(region)
    corners = (rough - part.origin) * part.zoom
    if np.ptp(corners, axis=0).min() < SMALLEST_PX:
        raise UserError("bad_hint", f"The {name} is too small in the photo to set the scale; take it from closer.")
    if gauge.shape == "disc":
        found = trace_ellipse(part.pixels, np.array(_box_of_disc(corners)))
    else:
        found = trace_rectangle(part.pixels, corners, reach_px * float(part.zoom.mean()))
    zoom = float(part.zoom.mean())
    return Trace(
        corners=(found.corners / part.zoom + part.origin).tolist(),
        sigmas_px=[edge.sigma_px / zoom for edge in found.edges],
        blur_px=float(np.median([edge.blur_px for edge in found.edges])) / zoom,
    )


def _the_one(found: list[tuple[float, Floats]], name: str, gauge: Gauge, frame: Frame) -> Floats:
    found = sorted(found, key=lambda each: -each[0])
    if not found:
        fix = "its bbox, tight round it" if gauge.shape == "disc" else "its four corners"
        raise UserError("not_found", f"No whole {name} with clear edges was found; give {fix}, with all of it in view.")
    rivals = [quad for score, quad in found if score >= CLOSE_RIVAL * found[0][0]]
    if len(rivals) > 1:
        raise UserError(
            "ambiguous",
            f"'{name}' matches {len(rivals)} things; give the bbox of the one that is the reference.",
            {"candidates": [{"bbox": frame.outward(_box(quad))} for quad in rivals]},
        )
    return found[0][1]


def _rectangles(scene: Scene, gauge: Gauge, name: str, bbox: list[float] | None) -> list[tuple[float, Floats]]:
    """Each with a score. Paper is known by its look, and anything else needs a box or the detector."""
    pixels = scene.photo.pixels
    quads = [quad for quad in find_quads(pixels) if _misshapen(quad, gauge, scene.photo.size) < MOST_MISSHAPEN]
    if bbox:
        return [(1.0, quad) for quad in _in_box(scene, quads, bbox)]
    if not gauge.is_paper:
        return [(each.score, quad) for each in scene.find(name)[:4] for quad in _in_box(scene, quads, each.box_xyxy)]
    white = np.quantile(pixels[::2, ::2].min(-1), 0.9995)
    sheets: list[tuple[float, Floats]] = []
    for quad in sorted(quads, key=area_of, reverse=True):
        # What is printed on a sheet is no rival to it.
        if any(holds(other, quad.mean(0)) for _, other in sheets):
            continue
        inside, outside = brightness_in_and_out(pixels, quad)
        contrast = np.sort(inside / np.maximum(outside, 1))[1]
        if np.median(inside) > DIMMEST_PAPER * white and contrast > LEAST_CONTRAST:
            traced = trace_rectangle(pixels, quad, 4 + 0.01 * np.ptp(quad, axis=0).max())
            if traced.support > WELL_SEEN:
                sheets.append(((np.median(inside) / white) ** 4 * min(np.log(contrast), 0.2), traced.corners))
    return sheets


def _in_box(scene: Scene, quads: list[Floats], bbox: list[float]) -> list[Floats]:
    """The one that fills the box, if any does. The mask network is the last resort."""
    left, top, right, bottom = bbox
    upright = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])

    def seen(quad: Floats | None, reach_px: float) -> Traced | None:
        if quad is None or overlap(_box(quad), bbox)[0] < SAME_BOX:
            return None
        traced = trace_rectangle(scene.photo.pixels, quad, reach_px)
        return traced if traced.support > WELL_SEEN else None

    loose_px = LOOSEST_CORNER * max(scene.photo.size)
    nearest = max(quads, key=lambda quad: overlap(_box(quad), bbox)[0], default=None)
    traced = seen(nearest, 4.0) or seen(upright, loose_px) or seen(quad_of(scene.outline(np.array(bbox))[0]), loose_px)
    return [traced.corners] if traced else []


def _coins(scene: Scene, _: Gauge, name: str, bbox: list[float] | None) -> list[tuple[float, Floats]]:
    boxes = [(1.0, bbox)] if bbox else [(each.score, each.box_xyxy) for each in _like_coins(scene)]
    found: list[tuple[float, Floats]] = []
    for score, box in boxes:
        traced = trace_ellipse(scene.photo.pixels, np.array(box))
        if traced.support > 0 and not any(is_same(traced.corners, other) for _, other in found):
            found.append((score, traced.corners))
    return found


def _like_coins(scene: Scene) -> list[Detection]:
    """The detector is seldom sure of a plain coin, and gives a plate or a plum some score as one."""
    boxes, scores = scene.scored_boxes(("coin",))
    is_small = (boxes[:, 2:] - boxes[:, :2]).max(-1) < LARGE_COIN * max(scene.photo.size)
    least = np.where(is_small, scene.detector.present_score / 2, scene.detector.sure_score / 2)
    return distinct(boxes, np.where(scores[:, 0] > least, scores[:, 0], 0), 0.001)[:4]


def _misshapen(quad: Floats, gauge: Gauge, size: tuple[int, int]) -> float:
    """How far it is from being any view of that rectangle. A small one has too little perspective to tell."""
    sides = square_to(quad - np.divide(size, 2))[:, :2]
    x, y = np.moveaxis(sides * np.column_stack([np.ones((12, 2)), USUAL_FOCALS * max(size)])[..., None], -1, 0)
    lengths = np.linalg.norm([x, y], axis=-1)
    stretch = np.abs(np.log(lengths[0] / lengths[1])) - abs(np.log(gauge.size_m[0] / gauge.size_m[1]))
    unsure = max(size) / area_of(quad)
    return float(np.hypot(stretch, (x * y).sum(-1) / lengths.prod(0)).min() - unsure)


def _box(corners: Floats) -> list[float]:
    return [*corners.min(0).tolist(), *corners.max(0).tolist()]


def _box_of_disc(corners: Floats) -> list[float]:
    half = np.linalg.norm([corners[1] - corners[0], corners[2] - corners[1]], axis=0) / 2
    return _box(np.array([corners.mean(0) - half, corners.mean(0) + half]))
