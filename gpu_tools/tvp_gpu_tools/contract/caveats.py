"""What a person must be told about a number, besides its range. Each caveat is a value, and is worded only here."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "obstacle",
    "depth_file",
    "intrinsics",
    "scale",
    "disagree",
    "misshapen",
    "focal",
    "no_overlap",
    "no_step",
    "other_lens",
    "moved",
    "unmatched",
    "outvoted",
    "above_horizon",
    "no_corner",
    "not_surveyed",
    "no_support",
    "impossible",
    "missed_hint",
    "sunk",
    "cut",
    "unexpected",
    "assumed",
    "no_floor",
    "undrawn",
    "unsteady",
    "too_slow",
    "detected",
]

WORDS: dict[Kind, str] = {
    "obstacle": "{label} stands in the gap, which would be {figure:.2f} m wide without it",
    "depth_file": "the depth file does not seem to match the photo, in its unit or its shape",
    "intrinsics": "the intrinsics seem to be for a picture of another size",
    "scale": "{label} makes everything {figure:.2g} times the size that the photo suggests",
    "disagree": "{label} disagree about the scale by {figure:.0%}",
    "misshapen": "{label} is {figure:.0%} out of shape, so it may be bent or of another size",
    "focal": "the photo suggests {figure:.2g} times the given focal length",
    "no_overlap": "{label} has too little in common with the first, so it was left out",
    "no_step": "{label} shows no step from where the first was taken, so it adds no depth and was left out",
    "other_lens": "{label} seems cropped, or from a camera that does not record its lens, so it was left out",
    "moved": "something has moved between the first photo and {label}, which was not used for that part",
    "unmatched": "a point was found in no other photo, so its depth is judged from what is round it",
    "outvoted": "the rest of the evidence denies that {label}, so that was left out",
    "above_horizon": "{hint} of the {label} is not below the horizon, so it is not on the floor and was left out",
    "no_corner": "{hint} is at no corner of a box that fits the {label}, so it was left out",
    "not_surveyed": "{hint} of the {label} names a point that the survey lacks, so it was left out",
    "no_support": "no one object was found for the {label} to stand on as stated, so its support was left out",
    "impossible": "the stated {hint} of the {label} cannot be right, so it was left out",
    "missed_hint": "the box round the {label} misses a point that was marked on it, so check the picture",
    "sunk": "the box round the {label} reaches below the floor, so check the picture",
    "cut": "the {label} runs out of the frame, so its {side} is partly a guess",
    "unexpected": "the {side} of the {label} is {figure:.1f} times what was expected, so check the picture",
    "assumed": "the {side} of the {label} is hidden, and rests mostly on a typical or expected size",
    "no_floor": "no floor is in view, so heights above it assume a hand-held camera",
    "undrawn": "there is no range, because the error of {label} is not known",
    "unsteady": "there is no range, because the program fails when the measurements vary",
    "too_slow": "there is no range, because the program is too slow to run many times",
    "detected": "a detector looked for each {label}, and may have missed or mistaken one",
}
MOST_WORDED = 4


@dataclass(frozen=True)
class Caveat:
    kind: Kind
    label: str | None = None
    """The object or tool that it is about."""
    side: str | None = None
    figure: float | None = None
    hint: str | None = None
    """The argument that was left out."""


Caveats = tuple[Caveat, ...]


def joined(*groups: Iterable[Caveat]) -> Caveats:
    return tuple(dict.fromkeys(caveat for group in groups for caveat in group))


def caveats_in_words(caveats: Iterable[Caveat]) -> str:
    """A sentence, or nothing. The gravest kinds, which stand first in `WORDS`, come first."""
    ordered = sorted(caveats, key=lambda caveat: list(WORDS).index(caveat.kind))
    clauses = list(dict.fromkeys(WORDS[caveat.kind].format(**vars(caveat)) for caveat in ordered))
    if len(clauses) > MOST_WORDED:
        clauses[MOST_WORDED:] = [f"`caveats` has {len(clauses) - MOST_WORDED} more"]
    return f"Take care: {'; '.join(clauses)}." if clauses else ""
