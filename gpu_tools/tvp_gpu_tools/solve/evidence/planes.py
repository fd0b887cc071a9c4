"""Points that lie on the floor, on a level such as a table top, or on an upright such as a wall."""

from collections.abc import Callable

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.survey import Plane, Survey
from tvp_gpu_tools.solve.unknowns import ROOM_YAW, Guess, Unknowns
from tvp_gpu_tools.solve.witness import Tie, Witness, slack

OFF_PLANE = 0.004
"""Of the points' distance: about a centimetre in a living room."""
OFFSET_SIGMA = 0.3
ANGLE_SIGMA, SQUARE_SIGMA = 0.2, 0.025
"""Radians: of an angle by eye, and of a plane that is said to be square to the room."""
QUARTER = np.pi / 2
PLACED = 0.2
"""The looseness below which the solve has put the points roughly where they belong."""


def on_floor(unknowns: Unknowns, plane: Plane) -> list[Witness]:
    rows, offsets, sigmas = _members(unknowns, plane)

    def residuals(guess: Guess) -> Floats:
        return np.asarray((guess.points_world[..., rows, 1] - offsets) / sigmas(guess))

    return [Witness(residuals, ties=_ties(plane))]


def on_level(unknowns: Unknowns, plane: Plane, height: slice) -> list[Witness]:
    """`height` is the unknown for the level's height."""
    rows, offsets, sigmas = _members(unknowns, plane)

    def residuals(guess: Guess) -> Floats:
        return np.asarray((guess.points_world[..., rows, 1] - offsets - guess[height]) / sigmas(guess))

    def begin(guess: Guess) -> None:
        seen = np.median(guess.points_world[..., rows, 1], -1, keepdims=True)
        guess.values[..., height] = plane.height_m.value if plane.height_m else seen

    return [Witness(residuals, ties=_ties(plane), begin=begin)]


def on_upright(unknowns: Unknowns, plane: Plane) -> list[Witness]:
    rows, offsets, sigmas = _members(unknowns, plane)
    angle, behind = unknowns.add(1), unknowns.add(1)
    unknowns.uprights[str(plane.name)] = [angle.start, behind.start]

    def depths_m(guess: Guess) -> Floats:
        x, _, z = np.moveaxis(guess.points_world[..., rows, :], -1, 0)
        return np.asarray(np.cos(guess[angle]) * z - np.sin(guess[angle]) * x)

    def residuals(guess: Guess) -> Floats:
        towards_camera = np.tanh(guess[behind] / 0.05)  # A smooth sign.
        return np.asarray((depths_m(guess) - guess[behind] + towards_camera * offsets) / sigmas(guess))

    def begin(guess: Guess) -> None:
        if plane.angle_deg is None:
            flat = guess.points_world[..., rows, :] @ np.array([1, 0, 1j])
            start = np.angle(((flat - flat.mean(-1, keepdims=True)) ** 2).sum(-1, keepdims=True)) / 2
        else:
            start = np.full_like(guess[angle], np.radians(plane.angle_deg))
            if plane.square:
                room = guess.column(ROOM_YAW)
                start = room + np.round((start - room) / QUARTER) * QUARTER
        guess.values[..., angle] = start
        guess.values[..., behind] = np.median(depths_m(guess), -1, keepdims=True)

    def by_eye(guess: Guess) -> Floats:
        return np.asarray(
            (guess[angle] - np.radians(plane.angle_deg or 0)) / (10 if plane.angle_deg is None else ANGLE_SIGMA)
        )

    def squareness(guess: Guess) -> Floats:
        # With no angle by eye, the points have to be placed before they can say which wall it is parallel to.
        is_on = plane.angle_deg is not None or guess.looseness < PLACED
        return np.asarray(is_on * np.sin(2 * (guess[angle] - guess.column(ROOM_YAW))) / 2 / SQUARE_SIGMA / slack(guess))

    witnesses = [Witness(residuals, ties=_ties(plane), begin=begin), Witness(by_eye)]
    if plane.square:
        witnesses.append(Witness(squareness, ties=[Tie("is on a plane square to the room", (plane.points[0],))]))
    return witnesses


def room_yaw(survey: Survey) -> float | None:
    """By eye, up to quarter turns."""
    angles = [plane.angle_deg for plane in survey.planes if plane.square and plane.angle_deg is not None]
    return float(np.angle(np.exp(4j * np.radians(angles)).sum()) / 4) if angles else None


def _members(unknowns: Unknowns, plane: Plane) -> tuple[list[int], Floats, Callable[[Guess], Floats]]:
    """The points' rows, their offsets from the plane, and the tolerance for each."""
    offsets = np.array([plane.offsets_m.get(name, 0.0) for name in plane.points])
    stated = np.hypot(plane.sigma_m or 0, OFFSET_SIGMA * offsets)
    return (
        unknowns.rows(plane.points),
        offsets,
        lambda guess: np.hypot(stated, OFF_PLANE * guess.reach_m) * slack(guess),
    )


def _ties(plane: Plane) -> list[Tie]:
    where = "the floor" if plane.kind == "floor" else f"the {plane.kind} '{plane.name}'"
    return [Tie(f"is on {where}", (name,)) for name in plane.points]
