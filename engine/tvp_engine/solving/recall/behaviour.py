"""What a program computes, told by its values on made-up measurements. A rewrite through a tool has the same."""

import random
from itertools import permutations

from pydantic import JsonValue

from tvp_engine.programs.runner import Runner
from tvp_engine.questions.form import Question
from tvp_engine.solving.recall.swap import Swapped
from tvp_engine.store.tools import Tools
from tvp_engine.values.answers import Value, same
from tvp_engine.values.example import Example
from tvp_engine.values.tool_call import ToolCall

Behaviour = tuple[Value, ...]

TRIALS = 16
"""Enough that two different comparisons do not agree on all by chance."""
ROUNDING = 0.03
SIZES = ("height_m", "width_m", "depth_m", "bottom_m", "top_m", "camera_distance_m")
GAPS = ("distance_m", "gap_m", "horizontal_gap_m", "vertical_gap_m")


def behaviour(runner: Runner, tools: Tools, example: Example, swap: Swapped, asked: Question) -> Behaviour | None:
    """None if the program needs more than the things' sizes and distances."""
    things: dict[str, dict[str, JsonValue]] = {
        key: {"label": each.name, "bbox": [0, 0, 1, 1]} for key, each in zip(swap.keys, asked.things, strict=True)
    }
    library, values = tools.usable(), []
    for seed in range(TRIALS):
        chance, trace = random.Random(seed), list[ToolCall]()
        for thing in things.values():
            size = {name: chance.uniform(1, 3) for name in SIZES}
            size["length_m"] = max(size["width_m"], size["depth_m"])
            trace.append(ToolCall(tool="measure", arguments=thing, result=thing | size))
        gaps = {name: chance.uniform(1, 3) for name in GAPS}
        for a, b in permutations(things.values(), 2):
            trace.append(ToolCall(tool="distance", arguments={"a": a, "b": b}, result=gaps))
        trial = {"program": swap.program, "objects": things, "expected": asked.expected, "trace": trace}
        outcome, _ = runner.replay(example.model_copy(update=trial), None, library)
        if outcome.error:
            return None
        values.append(outcome.value)
    return tuple(values)


def alike(a: Behaviour, b: Behaviour) -> bool:
    return all(same(one, other, ROUNDING) for one, other in zip(a, b, strict=True))
