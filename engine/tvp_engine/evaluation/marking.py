"""One scored answer in words: its verdict, the truth beside it, and why it is not right."""

import math
from dataclasses import dataclass

import numpy as np

from tvp_engine.evaluation.figures import Scored
from tvp_engine.evaluation.truth import Truth

DECLINED = ("needs_model", "ambiguous")
CAUSES = {
    "ambiguous": "Several things fit the question",
    "bad_hint": "What was said of the photo does not fit it",
    "bad_image": "The photo could not be used",
    "bad_input": "The question or its photo was refused",
    "bad_reply": "The model's reply could not be read",
    "cancelled": "It was cancelled",
    "expired": "The model's reply did not come in time",
    "internal": "tvp-mcp failed",
    "library_error": "A file could not be read or written",
    "limit": "A limit was reached",
    "needs_model": "It needs a model",
    "not_found": "The photo, or a thing in it, was not found",
    "program_error": "No program ran to its end",
    "provider_error": "The model's provider failed",
    "worker_error": "The networks failed",
}
DIGITS, LONGEST = 4, 300


@dataclass(frozen=True)
class Marking:
    verdict: str
    truth: str
    remark: str
    """The answer and how far out it is, or why there is none."""


def cause(code: str) -> str:
    return CAUSES.get(code, "No answer was given")


def mark(scored: Scored) -> Marking:
    truth, result = scored.truth, scored.line.result
    if scored.failure:
        verdict = "Declined" if scored.failure in DECLINED else "Failed" if "code" in result else "Unanswered"
        return Marking(verdict, _truth_in_words(truth), result.get("summary") or f"{cause(scored.failure)}.")
    remark = f"Answer: {_answer_in_words(truth, result['answer'], result.get('unit'))}."
    return Marking("Right" if scored.strict else "Wrong", _truth_in_words(truth), remark)


def _truth_in_words(truth: Truth) -> str:
    if not isinstance(truth.value, str):
        return _quantity(truth.value, truth.unit)
    if not truth.options:
        return truth.value
    option = truth.options.get(truth.value, truth.value)
    return f"({truth.value.upper()})" + ("" if option == truth.value else f" {option}")


def _answer_in_words(truth: Truth, answer: object, unit: str | None) -> str:
    """In the truth's unit, so that the two can be compared."""
    if isinstance(answer, bool):
        answer = "yes" if answer else "no"
    text = _quantity(answer, unit) if isinstance(answer, float) else str(answer)[:LONGEST].rstrip(".")
    if isinstance(truth.value, str):
        return text
    if math.isnan(number := truth.number(answer, unit)):
        return f"{text}, which is not a number"
    text = _quantity(number, truth.unit or unit)
    excess = (number - truth.value) / abs(truth.value) if truth.value else 0.0
    if truth.kind == "count" or abs(excess) < 0.0005:
        return text
    return f"{text}, which is {abs(excess):.1%} too {'high' if excess > 0 else 'low'}"


def _quantity(number: float, unit: str | None) -> str:
    digits = max(DIGITS, len(f"{abs(number):.0f}"))
    return f"{np.format_float_positional(number, digits, fractional=False, trim='-')} {unit or ''}".strip()
