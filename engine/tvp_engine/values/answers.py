"""Typed answers: checking a value against what the question asks for, and putting it into words."""

import math
from typing import Any, Literal

from pydantic import BaseModel, JsonValue

from tvp_engine.values.words import plain
from tvp_gpu_tools.contract import units

Value = int | float | str | dict[str, JsonValue]
AnswerType = Literal["number", "count", "yes_no", "choice", "text", "figures"]
AS_GOOD = 0.1
"""Two measurements that differ by less than this share are as good as one another."""


class Expected(BaseModel, frozen=True):
    answer_type: AnswerType
    unit: str | None = None
    options: list[str] | None = None

    def cast(self, value: Any) -> Value:
        """The value in its standard form. Raises `ValueError`, saying what is wanted, if it is of another kind."""
        if self.answer_type in ("number", "count"):
            return self._number(value)
        if self.answer_type == "figures":
            if not (isinstance(value, dict) and value):
                raise ValueError(
                    f'the answer must be a dict of named figures, such as {{"width_m": 1.2}}, not {value!r}'
                )
            return value
        if isinstance(value, bool):
            value = "yes" if value else "no"
        if options := {"yes_no": ["yes", "no"], "choice": self.options}.get(self.answer_type):
            for spelling in (str, plain):
                if matches := [option for option in options if spelling(option) == spelling(str(value))]:
                    return matches[0]
            raise ValueError(f"the answer must be one of {options}, not {value!r}")
        if not isinstance(value, int | float | str) or value == "":
            raise ValueError(f"the answer must be a string, not {value!r}")
        return str(value)

    def _number(self, value: Any) -> Value:
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise ValueError(
                f"the answer must be a bare number{f' in {self.unit}' if self.unit else ''}, not {value!r}"
            )
        if self.answer_type == "count" and (number < 0 or not number.is_integer()):
            raise ValueError(f"the answer must be a whole number, not {value!r}")
        return int(number) if self.answer_type == "count" else number


def in_words(
    value: Any, unit: str | None = None, interval: list[float] | None = None, probability: float | None = None
) -> str:
    """Such as "1.25 (90% range 1.05 to 1.40)" or "yes (93% likely)"."""
    if isinstance(value, float):
        return units.in_words(value, unit, interval)
    text = " ".join(filter(None, [str(rounded(value))[:300], None if isinstance(value, str) else unit]))
    if interval:
        return f"{text} (90% range {interval[0]:.0f} to {interval[1]:.0f})"
    return text if probability is None else f"{text} ({probability:.0%} likely)"


def rounded(value: Any) -> Any:
    """JSON-like data with its floats cut to the digits that mean something."""
    if isinstance(value, float):
        return float(f"{value:.{4 if abs(value) > 0.1 else 3}g}") if abs(value) < 1000 else round(value, 1)
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    return [rounded(each) for each in value] if isinstance(value, list | tuple) else value


def same(a: object, b: object, tolerance: float = 0.01) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=tolerance, abs_tol=1e-9)
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key], tolerance) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(same(*pair, tolerance) for pair in zip(a, b, strict=True))
    return a == b
