"""How big things usually are. The tables are model-written general knowledge, and only ever a weak prior.

Their columns `overall`, `width`, `height` and `depth` are standard deviations of the logarithm: of the size as a whole,
and of each side apart from that.
"""

import csv
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.fields import Side

SIDES: tuple[Side, ...] = ("width", "height", "depth")
COMMON, SMALL = "typical_sizes.csv", "small_sizes.csv"
"""The detector is not asked for the small things unbidden, as it takes any speck for one."""


@dataclass(frozen=True)
class Typical:
    sides_m: Floats
    side_sigmas: Floats
    overall_sigma: float
    shape: str
    on_floor: float
    """The chance that one of these stands on the floor."""


UNKNOWN = Typical(np.array([0.5, 0.5, 0.4]), np.array([0.6, 0.7, 0.6]), 1.5, "soft", 0.4)


AFTER_HEAD = (
    r"\b(?:with|in|on|near|next|by|behind|under|above|below|beside|to|at|that|showing|depicting|(?:left|right) of)\b"
    r"|[,(]"
)
SAME_KIND = (
    r"(?:one|pair|set|kind|type|piece|sheet|each|first|second|(?:left|right)most"
    r"|(?:near|clos|f[au]rth|tall|short|larg|small|bigg|long|wid)e(?:r|st)) of "
)
"""These pick among things, where "leg of", "photo of" and "bottle of" name something else."""
LIKENESSES = {
    r"toy|model|miniature|replica|figurine|figure|lego|plush|stuffed|doll(?:'?s)?(?: ?house)?": 0.2,
    r"statue|statuette|sculpture|bust|carving": 0.7,
}
"""A rough longest side, in metres, for things that have the shape of another but not its size."""
HOLDERS = r"\b(?:box|basket|bin|bucket|bag|shelf|shelves|cabinet|cupboard)(?:e?s)?$"


def typical(label: str) -> Typical:
    """The entry for a label's head noun: "lamp on the side table" is a lamp, and a "table leg" is no table.

    A "painting of a car" is a painting, and a "toy car" has only a car's proportions.
    """
    head, subject = _head(label)
    for words, longest_m in LIKENESSES.items():
        rest, count = re.subn(rf"\b(?:{words})s?\b", "", head)
        if count and not re.search(HOLDERS, head) and _entry(head) is not _entry("picture"):
            original = _entry(subject or rest)
            sides_m = original.sides_m * longest_m / original.sides_m.max()
            return Typical(sides_m, np.hypot(original.side_sigmas, 0.2), 1.2, original.shape, UNKNOWN.on_floor)
    return _entry(head)


def _head(label: str) -> tuple[str, str]:
    """What the label names, and what that is "of"."""
    phrase = re.split(AFTER_HEAD, label.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))[0].strip()
    phrase = re.sub(rf"^(?:\w+ )*?{SAME_KIND}", "", phrase)
    head, _, subject = phrase.partition(" of ")
    if re.search(r"\bchests? of drawers$", phrase):
        return phrase, ""
    return head, subject


def _entry(phrase: str) -> Typical:
    words = re.findall(r"\w+", phrase)
    for start in range(len(words)):
        name = " ".join(words[start:])
        for form in (name, name.removesuffix("s"), name.removesuffix("es")):
            if entry := _table(COMMON).get(form) or _table(SMALL).get(form):
                return entry
    return UNKNOWN


def is_opening(label: str) -> bool:
    return bool(re.search(r"\b(doorway|archway|opening|door ?frame)$", _head(label)[0]))


@cache
def common_labels() -> tuple[str, ...]:
    """One name for each entry."""
    return tuple({id(entry): name for name, entry in reversed(_table(COMMON).items())}.values())


@cache
def _table(name: str) -> dict[str, Typical]:
    rows = csv.DictReader((files(__package__) / name).read_text("utf-8").splitlines())
    entries = {
        row["names"]: Typical(
            np.array([float(row[f"{side}_m"]) for side in SIDES]),
            np.array([float(row[side]) for side in SIDES]),
            float(row["overall"]),
            row["shape"],
            float(row["on_floor"]),
        )
        for row in rows
    }
    return {name: entry for names, entry in entries.items() for name in names.split("|")}
