"""A result's numbers as the page shows them, rounded and converted exactly as in its summary."""

from typing import Any

from tvp_engine.answers import in_words

SIDES = ("height_m", "width_m", "depth_m")


def figures(result: dict[str, Any]) -> dict[str, dict[str, str]]:
    answer = result.get("answer")
    if isinstance(answer, int | float):
        return {"answer": _parts(answer, result.get("unit"), result.get("interval"))}
    if isinstance(answer, dict) and "trace" not in result and all(side in answer for side in SIDES):  # `measure`'s.
        return {side: _parts(answer[side], "m", answer["intervals"][side]) for side in SIDES}
    return {}


def _parts(value: float, unit: str | None, interval: list[float] | None) -> dict[str, str]:
    """Takes apart words such as "0.85 m (2 ft 10 in; 90% range 0.70 to 1.00 m)"."""
    words = in_words(value, unit, interval)
    converted, _, ends = words.partition(" (")[2].removesuffix(")").partition("90% range ")
    return {"number": words.split()[0], "converted": converted.rstrip("; "), "ends": ends}
