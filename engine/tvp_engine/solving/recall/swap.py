"""Putting a new question's things, length and unit into the program of a stored question with the same form."""

import ast
import math
from dataclasses import dataclass

from tvp_engine.questions.form import Question, understand
from tvp_engine.values.example import Example
from tvp_engine.values.words import plain
from tvp_gpu_tools.contract.units import UNIT_M, unit_of
from tvp_gpu_tools.scene.typical import typical


@dataclass(frozen=True)
class Swapped:
    program: str
    keys: tuple[str, ...]
    """Under which the program looks for each thing in `objects`."""


def swapped(example: Example, asked: Question) -> Swapped | None:
    """None if the example's program is tied to its own photo or numbers."""
    stored, tree = understand(example.question), ast.parse(example.program)
    labels = {
        key: str(each["label"]) for key, each in example.objects.items() if isinstance(each, dict) and "label" in each
    }
    if len(labels) < len(example.objects) or (keys := _keys(labels, stored)) is None:
        return None
    # A program answers a choice with a label or the question's word, and a key may be one of those too.
    names: dict[str, str] = {}
    for key, was, thing in zip(keys, stored.things, asked.things, strict=True):
        label = plain(labels[key])
        names |= {label: thing.name, was.name: thing.name}
        if set(plain(key).split()) <= {*label.split(), *was.name.split()}:
            names[plain(key)] = thing.name
    constants = [node for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    for node in constants:
        if isinstance(node.value, str):
            node.value = names.get(plain(node.value), node.value)
    if stored.stated and asked.stated and not _swap_length(constants, stored.stated, asked.stated):
        return None
    program = example.program if ast.dump(tree) == ast.dump(ast.parse(example.program)) else ast.unparse(tree)
    if wanted := asked.expected.unit:
        if (unit := unit_of(example.expected.unit)) is None:
            return None
        if unit != wanted:
            program += f"\nfinal_result = final_result / {UNIT_M[wanted] / UNIT_M[unit]:g}"
    return Swapped(program, tuple(names.get(plain(key), key) for key in keys))


def _keys(labels: dict[str, str], stored: Question) -> list[str] | None:
    """The one entry of `objects` that stands for each thing, if there are no others."""
    matches = [
        [key for key in labels if any(typical(plain(word)) is typical(thing.name) for word in (key, labels[key]))]
        for thing in stored.things
    ]
    return [key for (key,) in matches] if sorted(matches) == sorted([key] for key in labels) else None


def _swap_length(constants: list[ast.Constant], old: tuple[float, str], new: tuple[float, str]) -> bool:
    """The stated length has to be in the program exactly once, as it was written or in metres."""
    old_m, new_m = (number * UNIT_M[unit] for number, unit in (old, new))
    matches = [
        (node, unit_m)
        for node in constants
        for unit_m in {UNIT_M[old[1]], 1.0}
        if isinstance(node.value, int | float) and math.isclose(node.value * unit_m, old_m, rel_tol=1e-3)
    ]
    if len(matches) != 1:
        return False
    node, unit_m = matches[0]
    node.value = round(new_m / unit_m, 6)
    return True
