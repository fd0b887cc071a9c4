"""The solve with a gauge in it. How the gauge stands, and which side is which, are settled first."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.gauges import LYING
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.geometry.camera import level_axes, unit
from tvp_gpu_tools.geometry.gauge_plane import GaugePlane
from tvp_gpu_tools.geometry.lines import Lines
from tvp_gpu_tools.geometry.room import HAND_HELD_HEIGHT_M, HAND_HELD_SIGMA, NEAREST_FLOOR_M, TABLE_M, Floor
from tvp_gpu_tools.solve.evidence import gauge
from tvp_gpu_tools.solve.evidence.depth import DepthMap
from tvp_gpu_tools.solve.evidence.gauge import Pose, Sighting, Stance
from tvp_gpu_tools.solve.evidence.gravity import Gravity, tilt_prior
from tvp_gpu_tools.solve.evidence.lens import Lens, bend_prior, lens_prior
from tvp_gpu_tools.solve.evidence.lines import aligned, crispness, with_likely_yaws
from tvp_gpu_tools.solve.evidence.other_photos import Further, matched
from tvp_gpu_tools.solve.solution import Rival, Solution
from tvp_gpu_tools.solve.surveyed import FIRST_FOCALS, Solved, begun, pixels_of, placing, solved, ties
from tvp_gpu_tools.solve.unknowns import LOG_FOCAL, PITCH, ROLL, SHIFT_X, SHIFT_Y, Guess, Unknowns
from tvp_gpu_tools.solve.witness import Witness

MIDDLE = "reference"
"""The name of the point that ties the gauge to the survey and to a depth map."""
FIRST_SCHEDULE, SCHEDULE = ((0.3, 3), (0.1, 2), (0.0, 4)), ((0.1, 2), (0.0, 10))
FIRST_LINES = 100
STANCES: tuple[Stance, ...] = ("level", "upright", "leaning")
WRONG_ORDER = 0.05
"""The chance that the two sides were given the other way round."""
ON_THE_FLOOR, ON_A_SEEN_FLOOR = 0.25, 0.16
"""Of the camera's height. A level gauge that seems lower than this is on the floor."""
MISPLACED_SIGMA = 0.012


@dataclass(frozen=True)
class Gauged:
    solved: Solved
    plane: GaugePlane
    """The best guess, then draws."""
    sighting: Sighting
    stance: Stance
    is_on_floor: bool
    """Whether its plane is the floor."""
    shows_the_floor: bool
    """By the depth map, or by standing on it."""


@dataclass(frozen=True)
class Claims:
    """What the caller says of the gauge."""

    is_on_floor: bool
    """Lying or standing."""
    is_ordered: bool
    """Whether its first side is said to be the first of its size."""
    points: list[str]
    """The surveyed ones that are on it, among them `MIDDLE`."""


@dataclass(frozen=True)
class _Trial:
    sighting: Sighting
    stance: Stance
    best: Guess
    log_odds: float


