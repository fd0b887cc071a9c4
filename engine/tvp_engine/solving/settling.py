"""From a program's value and the estimate by eye to the answer. The model never averages the two itself."""

from dataclasses import replace

from tvp_engine.programs.run import Run
from tvp_engine.values.answers import Value, rounded
from tvp_engine.values.findings import Finding
from tvp_engine.values.results import Basis
from tvp_engine.values.weighing import chance_of_measured, weighed
from tvp_gpu_tools.contract.advice import Advice
from tvp_gpu_tools.contract.errors import UserError


def settle(
    run: Run | None, by_eye: Value | None, trusted: Basis, unit: str | None, *, is_counted: bool, is_asked: bool
) -> tuple[Finding, Basis]:
    """`trusted` is what the reviewer would rest on. `is_counted` says that the run holds the eye's estimate already."""
    if not (run and run.measured) or trusted == "eye":
        value = run.value if run and by_eye is None else by_eye
        if value is None:
            raise UserError("program_error", "No program ran, and the model gave no estimate; ask again.")
        return Finding(value, unit, advice=Advice("ends") if isinstance(value, float) else None), "eye"
    found = run.finding(unit, is_asked=is_asked)
    if by_eye is None or trusted == "measurement":
        return found, "measurement"
    if isinstance(by_eye, float):
        if is_counted or not found.interval:
            return found, "both" if is_counted else "measurement"
        value, ends = weighed(found.value, found.interval, by_eye)
        return replace(found, value=rounded(value), interval=ends), "both"
    if by_eye == found.value:
        return found, "both"
    if found.probability is None:
        return found, "measurement"
    if (chance := chance_of_measured(found.probability)) > 0.5:
        return replace(found, probability=chance), "both"
    return Finding(by_eye, unit, advice=found.advice), "eye"
