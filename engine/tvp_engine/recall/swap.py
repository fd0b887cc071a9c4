"""Swapping a new question's things, amounts and sides into the program of a stored question with the same form."""

import ast
import re
from dataclasses import dataclass, field
from typing import Any

from tvp_engine.answers import Expected, plain
from tvp_engine.learned.definition import called_names
from tvp_engine.recall.form import Form, Mention, form_of
from tvp_engine.store.examples import Example
from tvp_engine.wording import FILLER, SHAPING
from tvp_gpu_tools.units import UNIT_M, unit_of

# A long thing goes through a door end first, which no comparison of two widths knows.
PLAIN_WORDS = (
    (SHAPING - {"through"})
    | FILLER
    | {"object", "objects", "structure", "yes", "too", "call", "centres", "floor", "take", "up"}
)
# These pick one object of several, which the stored example did with a box that cannot be carried over.
PICKING = re.compile(r"left|right|above|below|under|over|behind|front|beside|near|top|other|facing|inside|\w{3,}est")
CONSTANTS = (0, 1, 2, 3, 12, 100, 1000, 0.3048, 0.0254, 2.54, 3.28084, 39.3701)


@dataclass(frozen=True)
class Recalled:
    program: str
    objects: dict[str, Any]
    expected: Expected
    mentions: dict[str, Mention] = field(default_factory=dict)
    """The objects that have yet to be found in the photo."""


def recall(example: Example, question: str, photo_digest: str) -> Recalled | None:
    if any(call["tool"] == "vqa" for call in example.trace):
        return None
    if example.question.casefold().split() == question.casefold().split() and example.photo.digest == photo_digest:
        return Recalled(example.program, example.objects, example.expected)
    old, new, tree = example.form, form_of(question), ast.parse(example.program)
    if not (old and new and old.text == new.text and _is_plain(old)) or "loc" in called_names(tree):
        return None
    if not (keys := _keys(example.objects, old.things)) or len(new.things) != len(keys):
        return None
    if (amounts := _amounts(old, new, example.expected)) is None:
        return None
    swaps, unit, last_line = amounts
    if not (_swap_numbers(tree, swaps) and _swap_sides(tree, old.sides, new.sides)):
        return None

    # A program names an object by its key, and answers a choice with its label. One string may be both.
    words = {
        plain(word): thing.name
        for key, was, thing in zip(keys, old.things, new.things, strict=True)
        for word in (was.name, example.objects[key]["label"])
    }
    for key, was, thing in zip(keys, old.things, new.things, strict=True):
        if set(plain(key).split()) < set(was.name.split()):
            words.setdefault(plain(key), thing.name)
    mentions = {words.get(plain(key), key): thing for key, thing in zip(keys, new.things, strict=True)}
    options = example.expected.options or []
    if any(plain(each) not in words and not set(each.split()) <= PLAIN_WORDS for each in options):
        return None
    if len({thing.name for thing in new.things}) < len(keys) or len(mentions) < len(keys):
        return None
    for node in _constants(tree, str):
        if plain(node.value) in words:
            node.value = words[plain(node.value)]
        elif example.expected.answer_type == "text" and any(word in node.value.casefold() for word in words):
            return None
    options = [words.get(plain(each), each) for each in options]
    if new.options and set(new.options) != set(options):
        named = {each: [given for given in new.options if f" {each}".endswith(f" {given}")] for each in options}
        if sorted(named.values()) != sorted([each] for each in new.options):
            return None
        options, last_line = (
            new.options,
            f"final_result = { ({old: new for old, (new,) in named.items()}) }[final_result]",
        )
    program = example.program if ast.dump(tree) == ast.dump(ast.parse(example.program)) else ast.unparse(tree)
    return Recalled(
        f"{program}\n{last_line}".strip(),
        {key: {"label": thing.name} for key, thing in mentions.items()},
        Expected(answer_type=example.expected.answer_type, unit=unit, options=options or None),
        mentions,
    )


def _is_plain(form: Form) -> bool:
    return all(word[0].isupper() or (word in PLAIN_WORDS and not PICKING.fullmatch(word)) for word in form.text.split())


def _keys(objects: dict[str, Any], things: list[Mention]) -> list[str] | None:
    """The one entry that stands for each thing, if there are no others."""
    if not all(isinstance(each, dict) and "label" in each and not each.get("known_m") for each in objects.values()):
        return None
    labels = {key: plain(entry["label"]) for key, entry in objects.items()}
    keys = [
        [key for key, label in labels.items() if label == thing.name]
        or [
            key
            for key, label in labels.items()
            if f" {thing.name}".endswith(f" {label}") or label.endswith(f" {thing.name}")
        ]
        for thing in things
    ]
    return [key for (key,) in keys] if sorted(keys) == sorted([key] for key in objects) else None


def _amounts(old: Form, new: Form, expected: Expected) -> tuple[list[tuple[float, float]], str | None, str] | None:
    """Each number with its new value, the answer's unit, and a line that converts to it.

    Units may differ only if the stored program works in metres throughout.
    """
    was, now = ([unit for _, unit in form.amounts] for form in (old, new))
    pairs = list(zip(old.amounts, new.amounts, strict=True))
    if (was, old.unit) == (now, new.unit):
        return [(a, b) for (a, _), (b, _) in pairs], expected.unit, ""
    unit = expected.unit if expected.answer_type == "number" else None
    is_length = unit_of(unit) == "m"
    if not set(was) <= {"m", None} or old.unit not in ("m", None) or (not is_length and (new.unit or unit)):
        return None
    swaps = [(a, round(b * UNIT_M[written], 6) if written else b) for (a, _), (b, written) in pairs]
    unit = new.unit or next(filter(None, now), "m")
    if not is_length or unit == "m":
        return swaps, expected.unit, ""
    return swaps, unit, f"final_result = final_result / {UNIT_M[unit]:g}"


def _constants(tree: ast.AST, *kinds: type) -> list[Any]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and type(node.value) in kinds]


def _swap_sides(tree: ast.AST, old: list[str], new: list[str]) -> bool:
    """A side that changes has to be in the program as often as in the question."""
    swaps = dict(zip(old, new, strict=True))
    named = {side: [node for node in _constants(tree, str) if node.value in (side, f"{side}_m")] for side in swaps}
    if [swaps[side] for side in old] != new:
        return False
    for side, nodes in named.items():
        if swaps[side] != side and len(nodes) != old.count(side):
            return False
        for node in nodes:
            node.value = node.value.replace(side, swaps[side])
    return True


def _swap_numbers(tree: ast.AST, swaps: list[tuple[float, float]]) -> bool:
    """Each of the question's numbers has to be in the program exactly once, as a plain value, and no guess may be."""
    numbers = _constants(tree, int, float)
    # An index, an exponent, a halving or a rounding may equal the question's number by chance.
    incidental: list[ast.AST] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Subscript):
            incidental += ast.walk(node.slice)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow | ast.Div):
            incidental.append(node.right)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "round":
            incidental += node.args[1:]
    chosen = []
    for old, new in swaps:
        matches = [node for node in numbers if node.value == old]
        if old != new and (len(matches) != 1 or matches[0] in incidental):
            return False
        chosen += [(node, int(new) if new.is_integer() else new) for node in matches]
    if len(dict(swaps)) < len(swaps) or any(
        node.value not in CONSTANTS and node not in dict(chosen) for node in numbers
    ):
        return False
    for node, value in chosen:
        node.value = value
    return True
