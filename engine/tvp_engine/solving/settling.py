"""From a program's value and the estimate by eye to the answer. The model never averages the two itself."""

import math
from dataclasses import replace
from typing import Any

from tvp_engine.programs.run import Run
from tvp_engine.values.answers import Value, rounded
from tvp_engine.values.figures import is_number, part_of, unit_of_field
from tvp_engine.values.findings import Finding
from tvp_engine.values.results import Basis
from tvp_engine.values.weighing import CAREFUL_ENDS_SIGMA, ENDS_SIGMA, Ends, chance_of_measured, weighed, widened
from tvp_gpu_tools.contract.advice import Advice
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.units import unit_of

AGREEMENT = 0.18
"""The share by which nine in ten of the eye's estimates of a length come within the truth."""
CONFLICTS = ("outvoted", "disagree", "scale", "above_horizon", "no_corner", "not_surveyed", "missed_hint", "sunk")
"""The caveats that say that some of the evidence is wrong."""


def settle(
    run: Run | None, by_eye: Value | None, trusted: Basis, unit: str | None, ends: Ends | None, *, is_counted: bool
) -> tuple[Finding, Basis]:
    """`trusted` is what the model would rest on, and `ends` how sure it is of them, if there is a model.

    `is_counted` says that the run holds the eye's estimate already.
    """
    found, basis = _weighed(run, by_eye, trusted, unit, is_counted=is_counted, is_asked=ends is not None)
    if ends is None or run is None or found.fits:  # A fit states its own ranges, and a second set would be at odds.
        return replace(found, value=rounded(found.value)) if isinstance(found.value, dict) else found, basis
    sigma = (CAREFUL_ENDS_SIGMA if run.look.space.gauged else ENDS_SIGMA)[ends]
    if isinstance(found.value, dict):
        intervals = _widened(found.value, found.intervals, sigma, run.levers)
        probabilities = run.probabilities_with(sigma) if basis != "eye" else None
        return replace(found, value=rounded(found.value), intervals=intervals, probabilities=probabilities), basis
    if found.probability and (chance := run.probabilities_with(sigma)):
        found = replace(found, probability=min(found.probability, chance))
    return replace(found, interval=_widened(found.value, found.interval, sigma, run.levers)), basis


def disagrees(run: Run, by_eye: Value | None, unit: str | None) -> bool:
    """Whether anything speaks against a run, so that it needs a review."""
    if run.error or not run.measured or any(caveat.kind in CONFLICTS for caveat in run.caveats):
        return True
    found = run.finding(unit)
    if not isinstance(run.value, dict) or not isinstance(by_eye, dict):
        return _is_far(run.value, found.interval, by_eye, unit)
    numbers = [name for name, each in by_eye.items() if is_number(each) and is_number(run.value.get(name))]
    # What is bought whole follows from the rest, and jumps at the least difference.
    numbers = [name for name in numbers if isinstance(run.value[name], float)] or numbers
    intervals = found.intervals or {}
    return not numbers or any(_is_far(run.value[n], intervals.get(n), by_eye[n], unit_of_field(n)) for n in numbers)


def _is_far(value: Any, interval: list[float] | None, by_eye: Any, unit: str | None) -> bool:
    if not (is_number(value) and is_number(by_eye)) or (isinstance(value, int) and not interval):
        return value not in (by_eye, "too close to call")
    most = AGREEMENT if unit_of(unit) else 2 * AGREEMENT  # An area, and what is bought for it, errs twice as much.
    is_in_range = bool(interval and interval[0] <= by_eye <= interval[1])
    return not (is_in_range or math.isclose(value, by_eye, rel_tol=most))


def _widened(value: Any, ranges: Any, sigma: float, levers: Any) -> Any:
    if not ranges:
        return ranges
    if isinstance(value, dict):
        return {name: _widened(value[name], each, sigma, part_of(levers, name)) for name, each in ranges.items()}
    if isinstance(value, list):
        return [_widened(value[at], each, sigma, part_of(levers, at)) for at, each in enumerate(ranges)]
    return widened(value, ranges, sigma, levers) if isinstance(value, float) else ranges


def _weighed_figures(found: Finding, by_eye: dict[str, Any]) -> tuple[Finding, Basis]:
    """Only lengths that stand side by side. Moving one that others were worked out from would leave them at odds."""
    intervals = found.intervals or {}
    if not all(unit_of(unit_of_field(n)) and n in intervals and is_number(by_eye.get(n)) for n in found.value):
        return found, "measurement"
    if not all(isinstance(each, float) for each in found.value.values()):
        return found, "measurement"
    both = {name: weighed(value, intervals[name], by_eye[name]) for name, value in found.value.items()}
    values, ranges = ({name: pair[part] for name, pair in both.items()} for part in (0, 1))
    return replace(found, value=values, intervals=ranges), "both"


def _weighed(
    run: Run | None, by_eye: Value | None, trusted: Basis, unit: str | None, *, is_counted: bool, is_asked: bool
) -> tuple[Finding, Basis]:
    if not (run and run.measured) or trusted == "eye":
        value = run.value if run and by_eye is None else by_eye
        if value is None:
            raise UserError("program_error", "No program ran, and the model gave no estimate; ask again.")
        return Finding(value, unit, advice=Advice("ends") if isinstance(value, float) else None), "eye"
    found = run.finding(unit, is_asked=is_asked)
    if by_eye is None or trusted == "measurement":
        return found, "measurement"
    if isinstance(by_eye, dict):
        if is_counted or run.levers:
            return found, "both" if is_counted else "measurement"
        return _weighed_figures(found, by_eye)
    if isinstance(by_eye, float):
        if is_counted or not found.interval:
            return found, "both" if is_counted else "measurement"
        value, ends = weighed(found.value, found.interval, by_eye)
        if run.levers:  # The eye is about 11% out on the whole size, and so no surer of what is left of it.
            ends = [min(ends[0], found.interval[0]), max(ends[1], found.interval[1])]
        return replace(found, value=rounded(value), interval=ends), "both"
    if by_eye == found.value:
        return found, "both"
    if found.probability is None:
        return found, "measurement"
    if (chance := chance_of_measured(found.probability)) > 0.5:
        return replace(found, probability=chance), "both"
    return Finding(by_eye, unit, advice=found.advice), "eye"
