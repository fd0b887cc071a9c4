"""How big things usually are. The table is model-written general knowledge, and only ever a weak prior.

Its columns `overall`, `width`, `height` and `depth` are standard deviations of the logarithm: of the size as a whole,
and of each side apart from that.
"""

import csv
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from tvp_gpu_tools.arguments import Side
from tvp_gpu_tools.arrays import Floats

SIDES: tuple[Side, ...] = ("width", "height", "depth")


@dataclass(frozen=True)
class Typical:
    sides_m: Floats
    side_sigmas: Floats
    overall_sigma: float
    shape: str
    on_floor: float
    """The chance that one of these stands on the floor."""


UNKNOWN = Typical(np.array([0.5, 0.5, 0.4]), np.array([0.6, 0.7, 0.6]), 1.5, "soft", 0.4)


def typical(label: str) -> Typical:
    """The entry for a label's head noun: "lamp on the side table" is a lamp, and a "table leg" is no table."""
    head = re.split(r"\b(?:with|in|on|near|next|by|behind|under|above|below|beside|to|at|that)\b|[,(]", label.lower())[
        0
    ]
    words = re.findall(r"\w+", head)
    for start in range(len(words)):
        name = " ".join(words[start:])
        for form in (name, name.removesuffix("s"), name.removesuffix("es")):
            if form in _table():
                return _table()[form]
    return UNKNOWN


def is_opening(label: str) -> bool:
    return bool(re.search(r"\b(doorway|archway|opening|door ?frame)$", label.lower()))


def common_names() -> list[str]:
    return list(_table())


@cache
def common_labels() -> tuple[str, ...]:
    """One name for each entry."""
    return tuple({id(entry): name for name, entry in reversed(_table().items())}.values())


@cache
def _table() -> dict[str, Typical]:
    rows = csv.DictReader((files(__package__) / "typical_sizes.csv").read_text("utf-8").splitlines())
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
