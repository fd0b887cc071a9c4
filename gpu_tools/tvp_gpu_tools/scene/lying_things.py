"""Which things are measured from their outline on a gauge's plane, and how thick they are taken to be."""

import zlib

import cv2
import numpy as np

from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.camera import unit
from tvp_gpu_tools.geometry.evidence import tidy
from tvp_gpu_tools.geometry.fit import Fit
from tvp_gpu_tools.geometry.lying import Thickness, measure_lying
from tvp_gpu_tools.geometry.shapes import SHAPES
from tvp_gpu_tools.geometry.tracing import trace_outline
from tvp_gpu_tools.scene.hints import shape_of
from tvp_gpu_tools.scene.scene import Scene
from tvp_gpu_tools.scene.typical import UNKNOWN, typical
from tvp_gpu_tools.solve.gauged import Gauged

FROM_ABOVE = np.cos(np.radians(35))
"""Seen more squarely than this, a thing shows too little of its sides for a box."""
FLAT = 0.16
"""Thickness over the shorter side."""
ANY_THICKNESS = Thickness(0.3, 0.8, is_a_share=True)
EYE_SIGMA = 0.25
MASK_ERROR = 0.005
"""Of the picture's long side."""
MOST_POINTS, FRAME_PX = 400, 3


def is_lying(gauged: Gauged, thing: Thing) -> bool:
    """If it is on the plane at all."""
    is_flat = _thickness(gauged, Thing(label=thing.label)).value < FLAT
    if gauged.stance == "upright":
        return gauged.sighting.gauge.shape == "rectangle" and (thing.support == "wall" or is_flat)
    plane = gauged.plane[0]
    middle = np.append(plane.places(np.array(thing.bbox).reshape(2, 2).mean(0)[None])[0], 0)
    is_from_above = unit(plane.seen_from - middle)[2] > FROM_ABOVE
    return bool(gauged.stance == "level" and (is_from_above or is_flat))


def fit_lying(scene: Scene, gauged: Gauged, thing: Thing, scale: Floats) -> Fit:
    """`scale` has the draws of the space's own, which the fit leaves out."""
    mask, box = scene.outline(np.array(thing.bbox))
    outline = _outline(scene, mask, box)
    inside = outline - scene.trim.origin
    at_frame = np.minimum(inside, scene.photo.trimmed.size - inside).min(-1) < FRAME_PX
    is_upright, thickness = gauged.stance == "upright", _thickness(gauged, thing)
    shape, rng = SHAPES["box" if is_upright else shape_of(thing)], np.random.default_rng(zlib.crc32(box.tobytes()))
    lying = measure_lying(gauged.plane, outline, at_frame, shape, thickness, rng, is_upright=is_upright)
    is_thickness = np.arange(3) == (2 if is_upright else 1)
    cut = np.tile(~is_thickness & lying.is_cut, 2)
    return Fit(
        lying.boxes(gauged.plane, is_upright=is_upright).scaled(1 / scale),
        gauged.is_on_floor,
        is_thickness & (thickness.sigma > 0),
        np.tile(~is_thickness, 2) & ~cut,
        cut,
        ("back" if is_upright else "bottom",),
        np.zeros(0),
        None,
        (0.0, 1.0),
        lying,
    )


def _outline(scene: Scene, mask: Mask, box_xyxy: Floats) -> Floats:
    contours = cv2.findContours(tidy(mask, box_xyxy), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    border = max(contours, key=cv2.contourArea).reshape(-1, 2) + 0.5
    reach_px = min(MASK_ERROR * max(scene.photo.size), 1 + 0.15 * np.ptp(border, axis=0).min())
    return trace_outline(scene.photo.pixels, border[:: 1 + len(border) // MOST_POINTS], reach_px)


def _thickness(gauged: Gauged, thing: Thing) -> Thickness:
    side, axis = ("depth", 2) if gauged.stance == "upright" else ("height", 1)
    for sides, sigma in ((thing.known_m, 0.0), (thing.expected_m, EYE_SIGMA)):
        if value := getattr(sides, side, None):
            return Thickness(value, sigma, is_a_share=False)
    if (usual := typical(thing.label)) is UNKNOWN:
        return ANY_THICKNESS
    share = usual.sides_m[axis] / np.delete(usual.sides_m, axis).min()
    return Thickness(float(share), float(np.hypot(usual.side_sigmas[axis], 0.1)), is_a_share=True)
