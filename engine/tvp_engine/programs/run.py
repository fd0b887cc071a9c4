"""A program as it ran, and what its draws say of its value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tvp_engine.values.findings import Finding
from tvp_engine.values.tool_call import ToolCall
from tvp_gpu_tools.contract.advice import Advice
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import Reading, interval
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.tools.narrowing import cheapest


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

    def finding(self, unit: str | None = None, *, is_asked: bool = False) -> Finding:
        return Finding(
            self.value,
            unit,
            interval=self._interval(),
            intervals=self._intervals(),
            probability=self._probability(),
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

    def _interval(self) -> list[float] | None:
        varies = _are_numbers([self.value, *self.draws]) and len(set(self.draws)) > 1
        return (
            interval([self.value, *self.draws])
            if varies and (isinstance(self.value, float) or self.has_probability)
            else None
        )

    def _intervals(self) -> dict[str, list[float]] | list[list[float]] | None:
        """For the numbers in a dict or a list."""
        kind = type(self.value)
        if kind not in (dict, list) or not self.draws:
            return None
        if not all(type(each) is kind and len(each) == len(self.value) for each in self.draws):
            return None
        keyed: list[Any] = [each if kind is dict else dict(enumerate(each)) for each in (self.value, *self.draws)]
        columns = {key: [each.get(key) for each in keyed] for key in keyed[0]}
        found = {
            key: interval(rows) for key, rows in columns.items() if {*map(type, rows)} == {float} and len({*rows}) > 1
        }
        if kind is dict:
            return found or None
        return list(found.values()) if found and len(found) == len(self.value) else None

    def _probability(self) -> float | None:
        if not (self.draws and self.has_probability) or isinstance(self.value, float | dict | list):
            return None
        # Text that holds measurements differs on nearly every draw, and is none the less likely for it.
        if len(set(map(str, self.draws))) > len(self.draws) / 2:
            return None
        # Counting one draw each way keeps some dozens of draws from claiming certainty.
        return (self.draws.count(self.value) + 1) / (len(self.draws) + 2)


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(type(each) in (int, float) for each in values)


def _first_number(value: object, or_else: float) -> float:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return next((part for part in parts if isinstance(part, float)), or_else)
