"""The one cheapest thing that would narrow an answer."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["whole", "other_side", "length", "nearer_length", "original", "survey", "closer", "ends"]

WORDS: dict[Kind, str] = {
    "whole": "take the photo again with all of the {label} in view",
    "other_side": "take a photo from where the {side} of the {label} can be seen",
    "length": "give one real length near it, such as a door's height or an A4 sheet's",
    "nearer_length": "give a longer known length, right beside it",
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
