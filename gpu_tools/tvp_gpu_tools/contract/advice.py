"""The one cheapest thing that would narrow an answer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

GUIDE = Path(__file__).with_name("guide.jpg")
"""A picture of how to get from 5% to 1%, drawn by docs/guide.py."""
GUIDED = ("length", "nearer_length")

Kind = Literal[
    "whole", "other_side", "length", "nearer_length", "sheet", "original", "survey", "closer", "ends", "nearer_gauge"
]

WORDS: dict[Kind, str] = {
    "whole": "take the photo again with all of the {label} in view",
    "other_side": "take a photo from where the {side} of the {label} can be seen",
    "length": "lay a sheet of A4 or Letter paper beside it in a new photo, or give one real length near it",
    "sheet": "lay a sheet of A4 or Letter paper beside it",
    "nearer_length": "lay a sheet of A4 or Letter paper beside it, or add a second photo from a step aside",
    "nearer_gauge": "use a larger reference, flat on the same surface and close to it, and take the photo from nearer",
    "original": "use the original file from the camera, which records the lens",
    "survey": "have a model answer it, and tie it to the floor and walls",
    "closer": "take a photo from closer, with its ends and the floor in plain view",
    "ends": "take a photo that shows both of its ends and the floor",
}


@dataclass(frozen=True)
class Advice:
    kind: Kind
    label: str | None = None
    side: str | None = None

    def __str__(self) -> str:
        return f"To narrow it, {WORDS[self.kind].format(**vars(self))}."
