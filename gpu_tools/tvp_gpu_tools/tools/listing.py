"""What `inventory` reports."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.caveats import Caveat, joined
from tvp_gpu_tools.contract.reading import DRAWS, Reading, interval
from tvp_gpu_tools.contract.units import in_words
from tvp_gpu_tools.scene.detection import everything
from tvp_gpu_tools.scene.look import Located, Look
from tvp_gpu_tools.scene.typical import SIDES

MOST_ITEMS = 40
MOST_NAMED = 12
SIZES = ("width_m", "depth_m", "height_m")
FORMULA = r"(^|;) ?(?=[=+\-@])"
"""What a spreadsheet would run. Some split a line at semicolons."""


@dataclass(frozen=True)
class Inventory(Reading):
    csv: str = ""


def inventory(look: Look, wanted: list[Thing], *, as_csv: bool) -> Inventory:
    look.introduce(wanted)
    things = _all_of(look, wanted) if wanted else _everything(look)
    rows = []
    for number, thing in enumerate(things[:MOST_ITEMS], 1):
        progress.report(f"Measuring the {thing.label}")
        rows.append(_row(look, number, look.locate(thing)))
        look.sketch.outline(thing.bbox or [], f"{number} {thing.label[:40]}")
    volume_m3 = sum((row.uncertain["volume_m3"] for row in rows), np.zeros(1 + DRAWS))
    missing = [thing.label for thing in wanted if not (thing.bbox or look.scene.find(thing.label))]
    is_detected = not wanted or not all(thing.bbox for thing in wanted)
    caveats = joined(look.caveats, [Caveat("detected", "object")] * is_detected)
    sentences = [_found_in_words(things[:MOST_ITEMS], volume_m3)]
    if len(things) > MOST_ITEMS:
        sentences.append(f"{len(things) - MOST_ITEMS} more were left out; name those that you want in objects.")
    if missing:
        sentences.append(f"No {' or '.join(missing)} was found; give a bbox to have one measured.")
    table = _as_csv(rows)
    listed: dict[str, object] = {"csv": table} if as_csv else {"items": tuple(rows)}
    return Inventory(
        " ".join(sentences),
        {"volume_m3": volume_m3},
        listed,
        dict.fromkeys(("volume_m3", *listed), caveats),
        table,
    )


def _everything(look: Look) -> list[Thing]:
    """From left to right, after the surest have been chosen."""
    found = [Thing(label=label, bbox=box) for label, box in everything(look.scene.detector, look.scene.scored_boxes)]
    return sorted(found[:MOST_ITEMS], key=lambda thing: thing.bbox or []) + found[MOST_ITEMS:]


def _all_of(look: Look, wanted: list[Thing]) -> list[Thing]:
    """A label without a box stands for every one of its kind."""
    things: dict[tuple[float, ...], Thing] = {}
    for thing in sorted(wanted, key=lambda each: not each.bbox):
        for box in [thing.bbox] if thing.bbox else [each.box_xyxy for each in look.scene.find(thing.label)]:
            things.setdefault(tuple(box), thing.model_copy(update={"bbox": box}))
    return list(things.values())


def _row(look: Look, number: int, found: Located) -> Reading:
    sides_m = dict(zip((f"{side}_m" for side in SIDES), found.boxes.sides_m.T, strict=True))
    guessed = [name for name, is_so in zip(sides_m, found.fit.assumed | found.fit.cut_sides, strict=True) if is_so]
    return Reading(
        "",
        {name: sides_m[name] for name in SIZES} | {"volume_m3": found.boxes.sides_m.prod(-1)},
        {
            "number": number,
            "label": found.thing.label,
            "bbox": look.frame.outward(found.thing.bbox),
            "assumed": guessed,
        },
    )


def _found_in_words(things: list[Thing], volume_m3: np.ndarray) -> str:
    if not things:
        return "Nothing was found; name what to list in objects."
    counts = Counter(thing.label for thing in things).most_common()
    names = ", ".join(f"{label} ({count})" if count > 1 else label for label, count in counts[:MOST_NAMED])
    volume = in_words(volume_m3[0], "m³", interval(volume_m3))
    return f"Found {len(things)}: {names}{' and more' * (len(counts) > MOST_NAMED)}. Boxed, they take up {volume}."


def _as_csv(rows: list[Reading]) -> str:
    measured = (*SIZES, "volume_m3")
    ends = [name.replace("_", f"_{end}_") for name in measured for end in ("low", "high")]
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["number", "label", *measured, *ends, "assumed", "left", "top", "right", "bottom"])
    for row in rows:
        facts, draws = row.certain, row.uncertain
        values = [draws[name][0] for name in measured] + [end for name in measured for end in interval(draws[name])]
        label = re.sub(FORMULA, r"\1'", " ".join(facts["label"].split()))
        assumed = " ".join(name.removesuffix("_m") for name in facts["assumed"])
        table.writerow([facts["number"], label, *map(_cell, values), assumed, *facts["bbox"]])
    return text.getvalue()


def _cell(value: float) -> str:
    """Three digits, and never an exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")
