"""Answering with a stored program and no model, when a question differs from a stored one only in objects and numbers.

Whatever might change the meaning has to match word for word. Anything doubtful declines.
"""

import ast
import re
from dataclasses import dataclass
from typing import Any

from tvp_engine.answers import Expected
from tvp_engine.store.examples import Example
from tvp_engine.wording import FILLER, SHAPING
from tvp_gpu_tools.typical import is_common_name

TOKEN = re.compile(r"3d\b|\d+(?:[.,]\d+)*|[^\W\d_]+|[^\w\s?.,:{}]")
NUMBER = r"\d+(?:\.\d+)?"
PLAIN_WORDS = SHAPING | FILLER | {"object", "objects", "options", "structure", "answer", "decimal", "between", "yes"}
# These pick one object of several, which the stored example did with a box that cannot be carried over.
PICKING = re.compile(r"left|right|above|below|under|over|behind|front|beside|near|top|on|other|facing|inside|\w{3,}est")
ADJECTIVES = {
    "red",
    "green",
    "blue",
    "yellow",
    "orange",
    "pink",
    "brown",
    "black",
    "white",
    "grey",
    "gray",
    "wooden",
    "leather",
}
CONSTANTS = (0, 1, 2, 3, 12, 100, 1000, 0.3048, 0.0254, 2.54, 3.28084, 39.3701)


@dataclass(frozen=True)
class Recalled:
    program: str
    objects: dict[str, Any]
    expected: Expected


def recall(example: Example, question: str, photo_digest: str) -> Recalled | None:
    stored, asked = _text(example.question), _text(question)
    if any(call["tool"] == "vqa" for call in example.trace):
        return None
    if stored == asked and example.photo.digest == photo_digest:
        return Recalled(example.program, example.objects, example.expected)
    entries = list(example.objects.values())
    if not entries or not all(
        isinstance(each, dict) and "label" in each and not each.get("known_m") for each in entries
    ):
        return None
    labels = {name: _text(entry["label"]) for name, entry in example.objects.items()}
    tree = ast.parse(example.program)
    swaps = _match(stored, asked, list(labels.values()))
    if swaps is None or not _swap_numbers(tree, {old: new for old, new in swaps.items() if old not in labels.values()}):
        return None

    # A program names an object by its key, and answers a choice with its label. One string may be both.
    words = {f"{article}{label}": f"{article}{swaps[label]}" for label in labels.values() for article in ("", "the ")}
    renamed = {name: words.get(_text(name), name) for name in labels}
    options = example.expected.options
    if options and any(
        _text(each) not in words and not set(_text(each).split()) <= PLAIN_WORDS | {"too", "call"} for each in options
    ):
        return None
    if len(set(renamed.values())) < len(renamed) or example.expected.answer_type == "text":
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = words.get(_text(node.value), node.value)
    expected = example.expected.model_copy(
        update={"options": options and [words.get(_text(each), each) for each in options]}
    )
    objects = {renamed[name]: {"label": swaps[label]} for name, label in labels.items()}
    is_unchanged = ast.dump(tree) == ast.dump(ast.parse(example.program))
    return Recalled(example.program if is_unchanged else ast.unparse(tree), objects, expected)


def _text(text: str) -> str:
    return " ".join(TOKEN.findall(text.casefold().replace("_", " ")))


def _match(stored: str, asked: str, labels: list[str]) -> dict[str, str] | None:
    """What stands in the new question for each label and number of the stored one."""
    slots = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    parts = re.split(rf"(?<!\S)({slots}|{NUMBER})(?!\S)", stored)
    fixed, olds = parts[::2], parts[1::2]
    words = " ".join(fixed).split()
    if len(set(labels)) < len(labels) or not set(labels) <= set(olds):
        return None
    if any(word not in PLAIN_WORDS or PICKING.fullmatch(word) for word in words):
        return None
    blanks = [r"([a-z]+(?: [a-z]+){0,3})" if old in labels else f"({NUMBER})" for old in olds]
    found = re.fullmatch(
        "".join(re.escape(text) + blank for text, blank in zip(fixed, [*blanks, ""], strict=True)), asked
    )
    if not found:
        return None
    swaps = dict(zip(olds, found.groups(), strict=True))
    news = [swaps[label] for label in labels]
    is_consistent = all(swaps[old] == new for old, new in zip(olds, found.groups(), strict=True))
    if not is_consistent or len(set(news)) < len(news) or any(olds.count(old) > 1 for old in olds if old not in labels):
        return None
    return swaps if all(new in labels or _is_plain_name(new) for new in news) else None


def _is_plain_name(phrase: str) -> bool:
    first, _, rest = phrase.partition(" ")
    return is_common_name(phrase) or (first in ADJECTIVES and is_common_name(rest))


def _swap_numbers(tree: ast.AST, swaps: dict[str, str]) -> bool:
    """Each of the question's numbers has to be in the program exactly once, as a plain value, and no guess may be."""
    numbers = [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and type(node.value) in (int, float)]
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
    for old, new in swaps.items():
        matches = [node for node in numbers if node.value == float(old)]
        if float(old) != float(new) and (len(matches) != 1 or matches[0] in incidental):
            return False
        chosen += [(node, float(new) if "." in new else int(new)) for node in matches]
    if any(node.value not in CONSTANTS and node not in dict(chosen) for node in numbers):
        return False
    for node, value in chosen:
        node.value = value
    return True
