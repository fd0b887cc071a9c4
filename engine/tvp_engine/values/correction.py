"""What a person's tape measure says of an answer."""

import json
import re
from contextlib import suppress
from typing import Any
from unicodedata import normalize

from pydantic import BaseModel

from tvp_engine.values.figures import UNITS, is_number, unit_of_field
from tvp_engine.values.words import words_in
from tvp_gpu_tools.contract.units import LENGTH, NUMBER, UNIT_M, metres_in, number_in, unit_of

SIDES = {"wide": "width", "tall": "height", "high": "height", "deep": "depth", "long": "length"}
SPELLINGS = {"litres": "l", "liters": "l", "sqm": "m2", "sqft": "ft2", "deg": "degrees", "°": "degrees"}


class TrueFigure(BaseModel, frozen=True):
    """In the unit of the answer."""

    field: str | None
    """None if the answer is a single number."""
    unit: str | None
    true: float
    given: float
    interval: list[float] | None

    @property
    def held(self) -> bool:
        return bool(self.interval and self.interval[0] <= self.true <= self.interval[1])

    def part_of(self, answer: Any) -> float | None:
        value = answer.get(self.field) if isinstance(answer, dict) else answer
        return float(value) if isinstance(value, int | float) else None


def true_figures(correction: str, answer: Any, unit: str | None, ranges: Any) -> list[TrueFigure]:
    """From text such as "it's 6'8" really" or "width 120 cm, drop 2.1 m". What could mean two things is left out."""
    if is_number(answer):
        true = _figure_in(correction, unit)
        return [TrueFigure(field=None, unit=unit, true=true, given=answer, interval=ranges)] if true else []
    numbers = {name: each for name, each in answer.items() if is_number(each)} if isinstance(answer, dict) else {}
    found = {}
    for part in _parts(correction):
        if (name := _field_named(part, list(numbers))) and (true := _figure_in(part, unit := unit_of_field(name))):
            interval = (ranges or {}).get(name)
            found[name] = TrueFigure(field=name, unit=unit, true=true, given=numbers[name], interval=interval)
    return list(found.values())


def _parts(correction: str) -> list[str]:
    with suppress(ValueError, AttributeError, RecursionError):
        return [f"{name} {value}" for name, value in json.loads(correction).items()]
    return re.split(r"[;\n]|, | and ", correction)


def _field_named(text: str, fields: list[str]) -> str | None:
    """The one that the text names most fully: "width" is width_m before it is pole_width_m."""
    said = {SIDES.get(word, word) for word in words_in(text)}
    own = {name: set(words_in(name)) - UNITS.keys() for name in fields}
    scores = {name: (len(words & said), -len(words - said)) for name, words in own.items() if words & said}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    return fields[0] if len(fields) == 1 else best[0] if len(best) == 1 else None


def _figure_in(text: str, unit: str | None) -> float | None:
    """A length in any unit. Any other figure has to be in the answer's own unit, as a bare one is."""
    text = re.sub(r"\b[a-z]+_\w+", "", text.casefold()[:300]).strip(" .")
    with suppress(ValueError):
        if (symbol := unit_of(unit)) and (lengths := [each[0] for each in re.finditer(LENGTH, text)]):
            return metres_in(lengths[0]) / UNIT_M[symbol] if len(lengths) == 1 else None
        if found := re.fullmatch(rf"[^\d-]*?({NUMBER}) ?(\S*)", text):
            written, own = (normalize("NFKC", each) for each in (found[2], unit or ""))
            if not written or SPELLINGS.get(written, written) == SPELLINGS.get(own, own):
                return number_in(found[1])
    return None
