"""The corners and straight edges of a photo, to which a point that a person places can snap."""

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.geometry.lines import find_lines
from tvp_gpu_tools.geometry.snapping import snapped

MOST_CORNERS = 400
FAINTEST = 0.02
"""Of the strongest corner's strength."""
APART = 0.012
"""Of the picture's long side."""


def corners_px(pixels: Pixels) -> Floats:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    found = cv2.goodFeaturesToTrack(grey, MOST_CORNERS, FAINTEST, APART * max(grey.shape), blockSize=5)
    if found is None:
        return np.zeros((0, 2))
    return snapped(pixels, found.reshape(-1, 2).astype(float) + 0.5)


def edges_px(pixels: Pixels) -> Floats:
    """The two ends of each."""
    lines = find_lines(pixels).longest()
    half = lines.normals[:, ::-1] * [-1, 1] * lines.lengths_px[:, None] / 2
    return np.stack([lines.middles_px - half, lines.middles_px + half], 1)
