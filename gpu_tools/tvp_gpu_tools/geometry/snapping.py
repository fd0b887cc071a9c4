"""Moving a roughly marked point onto the corner or edge that it was meant for."""

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask, Pixels

REACH = 0.0045
"""Of the picture's long side."""
MOST_MISS = 0.46
"""Of the reach: how far the edges may pass from where they meet. Two edges side by side give more."""
FAINTEST_SLOPE = 3.0
"""Grey levels a pixel. Anything fainter is taken for noise, and does not pull."""


def snapped(pixels: Pixels, marks_px: Floats) -> Floats:
    """Each goes to where the edges round it meet. It stays put on a plain surface, and where they do not meet."""
    if not len(marks_px):
        return marks_px
    moves, is_sure = _moves(pixels, marks_px)
    return np.asarray(marks_px + moves * is_sure[:, None])


def miss_px(pixels: Pixels, mark_px: Floats) -> float | None:
    """How far a mark is from the corner or edge that it was meant for, if there is one."""
    (move,), (is_sure,) = _moves(pixels, mark_px[None])
    return float(np.linalg.norm(move)) if is_sure else None


def _moves(pixels: Pixels, marks_px: Floats) -> tuple[Floats, Mask]:
    if not len(marks_px):
        return marks_px, np.zeros(0, bool)
    reach = max(2.0, REACH * max(pixels.shape))
    left, top = np.maximum(marks_px.min(0, initial=max(pixels.shape)) - 2 * reach - 8, 0).astype(int)
    right, bottom = (marks_px.max(0, initial=0) + 2 * reach + 8).astype(int)
    pixels, marks_px = pixels[top : max(bottom, top + 1), left : max(right, left + 1)], marks_px - [left, top]
    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 0.8)
    slopes = np.stack([cv2.Scharr(grey, -1, 1, 0), cv2.Scharr(grey, -1, 0, 1)], -1) / 32
    size = np.array(grey.shape[::-1])
    steps = np.arange(-round(2 * reach), round(2 * reach) + 1)
    cells = np.clip(marks_px.astype(int)[:, None] + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2), 0, size - 1)
    offsets, slope = cells + 0.5 - marks_px[:, None], slopes[cells[..., 1], cells[..., 0]]
    weights = np.exp(-(offsets**2).sum(-1) / (2 * reach**2))

    # An edge's slope is square to the line from any point of it to the corner.
    weighted = (slope * weights[..., None]).swapaxes(1, 2)
    structure = weighted @ slope
    energy = np.trace(structure, axis1=1, axis2=2)
    stiffness = (0.05 * energy + FAINTEST_SLOPE**2 * weights.sum(-1))[:, None, None] * np.eye(2)
    moves = np.linalg.solve(structure + stiffness, weighted @ (slope * offsets).sum(-1)[..., None])[..., 0]
    misses = np.sqrt((weights * (slope * (offsets - moves[:, None])).sum(-1) ** 2).sum(-1) / (energy + 1e-9))
    return moves, (np.linalg.norm(moves, axis=-1) < reach) & (misses < MOST_MISS * reach)