def solve_gauged(
    size: tuple[int, int],
    sighting: Sighting,
    claims: Claims,
    survey: Survey,
    lines: Lines,
    lenses: list[Lens],
    gravity: Gravity | None,
    depth_map: DepthMap | None,
    draws: int,
    further: Further | None = None,
) -> Gauged:
    """`lenses` are rivals, the likeliest first."""
    first = _likeliest(
        size, sighting, claims, lines[np.arange(len(lines.lengths_px))[:FIRST_LINES]], lenses[0], gravity
    )
    unknowns, pose = _unknowns(size, survey, first.sighting, further)
    map_scale, lines = unknowns.add(1 if depth_map else 0), lines.longest()
    start = np.zeros(unknowns.count)
    start[: unknowns.bend.stop], start[pose.changes] = first.best[: unknowns.bend.stop], first.best[-gauge.COUNT :]
    away_m, factor = float(np.linalg.norm(pose.plane(Guess(unknowns, start)).seen_from)), 1.0
    if depth_map:
        depth_map, factor = _brought_near(depth_map, np.array(survey.points[MIDDLE].pixel), away_m)
    witnesses = [
        *placing(unknowns, survey, depth_map, map_scale, away_m),
        *gauge.on_gauge(unknowns, pose, claims.points + (further.on_gauge if further else [])),
        *ties(unknowns, survey),
        *_own(size, pose, first.stance, gravity),
        *bend_prior(unknowns),
        *(matched(unknowns, further, None) if further else []),
    ]

    def again(values: Floats, crisp: float, more: list[Witness]) -> Solution:
        shared = [*witnesses, *more, *aligned(lines, size, crisp)]
        each = [
            Rival([*shared, *lens_prior(lens, sigma)], log_prior - rank, values[None])
            for rank, lens in enumerate(lenses)
            for sigma, log_prior in lens.centrings(size)
        ]
        return Solution.of(unknowns, each, SCHEDULE)

    start = np.pad(start, (0, unknowns.count - len(start)))
    solution = again(begun(unknowns, witnesses, start), 1.0, [])
    is_level = first.stance == "level"
    is_on_floor = is_level and (
        claims.is_on_floor or _seems_on_floor(pose.plane(solution.best), claims, survey, depth_map)
    )
    footing = gauge.on_the_floor(pose) if is_on_floor else gauge.down_to_the_floor(pose) if claims.is_on_floor else []
    crisp = crispness(lines, solution.best)
    if footing or crisp < 1:
        solution = again(solution.best.values, crisp, footing)
    found = solved(solution, survey, claims.points, map_scale, draws, MISPLACED_SIGMA)
    plane = pose.plane(found.draws)
    scale = np.linalg.norm(plane.seen_from, axis=-1) / plane.focal_px
    found = replace(found, scale=scale / scale[0], map_factor=found.map_factor * factor)
    shows_the_floor = bool(footing or (depth_map and depth_map.stage.floor.seen))
    return Gauged(found, plane, first.sighting, first.stance, is_on_floor, shows_the_floor)


def _likeliest(
    size: tuple[int, int], sighting: Sighting, claims: Claims, lines: Lines, lens: Lens, gravity: Gravity | None
) -> _Trial:
    orders = [(sighting, 0.0)]
    if len(set(sighting.gauge.size_m)) == 2:
        orders.append((sighting.turned(), np.log(WRONG_ORDER) if claims.is_ordered else 0.0))
    # Only a rectangle says enough of its own tilt for lines alone to show how it stands.
    may_stand = sighting.gauge.shape == "rectangle" or (sighting.gauge.shape == "disc" and gravity)
    is_laid_down = claims.is_on_floor and sighting.gauge.lies >= LYING
    stances = STANCES if may_stand and not is_laid_down else STANCES[:1]
    trials = [
        _trial(size, each, stance, log_prior, lines, lens, gravity)
        for (each, log_prior), stance in itertools.product(orders, stances)
    ]
    return max(trials, key=lambda trial: trial.log_odds)


def _trial(
    size: tuple[int, int],
    sighting: Sighting,
    stance: Stance,
    log_prior: float,
    lines: Lines,
    lens: Lens,
    gravity: Gravity | None,
) -> _Trial:
    unknowns, pose = _unknowns(size, Survey(), sighting)
    starts = []
    for step in FIRST_FOCALS if lens.sigma > 0.1 else [0.0]:
        start = np.zeros(unknowns.count)
        start[LOG_FOCAL], start[SHIFT_X : SHIFT_Y + 1] = np.log(lens.focal_px) + lens.sigma * step, lens.shift(size)
        guess = Guess(unknowns, start)
        for normal in sighting.normals(float(guess.focal_px), guess.centre_px):
            start[PITCH : ROLL + 1] = gravity.at(start[LOG_FOCAL]) if gravity else _tilt(normal, stance)
            pose.face(guess, level_axes(start[PITCH], start[ROLL])[1] if stance == "level" else normal)
            starts.append(start.copy())
    values = with_likely_yaws(lines, Guess(unknowns, np.unique(starts, axis=0)))[::2]
    witnesses = [
        *_own(size, pose, stance, gravity),
        *bend_prior(unknowns),
        *lens_prior(lens, lens.centrings(size)[0][0]),
    ]
    found = Solution.of(unknowns, [Rival([*witnesses, *aligned(lines, size)], 0, values)], FIRST_SCHEDULE).found[0]
    odds = found.log_evidence + (0 if gravity else _log_density(found.parameters[:, PITCH]))
    log_odds = odds.max() + log_prior + gauge.log_chance(sighting.gauge, stance)
    return _Trial(sighting, stance, Guess(unknowns, found.parameters[odds.argmax()]), float(log_odds))


