"""An object's outline in another photo, which bounds sides that the first one hides."""

from dataclasses import dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import Camera, unit
from tvp_gpu_tools.geometry.evidence import COMPASS, is_at_frame, tips

NEARER, COVERED_SHARE = 0.93, 0.3
EDGE_ON = 0.75
"""An outline shows where a face is if the cosine between its normal and the line of sight is less than this."""


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """Another photo's camera, in the first one's world."""

    lens: Camera
    """As if it were level, at the origin and looking ahead."""
    positions: Floats
    turns: Floats
    """Its right, down and ahead, as columns. Both are the best estimate, and then draws."""

    @property
    def position(self) -> Floats:
        return np.asarray(self.positions[0])

    def sigma_px(self, point_world: Floats) -> float:
        """Of where it shows that point."""
        seen = ((point_world - self.positions)[:, None] @ self.turns)[:, 0] @ self.lens.axes.T
        pixels = self.lens.project(seen)
        return float(np.median(np.linalg.norm(pixels - pixels[0], axis=-1)))

    def depths_m(self, points_world: Floats) -> Floats:
        return np.asarray((points_world - self.position) @ self.turns[0, :, 2])

    def project(self, points_world: Floats, near_m: float = 1e-3) -> Floats:
        return self.lens.project((points_world - self.position) @ self.turns[0] @ self.lens.axes.T, near_m)


@dataclass(frozen=True, eq=False)
class OtherOutline:
    viewpoint: Viewpoint
    reach_px: Floats
    hidden: Mask
    size_px: float
    """As in `Evidence`."""
    sigma_px: float
    """From the doubt in the camera's pose."""

    @staticmethod
    def of(viewpoint: Viewpoint, region: np.ndarray, own_world: Floats, around_world: Floats) -> "OtherOutline":
        """The points are the first photo's, of the object and of whatever might stand in front of it."""
        contours = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        border, size = np.concatenate(contours).reshape(-1, 2) + 0.5, viewpoint.lens.size
        size_px, step_px = float(np.sqrt(np.prod(np.ptp(border, axis=0) + 1))), 0.02 * max(size)
        own_px, own_m, around_m = viewpoint.project(own_world), *map(viewpoint.depths_m, (own_world, around_world))
        around_px, hidden = viewpoint.project(around_world), []
        for direction, tip in zip(COMPASS, tips(border, size_px), strict=True):
            is_nearer = around_m < NEARER * own_m[np.linalg.norm(own_px - tip.mean(0), axis=-1).argmin()]
            apart_px = np.linalg.norm(tip[:, None] + step_px * direction - around_px[is_nearer], axis=-1)
            hidden.append(is_at_frame(tip, direction, size) or np.mean((apart_px < step_px).any(-1)) > COVERED_SHARE)
        reach_px, sigma_px = (border @ COMPASS.T).max(0) + 0.5, viewpoint.sigma_px(own_world.mean(0))
        return OtherOutline(viewpoint, reach_px, np.array(hidden), size_px, sigma_px)

    def overreach_px(self, vertices_world: Floats, near_m: float) -> Floats:
        return np.asarray((self.viewpoint.project(vertices_world, near_m) @ COMPASS.T).max(-2) - self.reach_px)

    def shows(self, box: Box, normals: Floats) -> Mask:
        """For each of a box's faces, whether this photo shows that the object ends there."""
        project, middle = self.viewpoint.project, box.center_m
        along_sight = normals @ unit(middle - self.viewpoint.position)
        outwards = project(middle + 0.01 * box.sides_m.min() * normals) - project(middle)
        return np.asarray(~self.hidden[(outwards @ COMPASS.T).argmax(-1)] & (np.abs(along_sight) < EDGE_ON))
