"""A data set's true answers, and the scores of a prediction against one."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tvp_engine.batches.datasets import Entry
from tvp_engine.values.words import plain
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.units import LENGTH, NUMBER, UNIT, UNIT_M, length_in, number_in, unit_of

Kind = Literal["yes_no", "choice", "count", "float", "rough_length"]
THRESHOLDS = [step / 20 for step in range(1, 11)]
STRICT = 0.1
YES_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
DECLARED: dict[str, Kind] = {"int": "count", "count": "count", "float": "float", "number": "float"}


@dataclass(frozen=True)
class Truth:
    kind: Kind
    value: Any
    unit: str | None = None
    options: dict[str, str] | None = None
    """A lettered question's texts, by letter."""

    def scores(self, prediction: Any, unit: str | None = None) -> tuple[float, float]:
        """Strict and MRA, from 0 to 1. They differ only for a float."""
        if self.kind in ("yes_no", "choice"):
            right = prediction is not None and self._words(prediction) == self.value
        elif self.kind == "count":
            right = self.number(prediction, unit) == self.value
        elif self.kind == "rough_length":
            right = self.value / 2 <= self.number(prediction, unit) <= self.value * 2
        else:
            miss = abs(self.number(prediction, unit) - self.value)
            error = miss / abs(self.value) if self.value else math.inf * miss if miss else 0.0
            return float(error < STRICT), sum(error < most for most in THRESHOLDS) / len(THRESHOLDS)
        return float(right), float(right)

    def number(self, prediction: Any, unit: str | None) -> float:
        """In the true answer's unit, or NaN."""
        try:
            number, written = _quantity(prediction, decimal_comma=False)
        except ValueError:
            return math.nan
        unit = written or unit_of(unit)
        return number * UNIT_M[unit] / UNIT_M[self.unit] if unit and self.unit else number

    def _words(self, prediction: Any) -> str:
        text = plain(f"{prediction:g}" if isinstance(prediction, float) else str(prediction))
        if self.options:
            lettered = re.fullmatch(r"\(?([a-z])(?:[).:](?: .*)?)?", str(prediction).strip().casefold())
            by_text = {option: letter for letter, option in self.options.items()}
            return lettered[1] if lettered else by_text.get(text, text)
        return YES_NO.get(text, text) if self.kind == "yes_no" else text


def truths(entries: Sequence[Entry]) -> dict[str, Truth]:
    # One answer such as 1,5 shows that the file's commas are decimal.
    decimal_comma = any(re.match(r"-?(0,\d|\d+,(\d\d?|\d{4,})(?![\d,.]))", str(e.row.get("answer"))) for e in entries)
    found = {}
    for entry in entries:
        try:
            found[entry.asked.id] = _truth(entry, decimal_comma)
        except ValueError as error:
            raise UserError("bad_input", f"{entry.where} has no usable answer: {error}.") from None
    return found


def _truth(entry: Entry, decimal_comma: bool) -> Truth:
    answer, question = entry.row.get("answer"), entry.asked.question
    text, declared = str(answer).strip(), str(entry.row.get("answer_type") or "").casefold()
    if answer is None or not text:
        raise ValueError("it is empty; fill it in, or remove the row")
    options = {letter.casefold(): plain(option) for letter, option in re.findall(r"\(([A-Za-z])\) ([^\n(]+)", question)}
    if (letter := text.strip("()").casefold()) in options or entry.row.get("question_type") == "multi-choice":
        return Truth("choice", letter, options=options or {letter: letter})
    if plain(text) in YES_NO:
        return Truth("yes_no", YES_NO[plain(text)])
    is_numeric = not isinstance(answer, str) or re.fullmatch(
        rf"[-+]?(?:{NUMBER}(?:e[-+]?\d+)?|{LENGTH})\.?", text.casefold()
    )
    if declared not in DECLARED and (declared or not is_numeric):
        if not declared and re.match(r"[~≈\N{MINUS SIGN}]?\s?\d", text):
            raise ValueError(f"'{text[:40]}' starts like a number; write only a number or a length, or add answer_type")
        return Truth("choice", plain(text))
    number, unit = _quantity(answer, decimal_comma)
    if entry.row.get("question_type") == "open-ended" and unit:
        return Truth("rough_length", number, unit)
    counts = re.search(rf"(how many|number of) (?!{UNIT}|times)", question.casefold()) and number.is_integer()
    return Truth(DECLARED.get(declared) or ("count" if counts and not unit else "float"), number, unit)


def _quantity(value: Any, decimal_comma: bool) -> tuple[float, str | None]:
    if type(value) in (int, float) and math.isfinite(value):
        return float(value), None
    if re.fullmatch(LENGTH, text := str(value).strip().casefold().rstrip(".")):
        return length_in(text, decimal_comma=decimal_comma)
    return number_in(text, decimal_comma=decimal_comma), None
