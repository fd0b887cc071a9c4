"""A room's walls, as far as the depth map shows them."""

from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import yaw_axes
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.geometry.surfaces import find_patches

FACING = 0.85
LEAST_SHARE = 0.03
"""Of the picture, for a surface to be taken for a wall."""
ABOVE_FURNITURE = 0.6
"""In camera heights."""
THICKNESS, NEAR_CORNER = 0.06, 0.2
"""Of the room's reach from the camera."""


@dataclass(frozen=True)
class Wall:
    ends_world: Floats
    is_whole: bool
    """Whether it is seen from corner to corner."""


def find_walls(stage: Stage) -> list[Wall]:
    """In each of the room's four directions, the farthest large upright surface."""
    patches, camera = find_patches(stage.depth_m), stage.camera
    points, normals = patches.points_world(camera), patches.normals_world(camera)
    ways = yaw_axes(stage.room_yaw + np.arange(4) * np.pi / 2)[:, 0]
    slack = np.quantile(np.hypot(points[:, 0], points[:, 2]), 0.9) * np.array([THICKNESS, NEAR_CORNER])
    seen: dict[int, tuple[float, Floats]] = {}
    for index, way in enumerate(ways):
        facing = points[(normals @ way < -FACING) & (points[:, 1] > ABOVE_FURNITURE * camera.height_m)]
        offsets = facing @ way
        near = np.abs(offsets[:, None] - offsets) < slack[0]
        is_large = near.sum(-1) > max(LEAST_SHARE * len(points), 0.4 * near.sum(-1).max(initial=0))
        if is_large.any():
            members = near[np.where(is_large, offsets, -np.inf).argmax()]
            reach = np.quantile(facing[members] @ ways[(index + 1) % 4], [0, 1])
            seen[index] = float(np.median(offsets[members])), reach
    walls = []
    for index, (offset, reach) in seen.items():
        ends, corners = reach.copy(), 0
        for end, sign in enumerate((-1, 1)):
            if other := seen.get((index + sign) % 4):
                # Two walls meet if either is seen to run up to the other.
                short = min(other[0] - sign * reach[end], offset - (-sign * other[1]).max())
                if short < slack[1]:
                    ends[end], corners = sign * other[0], corners + 1
        if ends[1] > ends[0]:
            walls.append(Wall(offset * ways[index] + np.outer(ends, ways[(index + 1) % 4]), corners == 2))
    return walls
