"""A measurement's values by name, and each in the words of either system of units."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from tvp_engine.values.figures import unit_of_field
from tvp_engine.values.measurement import Measurement
from tvp_gpu_tools.contract.units import INCH_M, UNIT_M, figure, unit_of

System = Literal["metric", "imperial"]
SYSTEMS: tuple[System, ...] = ("metric", "imperial")
MOST_VALUES = 24
FIELDS = {
    "measure": {"height_m": "Height", "width_m": "Width", "depth_m": "Depth"},
    "distance": {"gap_m": "Length"},
    "area": {"area_m2": "Area", "perimeter_m": "Perimeter"},
    "angle": {"angle_deg": "Angle"},
    "will_fit": {
        "verdict": "Verdict",
        "how": "How",
        "margin_m": "Margin",
        "needed_m": "Needed",
        "available_m": "Available",
    },
}
"""Of all that a base tool gives, those that a person is shown."""
POWERS = {"m": r"(.+)", "m²": r"(?:square |sq )(.+)|(.+?)\^?[2²]", "m³": r"(?:cubic |cu )(.+)|(.+?)\^?[3³]"}
"""How a unit of length, area and volume may be written, round a unit of length."""
SHOWN_IN: dict[tuple[str, System], list[tuple[float, str, float]]] = {
    ("m", "metric"): [(0.1, "m", 1), (0, "mm", 0.001)],
    ("m", "imperial"): [(240 * INCH_M, "ft", 12 * INCH_M), (0, "in", INCH_M)],
    ("m²", "metric"): [(0.1, "m²", 1), (0, "cm²", 1e-4)],
    ("m²", "imperial"): [((12 * INCH_M) ** 2, "sq ft", (12 * INCH_M) ** 2), (0, "sq in", INCH_M**2)],
    ("m³", "metric"): [(0.1, "m³", 1), (0, "litres", 0.001)],
    ("m³", "imperial"): [(0.01, "cu ft", (12 * INCH_M) ** 3), (0, "cu in", INCH_M**3)],
}
"""The least value that is shown in a unit, the unit, and its size."""
FEET_FROM_IN = 36


@dataclass(frozen=True)
class Words:
    text: str
    ends: str = ""


@dataclass(frozen=True)
class Value:
    key: str
    name: str
    value: float | str
    """Lengths are in metres."""
    unit: str | None = None
    interval: list[float] | None = None

    def in_unit(self, system: System) -> tuple[str | None, float]:
        """The unit that suits it, and that unit's size."""
        if isinstance(self.value, str):
            return None, 1
        choices = SHOWN_IN.get((self.unit or "", system), [])
        return next(((unit, size) for least, unit, size in choices if abs(self.value) >= least), (self.unit, 1))

    def words(self, system: System) -> Words:
        if isinstance(self.value, str):
            return Words(self.value)
        unit, size = self.in_unit(system)
        if isinstance(self.value, int):
            ends = "{:.0f} to {:.0f}".format(*self.interval) if self.interval else ""
            return Words(_with_unit(str(self.value), unit), ends)
        if unit == "in":
            return _in_inches(self.value, self.interval)
        shown = figure(self.value / size, None, [end / size for end in self.interval] if self.interval else None)
        return Words(_with_unit(shown.number, unit), shown.ends and _with_unit(shown.ends, unit))


def values_of(measurement: Measurement) -> list[Value]:
    result = measurement.result or {}
    if (answer := result.get("answer")) is None:
        return []
    if fields := FIELDS.get(measurement.call.tool):
        intervals = answer["intervals"]
        return [
            value_of(answer[key], _unit_in(key), intervals.get(key), key, fields[key])
            for key in fields
            if answer.get(key) is not None
        ]
    if not isinstance(answer, dict | list):
        unit = result.get("unit") or (measurement.asked.unit if measurement.asked else _unit_in(measurement.call.tool))
        return [value_of(answer, unit, result.get("interval"))]
    # A tool may give one quantity in two units, which are the same once converted.
    distinct: dict[tuple[str, str | None], Value] = {}
    for value in _nested(answer, result.get("intervals"), [], None):
        distinct.setdefault((value.name, value.unit), value)
    return list(distinct.values())[:MOST_VALUES]


def value_of(value: Any, unit: str | None, interval: Any = None, key: str = "answer", name: str = "Answer") -> Value:
    if isinstance(value, bool):
        return Value(key, name, "yes" if value else "no")
    if not isinstance(value, int | float):
        return Value(key, name, str(value))
    for power, (base, spelling) in enumerate(POWERS.items(), 1):
        found = re.fullmatch(spelling, (unit or "").casefold())
        if found and (symbol := unit_of(found[found.lastindex or 0])):
            size = UNIT_M[symbol] ** power
            return Value(key, name, value * size, base, [end * size for end in interval] if interval else None)
    return Value(key, name, value, "°" if unit in ("deg", "degrees") else unit or None, interval)


def stated_length(length_m: float, system: System) -> str:
    """One that was given, and so is not rounded as a measurement is."""
    unit, size = Value("", "", length_m, "m").in_unit(system)
    number = float(f"{length_m / size:.4g}")
    return _in_feet(number) if unit == "in" and number >= FEET_FROM_IN else f"{number:g} {unit}"


def _nested(answer: Any, intervals: Any, path: list[str], unit: str | None) -> Iterator[Value]:
    """`intervals` has the answer's shape."""
    if isinstance(answer, dict):
        ranges = intervals if isinstance(intervals, dict) else answer.get("intervals", {})
        for key, each in answer.items():
            if key not in ("intervals", "probabilities"):
                yield from _nested(each, ranges.get(key), [*path, key], _unit_in(key))
    elif isinstance(answer, list):
        for index, each in enumerate(answer):
            yield from _nested(each, intervals and intervals[index], [*path, str(index + 1)], unit)
    elif answer is not None:
        name = " ".join(part.rpartition("_")[0] if _unit_in(part) else part for part in path)
        yield value_of(answer, unit, intervals, ".".join(path), name.replace("_", " ").capitalize())


def _unit_in(key: str) -> str | None:
    return unit_of_field(key) if "_" in key else None


def _with_unit(number: str, unit: str | None) -> str:
    return f"{number}°" if unit == "°" else f"{number} {unit or ''}".strip()


def _in_inches(length_m: float, interval: list[float] | None) -> Words:
    """From the metric figure as it is shown, as in an answer's summary, so that the two agree."""
    metric = figure(length_m, None, interval)
    places = max(len(metric.number.partition(".")[2]) - 2, 1 if abs(length_m) < 10 * INCH_M else 0)
    inches, *ends = (round(float(each) / INCH_M, places) for each in (metric.number, *metric.ends.split()[::2]))
    if inches >= FEET_FROM_IN:
        return Words(_in_feet(inches), " to ".join(map(_in_feet, ends)))
    return Words(f"{inches:g} in", "{:g} to {:g} in".format(*ends) if ends else "")


def _in_feet(inches: float) -> str:
    feet, rest = divmod(round(inches, 1), 12)
    if feet <= 0:
        return f"{inches:g} in"
    return f"{feet:.0f} ft {round(rest, 1):g} in" if rest else f"{feet:.0f} ft"
