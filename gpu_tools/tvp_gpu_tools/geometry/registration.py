"""Whether a depth map's outlines lie on a photo's, which needs no network."""

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Pixels

SIDE_PX, SLIP_PX, BESIDE_PX = 256, 3, 8
"""At the size at which the two are compared: how far a sensor's outlines may be out, and where others' begin."""
OVER_MOVED, OVER_MIRRORED = 1.3, 1.1
"""How much better the map has to agree in place. Other photos' maps reach 1.2 of the first, on the same table."""
DEPTH_STEP, GREY_STEP, FRAME_PX = 0.01, 6.0, 6


def is_registered(depth_m: Floats, gaps: Floats, pixels: Pixels) -> bool:
    """False also where too little can be told, as of a bare wall."""
    zoom = SIDE_PX / max(depth_m.shape)
    logs, gaps, colours = (
        np.asarray(cv2.resize(each, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), np.float32)
        for each in (np.log(depth_m), gaps, pixels)
    )
    is_measured = cv2.dilate(gaps, np.ones((3, 3), np.uint8)) < SLIP_PX / SIDE_PX
    steps = _edges(logs[..., None], DEPTH_STEP) * is_measured
    edges = np.fft.fft2(_edges(colours, GREY_STEP))
    # Angles are doubled, so mirroring an edge gives its conjugate.
    turns = np.array([steps, steps[::-1].conj(), steps[:, ::-1].conj(), steps[::-1, ::-1]])
    agreement = np.fft.ifft2(np.fft.fft2(turns) * edges.conj()).real
    moved_px = np.hypot(*np.meshgrid(*(np.fft.fftfreq(side, 1 / side) for side in logs.shape), indexing="ij"))
    here = agreement[0, moved_px <= SLIP_PX].max()
    moved, mirrored = agreement[0, moved_px > BESIDE_PX].max(initial=1), agreement[1:].max()
    return bool(here > max(OVER_MOVED * moved, OVER_MIRRORED * mirrored))


def _edges(picture: Floats, step: float) -> np.ndarray:
    """Complex: twice each edge's angle, as either side may be the darker, and a strength that stops at `step`."""
    gradients = np.array(np.gradient(picture, axis=(0, 1)))
    # A slanting surface has a steady gradient, which is no edge.
    down, across = (each - cv2.blur(each, (7, 7)).reshape(each.shape) for each in gradients)
    doubled = ((across + 1j * down) ** 2).mean(-1)
    inner = (doubled / (np.abs(doubled) + step**2))[FRAME_PX:-FRAME_PX, FRAME_PX:-FRAME_PX]
    return np.pad(inner, FRAME_PX) if inner.size else np.zeros_like(doubled)
