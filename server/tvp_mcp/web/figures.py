"""A result's numbers as the page shows them, rounded and converted exactly as in its summary."""

from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.units import Figure, figure

SIDES = ("height_m", "width_m", "depth_m")


def figures(result: Result) -> dict[str, Figure]:
    answer = result.get("answer")
    if isinstance(answer, int | float):
        return {"answer": _parts(answer, result.get("unit"), result.get("interval"))}
    if isinstance(answer, dict) and "trace" not in result and all(side in answer for side in SIDES):  # `measure`'s.
        return {side: _parts(answer[side], "m", answer["intervals"][side]) for side in SIDES}
    return {}


def _parts(value: float, unit: str | None, interval: list[float] | None) -> Figure:
    if isinstance(value, int):
        return Figure(str(value), "", "{:.0f} to {:.0f}".format(*interval) if interval else "")
    return figure(value, unit, interval)
