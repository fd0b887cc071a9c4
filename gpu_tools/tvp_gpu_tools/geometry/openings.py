"""Doorways, which show the room beyond where an object would show itself."""

from dataclasses import replace

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.evidence import Stage, cells

JAMB = 0.015
"""How far outside the box the wall is looked for, as a share of the picture."""


def closed(stage: Stage, box_xyxy: Floats) -> tuple[Stage, Mask]:
    """The stage with the opening filled flush with the wall on either side, and the opening's mask."""
    (top, bottom), (left, right) = cells(box_xyxy.reshape(2, 2), stage.camera.size)
    margin = round(JAMB * max(stage.camera.size))
    first, last = max(left - margin, 0), min(right + margin, stage.camera.size[0] - 1)
    depth_m, mask = stage.depth_m.copy(), np.zeros(stage.depth_m.shape, bool)
    # A plane is linear in inverse depth.
    ends = 1 / depth_m[top:bottom, [first, last]]
    depth_m[top:bottom, first:last] = 1 / np.linspace(ends[:, 0], ends[:, 1], last - first, axis=1)
    mask[top:bottom, left:right] = True
    return replace(stage, depth_m=depth_m), mask
