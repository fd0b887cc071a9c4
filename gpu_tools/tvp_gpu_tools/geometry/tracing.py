"""Following an edge of known form, straight or elliptical, to a fraction of a pixel from a rough start."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from tvp_gpu_tools.contract.arrays import Floats, Mask, Pixels
from tvp_gpu_tools.geometry.camera import unit

SQUARE = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
ALONG_A_SIDE = np.linspace(0.08, 0.92, 48)
"""The ends are left out, as corners are rounded, bent or blurred."""
ROUND = np.column_stack([np.cos(turn := np.linspace(0, 2 * np.pi, 96, endpoint=False)), np.sin(turn)])
STEPS = 24
"""How many samples are taken on each side of an edge."""
TRIALS = 1500
FAINTEST_STEP = 4.0
"""Grey levels."""
CURL = 0.003
"""How far a real edge bows, as a share of its length."""
LEAST_SUPPORT = 0.4
"""The share of an edge that has to be seen."""


@dataclass(frozen=True)
class Edge:
    points: Floats
    sigma_px: float
    blur_px: float
    support: float


@dataclass(frozen=True)
class Traced:
    corners: Floats
    edges: list[Edge]

    @property
    def support(self) -> float:
        return min(edge.support for edge in self.edges)


def trace_rectangle(pixels: Pixels, corners: Floats, reach_px: float) -> Traced:
    """A side that cannot be seen stays where it was marked."""
    edges = []
    for start, end, across in zip(corners, np.roll(corners, -1, 0), np.roll(corners, -2, 0), strict=True):
        normal, points = unit((end - start)[::-1] * [1, -1]), start + ALONG_A_SIDE[:, None] * (end - start)
        reach = min(reach_px, 0.3 * abs((across - start) @ normal))
        basis = np.column_stack([1 - ALONG_A_SIDE, ALONG_A_SIDE])
        edges.append(_follow(pixels, points, np.tile(normal, (len(points), 1)), basis, reach))
    lines = np.array([np.cross([*edge.points[0], 1], [*edge.points[-1], 1]) for edge in edges])
    meetings = np.cross(np.roll(lines, 1, 0), lines)
    return Traced(meetings[:, :2] / meetings[:, 2:], edges)


def trace_ellipse(pixels: Pixels, box_xyxy: Floats) -> Traced:
    """The corners are those of a parallelogram round it."""
    centre, axes = np.reshape(box_xyxy, (2, 2)).mean(0), np.diag(box_xyxy[2:] - box_xyxy[:2]) / 2
    basis = np.column_stack([np.ones(len(ROUND)), ROUND, ROUND[:, 0] ** 2 - ROUND[:, 1] ** 2, 2 * ROUND.prod(-1)])
    for share in (0.35, 0.12):
        reach = max(2.5, share * np.linalg.svd(axes, compute_uv=False).min())
        edge = _follow(pixels, centre + ROUND @ axes, unit(ROUND @ np.linalg.inv(axes).T), basis, reach)
        middle, sides, degrees = cv2.fitEllipse(edge.points.astype(np.float32))
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        centre, axes = np.array(middle), np.array([[cos, sin], [-sin, cos]]) * np.array(sides)[:, None] / 2
    return Traced(centre + SQUARE @ axes, [edge] * 4)


def trace_outline(pixels: Pixels, outline: Floats, reach_px: float) -> Floats:
    """A closed outline of any form, moved on to the edge that runs beside it."""
    smooth = gaussian_filter1d(outline, 2, axis=0, mode="wrap")
    normals = outward_normals(smooth)
    offsets, slopes, _ = _slopes(pixels, smooth, normals, reach_px)
    slopes = gaussian_filter1d(slopes, 2, axis=0, mode="wrap")
    peaks = (slopes * np.exp(-0.5 * (offsets / (0.7 * reach_px)) ** 2)).argmax(-1)
    moves, steps, _ = _centroids(offsets, slopes, offsets[peaks], 1.5)
    moves = median_filter(np.where(steps > FAINTEST_STEP, moves, 0), 7, mode="wrap")
    return np.asarray(smooth + moves[:, None] * normals)


def outward_normals(outline: Floats) -> Floats:
    along = np.roll(outline, -2, 0) - np.roll(outline, 2, 0)
    return np.asarray(unit(along[:, ::-1] * [1, -1]) * np.sign(cv2.contourArea(outline.astype(np.float32), True)))


def _follow(pixels: Pixels, points: Floats, normals: Floats, basis: Floats, reach_px: float) -> Edge:
    """The edge whose offsets from the points, along their normals, are a sum of the columns of `basis`."""
    offsets, slopes, _ = _slopes(pixels, points, normals, reach_px)
    found = _likeliest(offsets, slopes, basis)
    window_px = max(1.5, reach_px / 8)
    for _ in range(3):
        offsets, slopes, rises = _slopes(pixels, points + found[:, None] * normals, normals, 3 * window_px)
        moves, steps, widths = _centroids(offsets, slopes, np.zeros(len(points)), window_px)
        is_seen = steps > max(FAINTEST_STEP, 0.25 * float(np.quantile(steps, 0.7)))
        if is_seen.mean() < LEAST_SUPPORT:
            return Edge(points, reach_px / 4, reach_px / 4, 0.0)
        shift, scatter = _fit(basis, moves, is_seen, np.sign(rises))
        blur_px = float(np.median(widths[is_seen]))
        found, window_px = found + shift, float(np.clip(1.6 * blur_px, 1.0, max(1.5, reach_px / 2)))
    # In a texture there is some step everywhere, so an edge has to be the steepest thing round it.
    offsets, slopes, _ = _slopes(pixels, points + found[:, None] * normals, normals, max(reach_px, 8 * blur_px))
    is_on = is_seen & (np.abs(offsets[slopes.argmax(-1)]) < 1.5 * blur_px + CURL * np.ptp(points, axis=0).max())
    # Neighbouring samples err together, so there are far fewer witnesses than samples.
    return Edge(points + found[:, None] * normals, scatter / 2, blur_px, float(is_on.mean()))


def _fit(basis: Floats, moves: Floats, is_seen: Mask, lighter: Floats) -> tuple[Floats, float]:
    """The smooth part of the moves, and the scatter of the rest.

    Light spreads into dark. Where the `lighter` side changes along an edge, that shows, and is taken out.
    """
    terms, weights = np.column_stack([basis, lighter]), is_seen * 1.0
    no_spread = np.append(np.zeros(basis.shape[1]), 0.3)
    for _ in range(4):
        found = np.linalg.lstsq(np.vstack([terms * weights[:, None], no_spread]), np.append(moves * weights, 0))[0]
        misses = moves - terms @ found
        scatter = 1.5 * float(np.median(np.abs(misses[is_seen]))) + 0.02
        weights = is_seen / (1 + (misses / (2 * scatter)) ** 2)
    return basis @ found[:-1], scatter


def _likeliest(offsets: Floats, slopes: Floats, basis: Floats) -> Floats:
    """Of many edges through a few peaks each, the one with most slope all along it. The nearer wins a close call."""
    rng, (count, terms) = np.random.default_rng(0), basis.shape
    strength = np.sqrt(slopes)
    is_peak = (slopes >= np.roll(slopes, 1, 1)) & (slopes >= np.roll(slopes, -1, 1))
    rows = ((np.arange(terms) + 0.7 * rng.random((TRIALS, terms))) * count / terms).astype(int)
    ranked = np.argsort(-slopes * is_peak, axis=1)
    through = offsets[ranked[rows, rng.choice(3, rows.shape, p=[0.6, 0.25, 0.15])]]
    trials = np.linalg.solve(basis[rows], through[..., None])[..., 0] @ basis.T
    columns = np.clip(np.round(trials / (offsets[1] - offsets[0])).astype(int) + STEPS, 0, 2 * STEPS)
    scores = (strength[np.arange(count), columns] * (np.abs(trials) < offsets[-1])).mean(-1)
    return np.asarray(trials[(scores * (1 - 0.3 * ((trials / offsets[-1]) ** 2).mean(-1))).argmax()])


def _slopes(pixels: Pixels, points: Floats, normals: Floats, reach_px: float) -> tuple[Floats, Floats, Floats]:
    """Offsets across an edge. For each point, the change of colour at each offset, and of brightness over all."""
    step_px = reach_px / STEPS
    across = (np.arange(-STEPS, STEPS + 2) - 0.5)[:, None] * step_px * normals[:, None]
    # Each row is the mean of a few side by side, which quietens noise and grain.
    spacing = np.median(np.linalg.norm(np.diff(points, axis=0), axis=-1))
    beside = np.linspace(-0.5, 0.5, 5)[:, None, None, None] * min(spacing, 10) * normals[:, None, ::-1] * [1, -1]
    places = (points[:, None] + across + beside - 0.5).astype(np.float32)
    left, top = np.maximum(places.min((0, 1, 2)) - 3, 0).astype(int)
    right, bottom = np.maximum(places.max((0, 1, 2)) + 4, 1).astype(int)
    left, top = min(left, pixels.shape[1] - 1), min(top, pixels.shape[0] - 1)
    part = cv2.GaussianBlur(pixels[top:bottom, left:right].astype(np.float32), (0, 0), max(0.6, step_px / 2))
    places = (places - np.array([left, top], np.float32)).reshape(-1, *places.shape[2:])
    colours = cv2.remap(part, places[..., 0], places[..., 1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    changes = np.diff(colours.reshape(5, len(points), -1, 3).mean(0), axis=1)
    return np.arange(-STEPS, STEPS + 1) * step_px, np.sqrt((changes**2).mean(-1)), changes.mean(-1).sum(-1)


def _centroids(offsets: Floats, slopes: Floats, near: Floats, window_px: float) -> tuple[Floats, Floats, Floats]:
    """For each row: where its edge is, the height of that step, and how far it is spread."""
    for _ in range(3):
        weights = slopes**2 * np.exp(-(((offsets - near[:, None]) / (1.5 * window_px)) ** 4)) + 1e-12
        near = weights @ offsets / weights.sum(-1)
    widths = np.sqrt(2 * (weights * (offsets - near[:, None]) ** 2).sum(-1) / weights.sum(-1))
    return near, np.sqrt(weights).sum(-1), widths
