"""What a job settles on its first run and finds the same on every later one, whatever else has changed."""

from typing import Any

from pydantic import BaseModel

from tvp_engine.values.answers import Expected
from tvp_engine.values.drawing import Stroke
from tvp_engine.values.example import Example, PhotoFacts
from tvp_engine.values.objects import Objects


class ShownExample(BaseModel, frozen=True):
    """As much of an example as a writer sees."""

    question: str
    program: str
    objects: list[str]


class Recalled(BaseModel, frozen=True):
    """A stored program, fitted to a new question."""

    program: str
    objects: Objects
    expected: Expected
    example: int | None = None


class Pinned(BaseModel, frozen=True):
    photo: PhotoFacts | None = None
    other_photos: list[PhotoFacts] | None = None
    known: dict[str, Any] | None = None
    recalled: Recalled | None = None
    """None is pinned too, once no program has been found."""
    examples: list[ShownExample] | None = None
    downloaded: tuple[str, ...] = ()
    """The models whose weights this job had to wait for."""
    example: Example | None = None
    """What the answer becomes if the person calls it right."""
    strokes: list[Stroke] | None = None
    """What was measured, for the view to draw."""
    is_preview: bool = False
    """A point is being dragged, so a program is run once, for its value alone."""
