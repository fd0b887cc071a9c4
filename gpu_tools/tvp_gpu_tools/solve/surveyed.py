"""The solve with points in it: a survey and a reference, weighed with the lines, the lens and any depth map."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.survey import Span, Survey
from tvp_gpu_tools.geometry.depth_errors import Field
from tvp_gpu_tools.geometry.lines import Lines
from tvp_gpu_tools.geometry.room import HAND_HELD_HEIGHT_M, HAND_HELD_SIGMA
from tvp_gpu_tools.solve.evidence import depth, eye, lengths, planes
from tvp_gpu_tools.solve.evidence.depth import DepthMap
from tvp_gpu_tools.solve.evidence.gravity import Gravity, tilt_prior
from tvp_gpu_tools.solve.evidence.lens import SHOT_SHIFT, Lens, lens_prior
from tvp_gpu_tools.solve.evidence.lines import aligned, with_likely_yaws
from tvp_gpu_tools.solve.evidence.marks import marks
from tvp_gpu_tools.solve.evidence.other_photos import Further, hardly_bent, matched
from tvp_gpu_tools.solve.evidence.plumb import plumb
from tvp_gpu_tools.solve.orientation import Orientation
from tvp_gpu_tools.solve.solution import Rival, Solution
from tvp_gpu_tools.solve.unknowns import LOG_FOCAL, PITCH, ROLL, ROOM_YAW, SHIFT_X, SHIFT_Y, Guess, Unknowns
from tvp_gpu_tools.solve.witness import Tie, Witness, near_zero

SCHEDULE = ((0.4, 3), (0.12, 3), (0.0, 15))
FIRST_FOCALS = (-0.7, 0.4)
"""Where the search for the focal length starts, in standard deviations."""
FIRST_PITCHES = np.radians(np.arange(-30, 90, 5))
WIDENED = 1.3
MISPLACED_SIGMA = 0.032
"""A tie can be wrong in a way that nothing contradicts: the point is on the cushion, and not on the seat. These two
widen the draws for that. They were chosen on 50 rooms of iBims-1."""


@dataclass(frozen=True)
class Solved:
    orientation: Orientation
    draws: Guess
    """The best guess, then draws."""
    scale: Floats
    """For each draw, how much bigger the whole scene is than in the best guess."""
    map_factor: float
    """What the depth map has to be multiplied by, if there is one."""
    outvoted: list[Tie]


def solve_survey(
    size: tuple[int, int],
    survey: Survey,
    reference: Span | None,
    lines: Lines,
    lenses: list[Lens],
    gravity: Gravity,
    depth_map: DepthMap | None,
    draws: int,
    further: Further | None = None,
) -> Solved:
    """`lenses` are rivals, the likeliest first."""
    unknowns = Unknowns(size, pixels_of(survey, further), is_bent=bool(further))
    map_scale, lines = unknowns.add(1 if depth_map else 0), lines.longest()
    witnesses = [*placing(unknowns, survey, depth_map, map_scale), *ties(unknowns, survey), *tilt_prior(gravity)]
    if reference:
        witnesses += lengths.reference(reference.between, reference.length_m.value)
    if further:
        witnesses.append(hardly_bent(unknowns))
        witnesses += matched(unknowns, further, None if depth_map or survey.stands_alone else reference)
        if depth_map and not survey.shows_the_floor:
            witnesses += depth.floor_through(unknowns, depth_map, list(further.ties))
    starts = _starts(unknowns, witnesses, survey, lines, lenses[0], gravity, depth_map)
    rivals = [
        Rival([*witnesses, *aligned(lines, size), *lens_prior(lens, sigma)], log_prior - rank, starts)
        for rank, lens in enumerate(lenses)
        for sigma, log_prior in lens.centrings(size)
    ]
    solution = Solution.of(unknowns, rivals, SCHEDULE)
    return solved(solution, survey, reference.between if reference else [], map_scale, draws, MISPLACED_SIGMA)


def solved(
    solution: Solution, survey: Survey, measured: list[str], map_scale: slice, draws: int, misplaced_sigma: float
) -> Solved:
    """`measured` are the points of a reference, which are not misplaced."""
    rng, unknowns = np.random.default_rng(0), solution.unknowns
    drawn = solution.draws(draws, WIDENED, rng)
    if drawn[map_scale].size and not unknowns.is_sighted.any():
        log_scale = drawn[map_scale][:, 0]
    else:
        log_scale = np.median(np.log(drawn.depths_m / drawn.depths_m[0] / drawn.focal_px[:, None]), -1)
    values = drawn.values.copy()
    sigmas = misplaced_sigma * ~unknowns.is_sighted
    values[:, unknowns.log_away] += sigmas * _misplacements(survey, measured, solution.best, draws, rng)
    return Solved(
        Orientation.of(solution),
        Guess(unknowns, values),
        np.exp(log_scale - log_scale[0]),
        float(np.exp(drawn[map_scale][0].sum())),
        solution.outvoted,
    )


def _misplacements(survey: Survey, measured: list[str], best: Guess, draws: int, rng: np.random.Generator) -> Floats:
    """Neighbours are misplaced together, and a point that has several ties hardly at all."""
    unknowns = best.unknowns
    pixels, logs = unknowns.pixels / max(unknowns.size), np.log(best.depths_m)
    field = Field.draw(rng, draws)
    if rows := unknowns.rows(measured):
        field = field.through((pixels[rows], logs[rows]), np.zeros((1 + draws, len(rows))))
    counts = Counter(name for names in (*(plane.points for plane in survey.planes), *survey.plumb) for name in names)
    return np.asarray(field.at((pixels, logs)) / [max(counts[name], 1) for name in unknowns.names])


def pixels_of(survey: Survey, further: Further | None) -> dict[str, list[float]]:
    return {name: point.pixel for name, point in survey.points.items()} | (further.ties if further else {})


def placing(
    unknowns: Unknowns,
    survey: Survey,
    depth_map: DepthMap | None,
    map_scale: slice,
    usual_away_m: float = eye.USUAL_AWAY_M,
) -> list[Witness]:
    """What gives the camera and each point a place to start from."""
    witnesses = [*marks(unknowns), *eye.distances(unknowns, survey, usual_away_m)]
    if depth_map:
        witnesses += depth.depths(unknowns, depth_map, map_scale)
    if height := survey.camera_height_m:
        witnesses += eye.camera_height(height.value, height.sigma)
    elif not depth_map or survey.shows_the_floor:
        witnesses += eye.camera_height(HAND_HELD_HEIGHT_M, HAND_HELD_SIGMA * HAND_HELD_HEIGHT_M)
    # Where the survey says which surface is the floor, the lowest one in the map has no say.
    if depth_map and not survey.shows_the_floor and (depth_map.stage.floor.seen or not height):
        witnesses += depth.floor_in(depth_map, map_scale)
    return witnesses


def ties(unknowns: Unknowns, survey: Survey) -> list[Witness]:
    standards = unknowns.add(1)
    witnesses = [near_zero(standards, lengths.SHARED_SIGMA), *lengths.standard_lengths(survey, standards)]
    for plane in survey.planes:
        if plane.kind == "floor":
            witnesses += planes.on_floor(unknowns, plane)
        elif plane.kind == "level":
            height = unknowns.add(1)
            witnesses += planes.on_level(unknowns, plane, height)
            witnesses += lengths.standard_height(plane, height, standards)
        else:
            witnesses += planes.on_upright(unknowns, plane)
    return [*witnesses, *plumb(survey), *lengths.equal_lengths(survey)]


def begun(unknowns: Unknowns, witnesses: list[Witness], values: Floats) -> Floats:
    for witness in witnesses:
        if witness.begin:
            witness.begin(Guess(unknowns, values))
    return values


def _starts(
    unknowns: Unknowns,
    witnesses: list[Witness],
    survey: Survey,
    lines: Lines,
    lens: Lens,
    gravity: Gravity,
    depth_map: DepthMap | None,
) -> Floats:
    """The camera that the depth map was calibrated with, or else ones that suit the survey alone."""
    start = np.zeros(unknowns.count)
    if depth_map:
        camera = depth_map.stage.camera
        start[: LOG_FOCAL + 1] = camera.pitch, camera.roll, depth_map.stage.room_yaw, np.log(camera.focal_px)
        start[SHIFT_X : SHIFT_Y + 1] = Lens(camera.focal_px, camera.centre_px).shift(unknowns.size)
        return begun(unknowns, witnesses, start[None])

    start[ROLL], start[ROOM_YAW] = gravity.tilts[0, 1], planes.room_yaw(survey) or 0
    start[SHIFT_X : SHIFT_Y + 1] = lens.shift(unknowns.size)
    steps = np.array(FIRST_FOCALS if lens.sigma > 0.1 else [0])
    grid = np.tile(start, (len(FIRST_PITCHES), len(steps), 1))
    grid[..., PITCH], grid[..., LOG_FOCAL] = FIRST_PITCHES[:, None], np.log(lens.focal_px) + lens.sigma * steps
    guess = Guess(unknowns, begun(unknowns, witnesses, grid), 1.0)
    costs = np.sum([each.loss(each.residuals(guess))[0].sum(-1) for each in witnesses], 0)
    alone = Rival([*witnesses, *lens_prior(lens, SHOT_SHIFT)], 0, grid[costs.argmin(0), np.arange(len(steps))])
    starts = Solution.of(unknowns, [alone], ((1.0, 5),)).found[0].parameters
    if planes.room_yaw(survey) is not None:
        return starts
    return begun(unknowns, witnesses, with_likely_yaws(lines, Guess(unknowns, starts)))
