"""A program as it ran, and what its draws say of its value."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tvp_engine.programs.variations import STRETCH
from tvp_engine.values.figures import fields_in, is_number
from tvp_engine.values.findings import Finding
from tvp_engine.values.tool_call import ToolCall
from tvp_engine.values.weighing import less_sure
from tvp_gpu_tools.contract.advice import Advice
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import Reading, interval
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.tools.narrowing import cheapest

SURE = 0.95
"""Among several figures, a word that is surer than this and the same on every draw is given no probability."""


@dataclass(frozen=True)
class Run:
    program: str
    code: str
    """The program with the learned tools that it called."""
    look: Look
    value: Any
    error: UserError | None
    printed: str
    trace: list[ToolCall]
    measured: bool = False
    """Whether the value comes from the photo. Calling a tool and ignoring its result is not enough."""
    readings: tuple[Reading, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    """Those of the measurements that the value rests on."""
    fits: tuple[Reading, ...] = ()
    """The results of `will_fit` whose verdicts it rests on."""
    has_probability: bool = False
    """False if it also rests on something that is doubtful and yet the same on every draw."""
    draws: tuple[Any, ...] = ()
    """The value on each draw, or none."""
    resized: Mapping[float, Any] = field(default_factory=dict)
    """The value with all measured sizes multiplied by each of some factors, nearest to one first."""

    @property
    def levers(self) -> Any:
        """In the value's shape, the size that each number was taken from or added to, as a gap is for its spare room.

        A number that is in proportion to the measurements has none.
        """
        if not self.resized:
            return None
        return _for_each_part([self.value, self.resized[1 / STRETCH], self.resized[STRETCH]], _lever)

    def probabilities_with(self, ends_sigma: float) -> Any:
        """In the value's shape, how likely each word or boolean is if the sizes have this much more doubt."""
        if not (self.resized and self.has_probability):
            return None
        count = 1 + len(self.draws)

        def likely(rows: list[Any]) -> float | None:
            if not isinstance(rows[0], str | bool) or (probability := self._probability(rows[:count])) is None:
                return None
            kept = 0.0
            for factor, resized in zip(self.resized, rows[count:], strict=True):
                if resized != rows[0]:
                    probability = less_sure(probability, (kept + abs(math.log(factor))) / 2, ends_sigma)
                    break
                kept = math.log(factor) if factor > 1 else kept
            is_in_doubt = probability < SURE or self._doubt(rows[:count])
            return probability if is_in_doubt or not isinstance(self.value, dict) else None

        return _for_each_part([self.value, *self.draws, *self.resized.values()], likely)

    def finding(self, unit: str | None = None, *, is_asked: bool = False) -> Finding:
        rows, has_parts = [self.value, *self.draws], isinstance(self.value, dict | list)
        return Finding(
            self.value,
            unit,
            interval=self._interval(rows),
            intervals=_for_each_part(rows, self._interval) if has_parts else None,
            probability=None if has_parts else self._probability(rows),
            probabilities=_for_each_part(rows, self._doubt) if has_parts else None,
            caveats=self.caveats,
            fits=self.fits,
            advice=self._advice(is_asked),
        )

    def _advice(self, is_asked: bool) -> Advice | None:
        """None for what cannot be narrowed: an exact value, or a choice that is sure."""
        if self.fits:
            values = self.fits[-1].uncertain["margin_m"][1:].tolist()
        elif all(draw == self.value for draw in self.draws):
            return None
        else:
            values = [_first_number(draw, or_else=float(draw == self.value)) for draw in self.draws]
        return cheapest(self.look, values, self.caveats, is_asked=is_asked)

    def _interval(self, rows: list[Any]) -> list[float] | None:
        """`rows` are a value and its draws."""
        varies = all(map(is_number, rows)) and len(set(rows[1:])) > 1
        return interval(rows) if varies and (isinstance(rows[0], float) or self.has_probability) else None

    def _probability(self, rows: list[Any]) -> float | None:
        value, *draws = rows
        if not (draws and self.has_probability) or isinstance(value, float):
            return None
        # Text that holds measurements differs on nearly every draw, and is none the less likely for it.
        if len(set(map(str, draws))) > len(draws) / 2:
            return None
        # Counting one draw each way keeps some dozens of draws from claiming certainty.
        return (draws.count(value) + 1) / (len(draws) + 2)

    def _doubt(self, rows: list[Any]) -> float | None:
        """The probability of a word or a boolean that might have been another."""
        return self._probability(rows) if isinstance(rows[0], str | bool) and rows.count(rows[0]) < len(rows) else None


def _for_each_part(rows: list[Any], find: Callable[[list[Any]], Any]) -> Any:
    """What `find` says of each plain part of a value and its draws, in the value's shape. None if it says nothing."""
    value = rows[0]
    if not isinstance(value, dict | list):
        return find(rows)
    if any(type(each) is not type(value) for each in rows):
        return None
    if isinstance(value, dict):
        parts = {key: _for_each_part([each.get(key) for each in rows], find) for key in value}
        return {key: found for key, found in parts.items() if found} or None
    if any(len(each) != len(value) for each in rows):
        return None
    items = [_for_each_part(list(column), find) for column in zip(*rows, strict=True)]
    return items if any(items) else None


def _lever(rows: list[Any]) -> float | None:
    value, smaller, larger = rows
    if not all(isinstance(each, float) for each in rows) or math.isclose(smaller * larger, value**2, rel_tol=1e-4):
        return None
    return float(abs(larger - smaller) / (STRETCH - 1 / STRETCH))


def _first_number(value: object, or_else: float) -> float:
    return next((part for _, part in fields_in(value) if isinstance(part, float)), or_else)
