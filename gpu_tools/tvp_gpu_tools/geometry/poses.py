"""The ways to hold a box in a box-shaped space. Sizes are draws of width, height and depth.

An opening is a space of endless depth, and a top one of endless height. Each pose is held all the way in.
"""

import itertools
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from tvp_gpu_tools.contract.arrays import Floats

ACROSS, UP, ALONG = range(3)
ORDERS = ((0, 1, 2), (2, 1, 0), (1, 2, 0), (0, 2, 1), (2, 0, 1), (1, 0, 2))
"""Which of the item's sides lies across, up and along. The least trouble comes first."""
TRIED, FOLLOWED, NUDGES = 4000, 12, 60


@dataclass(frozen=True)
class Pose:
    order: tuple[int, int, int]
    needed_m: Floats
    """How far the item then reaches across, up and along."""
    space_m: Floats
    axes: tuple[int, ...] = ()
    """The directions between which it is turned off square: none, two or all three."""
    turn: float = 0.0
    """For two, in radians."""

    @property
    def margin_m(self) -> Floats:
        return np.asarray((self.space_m - self.needed_m).min(-1))

    @property
    def tightest(self) -> int:
        return int((self.space_m[0] - self.needed_m[0]).argmin())

    @property
    def is_upright(self) -> bool:
        return self.order[UP] == UP and UP not in self.axes


def poses(item_m: Floats, space_m: Floats) -> list[Pose]:
    """The square ones first. The best of them all leaves as much room as any pose can."""
    found = [Pose(order, item_m[:, order], space_m) for order in ORDERS]
    bounded = np.flatnonzero(np.isfinite(space_m[0])).tolist()
    found += [_turned(pose, axes) for axes in itertools.combinations(bounded, 2) for pose in found]
    return [*found, _corner_to_corner(item_m, space_m)] if len(bounded) == 3 else found


def _turned(square: Pose, axes: tuple[int, int]) -> Pose:
    """Each of the two clearances is convex in the angle, so the lesser peaks only where they are equal.

    A turn of over 45 degrees is a smaller turn of another square pose.
    """
    (p, q), (first, second) = square.needed_m[:, axes].T, square.space_m[:, axes].T
    cos_less_sin = np.divide(first - second, p - q, out=np.ones_like(p), where=p != q)
    turn = np.arccos(np.clip(cos_less_sin, 0, 1) / np.sqrt(2)) - np.pi / 4
    needed_m = square.needed_m.copy()
    needed_m[:, axes] = np.column_stack([p * np.cos(turn) + q * np.sin(turn), p * np.sin(turn) + q * np.cos(turn)])
    return Pose(square.order, needed_m, square.space_m, axes, float(turn[0]))


def _corner_to_corner(item_m: Floats, space_m: Floats) -> Pose:
    """No formula is known, so the best few of many rotations are nudged uphill."""

    def margins(turns: Floats) -> Floats:
        return np.asarray((space_m[0] - np.abs(turns) @ item_m[0]).min(-1))

    tried, nudges = _rotations()
    best = tried[np.argsort(-margins(tried))[:FOLLOWED]]
    for step in nudges:
        near = best[:, None] @ step
        best = near[np.arange(FOLLOWED), margins(near).argmax(-1)]
    return Pose(ORDERS[0], item_m @ np.abs(best[margins(best).argmax()]).T, space_m, (ACROSS, UP, ALONG))


@cache
def _rotations() -> tuple[Floats, list[Floats]]:
    """Some of every kind, then sets of ever smaller ones, each of which includes no turn at all."""
    rng = np.random.default_rng(0)
    steps = [np.vstack([np.zeros(3), rng.normal(0, size, (NUDGES, 3))]) for size in np.geomspace(0.15, 3e-4, 40)]
    tried = Rotation.from_quat(rng.normal(size=(TRIED, 4))).as_matrix()
    return tried, [Rotation.from_rotvec(each).as_matrix() for each in steps]
