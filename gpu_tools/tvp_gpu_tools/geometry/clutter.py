"""What the depth map shows standing on a top or a patch of floor, and the rectangles that it leaves free."""

from dataclasses import dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.camera import UP
from tvp_gpu_tools.geometry.evidence import Stage, cells
from tvp_gpu_tools.geometry.obstacles import STRIDE_PX, surfaces

CELLS = 50
MIDDLES = (np.moveaxis(np.mgrid[:CELLS, :CELLS], 0, -1) + 0.5) / CELLS
WHOLE = np.array([[0.0, 0], [1, 1]])
LOWEST, LEAST_SIDE = 0.025, 0.04
"""Of the distance from the camera: the height of the lowest thing that counts, and the side of the least area."""
RIM = 0.02
"""Of that distance: a wall beside the patch may seem to stand this far inside it."""
WIDEST_RIM = 0.2
RELIEF = 0.025
"""Of that distance: furniture or a shelf stands out this far from its wall."""


@dataclass(frozen=True)
class Patch:
    """A level rectangle, on the stage's scale. Places on it are shares of its two arms."""

    corner: Floats
    arms: Floats

    def at(self, shares: Floats) -> Floats:
        return self.corner + shares @ self.arms

    def shares_of(self, points_world: Floats) -> Floats:
        return np.asarray((points_world - self.corner) @ np.linalg.pinv(self.arms))


@dataclass(frozen=True)
class Clutter:
    box_xyxy: list[float]
    taken: Mask
    """The cells of the patch that it stands on, hangs over or hides."""


def find_clutter(stage: Stage, patch: Patch, headroom: float, ignored: Mask) -> list[Clutter]:
    """Only what is less than `headroom` above the patch is in the way."""
    camera = stage.camera
    pixels, depth_m = surfaces(stage, ignored)
    points = camera.lift(pixels, depth_m)
    away = float(np.linalg.norm(patch.at(np.array([0.5, 0.5])) - camera.position))
    shares, lowest = patch.shares_of(points), (LOWEST / 2 + stage.depth_sigma / 3) * away
    inset = 0.5 - np.abs(shares - 0.5)
    rim = np.minimum((RIM / 2 + stage.depth_sigma / 2) * away / np.linalg.norm(patch.arms, axis=-1), WIDEST_RIM)
    is_inside = (inset > rim).all(-1)
    heights = _above_surface(shares, points[:, 1] - patch.corner[1], is_inside, lowest)
    is_raised = (inset > 0).all(-1) & (heights > lowest) & (heights < max(headroom, 3 * lowest))

    rows, columns = (pixels[:, ::-1] // STRIDE_PX).astype(int).T
    picture = np.zeros(np.array(stage.depth_m.shape) // STRIDE_PX + 1, np.uint8)
    picture[rows, columns] = is_raised & is_inside
    count, parts = cv2.connectedComponents(cv2.dilate(picture, np.ones((3, 3), np.uint8)))
    part_of = parts[rows, columns] * is_raised
    areas = np.bincount(part_of, is_inside * (depth_m * STRIDE_PX / camera.focal_px) ** 2, count)

    probes = patch.at(MIDDLES) + np.array([lowest, headroom / 2, headroom])[:, None, None, None] * UP
    seen_at = camera.project(probes)
    is_hidden = stage.depth_at(seen_at) < camera.in_camera_frame(probes)[..., 2]
    is_hidden &= ((seen_at >= 0) & (seen_at < camera.size)).all(-1)
    probe_rows, probe_columns = cells(seen_at, camera.size)
    hidden_by = parts[probe_rows // STRIDE_PX, probe_columns // STRIDE_PX] * is_hidden

    # Whatever stands on the patch covers some of it in the picture.
    rays = camera.rays(pixels)
    feet = patch.shares_of(camera.position + rays * ((patch.corner[1] - camera.height_m) / rays[:, 1])[:, None])
    is_on_floor = (np.abs(feet - 0.5) < 0.5).all(-1)
    # Or else it stands out from a wall: both towards the camera and in from the patch's edge.
    nearness = np.full((*parts.shape, 2), np.nan)
    nearness[rows, columns] = np.column_stack([-depth_m, (inset * np.linalg.norm(patch.arms, axis=-1)).min(-1)])

    found = []
    for part in np.flatnonzero(areas[1:] > (LEAST_SIDE * away / 2) ** 2) + 1:
        if not is_on_floor[part_of == part].any() and _relief(parts == part, nearness) < RELIEF * away:
            continue  # The depth map has bowed a wall in over the patch.
        taken = (hidden_by == part).any(0)
        taken[*(shares[part_of == part] * CELLS).astype(int).T] = True
        box_xyxy = np.quantile(pixels[part_of == part], [0.01, 0.99], axis=0).ravel().tolist()
        found.append(Clutter(box_xyxy, taken))
    return found


def _relief(part: Mask, nearness: Floats) -> float:
    """How sharply it stands out from what is behind it, on its sharpest side."""
    apart, reliefs = 1 + max(part.shape) // 50, []
    for quarters in range(4):
        is_part, near = np.rot90(part, quarters), np.rot90(nearness, quarters)
        steps = (near[:-apart] - near[apart:]).min(-1)[is_part[:-apart] & ~is_part[apart:]]
        if len(steps := steps[np.isfinite(steps)]):
            reliefs.append(float(np.quantile(steps, 0.75)))
    return max(reliefs, default=np.inf)


def free_rectangles(taken: Mask) -> Floats:
    """Their two corners, as shares. No free rectangle is larger than one of these in both directions."""
    found: list[tuple[int, int, int, int]] = []
    for rows in range(CELLS, 0, -1):
        is_free = ~np.lib.stride_tricks.sliding_window_view(taken, rows, 0).any(-1)
        counts = is_free.cumsum(-1)
        runs = counts - np.maximum.accumulate(counts * ~is_free, -1)
        row, last = map(int, np.unravel_index(runs.argmax(), runs.shape))
        if runs.max() > (found[-1][3] - found[-1][1] if found else 0):
            found.append((row, last + 1 - runs.max(), row + rows, last + 1))
    return np.asarray(np.reshape(found or [(0, 0, 0, 0)], (-1, 2, 2)) / CELLS)


def _above_surface(shares: Floats, heights: Floats, is_inside: Mask, lowest: float) -> Floats:
    """A depth map has the surface a little raised or tilted, so heights are taken from where it has it."""
    terms, plane = np.column_stack([shares - 0.5, np.ones(len(shares))]), np.zeros(3)
    for reach in (2.0, 1.0, 0.5):
        is_near = is_inside & (np.abs(heights - terms @ plane) < reach * lowest)
        # The ridge keeps the plane level where little of the surface is seen.
        ridge = np.diag([0.02, 0.02, 0]) * is_near.sum() + np.eye(3)
        plane = np.linalg.solve(terms[is_near].T @ terms[is_near] + ridge, terms[is_near].T @ heights[is_near])
    return np.asarray(heights - terms @ plane)