def _unknowns(
    size: tuple[int, int], survey: Survey, sighting: Sighting, further: Further | None = None
) -> tuple[Unknowns, Pose]:
    unknowns = Unknowns(size, pixels_of(survey, further), is_bent=True)
    spread = unknowns.add(1)
    return unknowns, Pose(sighting, unknowns.add(gauge.COUNT), spread)


def _own(size: tuple[int, int], pose: Pose, stance: Stance, gravity: Gravity | None) -> list[Witness]:
    return [
        *gauge.edges(pose, size),
        *gauge.standing(pose, stance),
        *(tilt_prior(gravity) if gravity else [Witness(_held)]),
    ]


def _held(guess: Guess) -> Floats:
    """Like `BY_HABIT`, but it allows for looking straight down, where a roll is only a turn of the picture."""
    pitch, roll = guess[PITCH], guess[ROLL]
    return np.stack([(pitch - 0.3) / 0.8, np.sin(roll) * np.cos(pitch) / _lean_sigma(pitch), roll / 1.5], -1)


def _lean_sigma(pitch: Floats) -> Floats:
    return np.asarray(0.08 + 0.2 * np.sin(pitch) ** 2)


def _log_density(pitch: Floats) -> Floats:
    """What `_held` leaves out of its density over pitch and roll."""
    return np.asarray(np.log(np.hypot(np.cos(pitch), 0.02) / _lean_sigma(pitch)))


def _tilt(normal: Floats, stance: Stance) -> tuple[float, float]:
    """The camera's pitch and roll, if a plane with that normal stands so."""
    if stance == "leaning":
        return 0.3, 0.0
    x, y, z = normal if stance == "level" else unit(np.array([0, -1, 0]) + normal[1] * normal)
    roll = np.arctan(x / -(y or 1e-9))
    return float(np.arctan2(-z, x * np.sin(roll) - y * np.cos(roll))), float(roll)


def _brought_near(depth_map: DepthMap, pixel: Floats, away_m: float) -> tuple[DepthMap, float]:
    """A network takes a plate for a table, so its own scale has no say. Also gives the factor."""
    stage = depth_map.stage
    factor = away_m / float(stage.depth_at(pixel) * np.linalg.norm(stage.camera.rays(pixel)))
    stage = stage.scaled(factor)
    if stage.camera.height_m < NEAREST_FLOOR_M or not stage.floor.seen:
        height_m = stage.camera.height_m + TABLE_M if stage.floor.seen else HAND_HELD_HEIGHT_M
        camera, floor = replace(stage.camera, height_m=height_m), Floor(height_m, HAND_HELD_SIGMA, seen=False)
        stage = replace(stage, camera=camera, floor=floor)
    return replace(depth_map, stage=stage, scale_sigma=1.0), factor


def _seems_on_floor(plane: GaugePlane, claims: Claims, survey: Survey, depth_map: DepthMap | None) -> bool:
    if kinds := [each.kind for each in survey.planes if set(each.points) & set(claims.points)]:
        return "floor" in kinds
    is_seen = survey.shows_the_floor or (depth_map and depth_map.stage.floor.seen)
    most_m = (ON_A_SEEN_FLOOR if is_seen else ON_THE_FLOOR) * plane.eye[1]
    return bool(plane.seen_from[2] > NEAREST_FLOOR_M and plane.middle[1] < most_m)
