"""The solve with no points in it: the focal length, gravity and the room's axes, from lines and a depth map's tilt."""

from dataclasses import dataclass, replace

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import Camera
from tvp_gpu_tools.geometry.lines import Lines
from tvp_gpu_tools.geometry.surfaces import Patches
from tvp_gpu_tools.solve.evidence.eye import camera_height
from tvp_gpu_tools.solve.evidence.gravity import Gravity, tilt_prior
from tvp_gpu_tools.solve.evidence.lens import Lens, lens_prior
from tvp_gpu_tools.solve.evidence.lines import aligned, crispness, with_likely_yaws
from tvp_gpu_tools.solve.solution import Rival, Solution
from tvp_gpu_tools.solve.unknowns import LOG_FOCAL, PITCH, ROLL, ROOM_YAW, SHIFT_X, SHIFT_Y, Guess, Unknowns

SCHEDULE = ((0.3, 3), (0.12, 3), (0.0, 8))


@dataclass(frozen=True)
class Orientation:
    camera: Camera
    room_yaw: float
    focal_sigma: float
    """Of the focal length's logarithm."""
    tilt_sigma: float
    room_yaw_sigma: float

    @staticmethod
    def of(solution: Solution) -> "Orientation":
        focal, tilt = solution.sigmas[[LOG_FOCAL, PITCH]].tolist()
        return Orientation(
            solution.best.camera, float(solution.best[ROOM_YAW]), focal, tilt, solution.own_sigma(ROOM_YAW)
        )


def orient(size: tuple[int, int], lines: Lines, up_by: Gravity | Patches, lenses: list[Lens]) -> Orientation:
    """`lenses` are rivals, the likeliest first."""
    lines, unknowns, lens = lines.longest(), Unknowns(size, {}), lenses[0]
    focals = lens.focal_px * np.exp(lens.sigma * (np.linspace(-1.8, 2.4, 7) if lens.sigma > 0.1 else np.zeros(1)))
    starts: Floats = np.zeros((len(focals), unknowns.count))
    starts[:, LOG_FOCAL], starts[:, SHIFT_X : SHIFT_Y + 1] = np.log(focals), lens.shift(size)
    camera = Guess(unknowns, starts[0]).camera
    gravity = up_by if isinstance(up_by, Gravity) else Gravity.of_surfaces(up_by, camera, focals)
    starts[:, PITCH : ROLL + 1] = gravity.at(np.log(focals))
    starts = with_likely_yaws(lines, Guess(unknowns, starts))

    def rivals(crisp: float) -> list[Rival]:
        shared = [*aligned(lines, size, crisp), *tilt_prior(gravity), *camera_height(1.0, None)]
        return [
            Rival([*shared, *lens_prior(each, sigma)], log_prior - rank, starts)
            for rank, each in enumerate(lenses)
            for sigma, log_prior in each.centrings(size)
        ]

    solution = Solution.of(unknowns, rivals(1.0), SCHEDULE)
    if (crisp := crispness(lines, solution.best)) < 1:
        again = [
            replace(rival, starts=each.parameters) for rival, each in zip(rivals(crisp), solution.found, strict=True)
        ]
        solution = Solution.of(unknowns, again, ((0.0, 6),))
    return Orientation.of(solution)
