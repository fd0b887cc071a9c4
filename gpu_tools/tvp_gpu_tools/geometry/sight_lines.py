"""Straight lines of the world as paths in the picture, which a lens may bend."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import Camera

STEPS = 17
FRAME = np.array([[-0.05, -0.05], [1.05, -0.05], [1.05, 1.05], [-0.05, 1.05]])
"""A lens's model means nothing far outside its picture."""


def joining(camera: Camera, start_px: Floats, end_px: Floats) -> Floats:
    start, end = camera.position + camera.rays(np.array([start_px, end_px]))
    return camera.project(np.linspace(start, end, STEPS))


def in_picture(camera: Camera, ends_world: Floats) -> Floats:
    """The part of the line that is in view, which is empty if none is."""
    corners = camera.rays(FRAME * camera.size)
    inwards = np.cross(corners, np.roll(corners, -1, 0))
    inwards *= np.sign(inwards @ corners.mean(0))[:, None]
    start, end = ends_world - camera.position
    for normal in inwards:
        first, last = start @ normal, end @ normal
        if max(first, last) <= 0:
            return np.zeros((0, 2))
        if min(first, last) < 0:
            crossing = start + (end - start) * first / (first - last)
            start, end = (crossing, end) if first < 0 else (start, crossing)
    start, end = camera.project(camera.position + np.array([start, end]))
    return joining(camera, start, end)
