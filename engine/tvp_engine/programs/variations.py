"""Other results that the tools might have given. Running a program on them shows what its answer rests on."""

import math
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from pydantic import JsonValue

from tvp_gpu_tools.contract.reading import Reading

Variation = Callable[[Reading], dict[str, JsonValue]]
Choice = Callable[[Reading, str], bool]
"""Picks some values, by their reading and name."""

DESCRIPTIVE = ("label", "bbox")
"""These repeat the call, and are not measured."""
LOG_UPSETS = (2, 7)
"""Factors from 7 to 1,000, which turn any comparison round."""
STRETCH = 1.2
STRETCHES = (1.01, 1.02, 1.035, 1.05, 1.075, 1.1, 1.15, STRETCH, 1.3)
"""Enough to tell how far the sizes must be out for a yes to become a no."""
SIZE_UNITS = ("_m", "_m2", "_m3")


def drawn(draw: int) -> Variation:
    return lambda reading: reading.result(draw)


def stretched(factor: float) -> Variation:
    """Every measured size larger by one factor. It tells a size in an answer from what is left over of one.

    A size that is the same on every draw was given, and stays as it is.
    """

    def vary(reading: Reading) -> dict[str, JsonValue]:
        sizes = {name: rows[0] for name, rows in reading.uncertain.items() if name.endswith(SIZE_UNITS)}
        gains = {name: size * (factor - 1) * np.ptp(reading.uncertain[name], 0).any() for name, size in sizes.items()}
        if "margin_m" in gains:
            gains["margin_m"] = gains["available_m"] - gains["needed_m"]
        return reading.result() | {name: (size + gains[name]).tolist() for name, size in sizes.items()}

    return vary


def upsets(is_chosen: Choice) -> Iterator[Variation]:
    """The chosen values made wildly wrong, each by its own factor. An answer that survives all does not use them."""
    for seed in range(2):
        for power, sign in ((1, 1), (-1, 1), (1, -1)):
            yield _upsetting(is_chosen, seed, power, sign)


def without_judgements(reading: Reading) -> dict[str, JsonValue]:
    """Only what varies from draw to draw. A verdict or a range is the same on all, and so would look certain."""
    return {name: value for name, value in reading.result().items() if name in (*reading.uncertain, *DESCRIPTIVE)}


def other_judgements() -> Iterator[Variation]:
    """The same fields filled with other values, for a tool that hands on a verdict which the answer does not use."""

    def judging(word: str, number: float) -> Variation:
        return lambda reading: _replaced(reading.result(), word, number) | without_judgements(reading)

    yield from (judging(*each) for each in (("fits", 1e3), ("does not fit", -1e3), ("too close to call", 0.5)))


def _replaced(value: Any, word: str, number: float) -> Any:
    if isinstance(value, dict):
        return {name: _replaced(each, word, number) for name, each in value.items()}
    if isinstance(value, list):
        return [_replaced(each, word, number) for each in value or [word]]
    return not value if isinstance(value, bool) else word if isinstance(value, str) else number


def _upsetting(is_chosen: Choice, seed: int, power: int, sign: int) -> Variation:
    def vary(reading: Reading) -> dict[str, JsonValue]:
        result = reading.result()
        intervals = result["intervals"] = dict(result["intervals"])
        for name in (*reading.uncertain, *reading.certain):
            if name in DESCRIPTIVE or not is_chosen(reading, name):
                continue
            chance = random.Random(f"{seed} {name} {result[name]}")
            factor = sign * math.exp(power * chance.choice((-1, 1)) * chance.uniform(*LOG_UPSETS))
            if name in reading.certain:
                del result[name]
            else:
                result[name] = _upset(result[name], factor)
            if name in intervals:
                intervals[name] = _upset(intervals[name], factor)
        return result

    return vary


def _upset(value: Any, factor: float) -> JsonValue:
    if isinstance(value, list):
        return [_upset(each, factor) for each in value]
    if isinstance(value, bool):
        return factor > 1
    return float(abs(value) + 0.1) * factor
