"""Objects that run out of the picture."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import Camera
from tvp_gpu_tools.geometry.evidence import AT_EDGE, COMPASS
from tvp_gpu_tools.geometry.hypotheses import FACE_NORMALS
from tvp_gpu_tools.geometry.shapes import BOX_CORNERS

SHORT_OF_PICTURE, SHORT_OF_BOX = 0.06, 0.3
"""How far short of the frame a detected or drawn box may stop, though its object goes on."""
CORNER_AT_EDGE = 0.03
ON_FACE = (BOX_CORNERS - [0, 0.5, 0]) @ FACE_NORMALS.T > 0
"""For each corner, the three faces that meet there."""


def to_frame(box_xyxy: Floats, size: tuple[int, int]) -> Floats:
    """The box, with each side that is close to the frame moved on to it."""
    frame = np.array([0, 0, *size], float)
    reach = np.minimum(SHORT_OF_PICTURE * max(size), SHORT_OF_BOX * np.tile(box_xyxy[2:] - box_xyxy[:2], 2))
    return np.where(np.abs(box_xyxy - frame) < reach, frame, box_xyxy)


def sides_at_frame(mask: Mask) -> Mask:
    """Whether the mask reaches the left, top, right and bottom of the picture."""
    band = max(1, round(AT_EDGE * max(mask.shape)))
    return np.array([edge.any() for edge in (mask[:, :band], mask[:band], mask[:, -band:], mask[-band:])])


def faces_out_of_frame(box: Box, camera: Camera, outline_is_cut: Mask) -> Mask:
    """The faces whose place the frame hides. `outline_is_cut` holds for each direction of `COMPASS`."""
    middles = box.place(FACE_NORMALS / 2 + [0, 0.5, 0])
    normals = FACE_NORMALS @ box.axes
    turned_to_us = (normals * (camera.position - middles)).sum(-1) > 0
    unhidden = ON_FACE & ON_FACE[:, turned_to_us].any(-1, keepdims=True)
    shown = (unhidden & _is_inside(box.place(), camera)[:, None]).sum(0)
    is_outside = unhidden.any(0) & (shown == 0) & ~(turned_to_us & _is_inside(middles, camera))
    # A fit may stop as soon as its near corners touch the frame, which leaves a far one inside.
    outwards = camera.project(box.center_m + 0.01 * box.sides_m.min() * normals) - camera.project(box.center_m)
    touches = ~turned_to_us & (shown < unhidden.sum(0) / 2) & outline_is_cut[(outwards @ COMPASS.T).argmax(-1)]
    return np.asarray((is_outside | touches) & outline_is_cut.any())


def _is_inside(points: Floats, camera: Camera) -> Mask:
    pixels, margin = camera.project(points), CORNER_AT_EDGE * max(camera.size)
    return np.asarray(((pixels > margin) & (pixels < np.subtract(camera.size, margin))).all(-1))
