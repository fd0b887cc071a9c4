"""A program that worked, with all that is needed to run it again."""

from typing import Any

from pydantic import BaseModel, Field

from tvp_engine.values.answers import Expected, Value
from tvp_engine.values.correction import TrueFigure
from tvp_engine.values.objects import Objects
from tvp_engine.values.tool_call import ToolCall
from tvp_gpu_tools.photos.photo import Photo


class PhotoFacts(BaseModel, frozen=True):
    """All of a photo but its pixels."""

    digest: str = Field(pattern=r"^[0-9a-f]{32}$")
    size: tuple[int, int]
    full_size: tuple[int, int]
    exif_focal_px: float | None
    accelerometer_up: tuple[float, float, float] | None

    @staticmethod
    def of(photo: Photo) -> "PhotoFacts":
        return PhotoFacts.model_validate(photo, from_attributes=True)


class Example(BaseModel, frozen=True):
    id: int | None = None
    question: str
    program: str
    rating: float
    objects: Objects
    expected: Expected
    answer: Value
    photo: PhotoFacts
    other_photos: list[PhotoFacts] = []
    known: dict[str, Any]
    """As it was stored, which may be by a version that accepted more than `Known` does."""
    trace: list[ToolCall]
    recalled_from: int | None = None
    """The example whose program this one was given."""
    truth: list[TrueFigure] = Field([], exclude_if=lambda figures: not figures)
    """The person's own measurements, in one that was corrected. It is no longer kept, but tools are tested on it."""
    job: str | None = None
    """The kind of job that the question was, in its writer's few words, such as "curtain size"."""

    def has_called(self, tool: str) -> bool:
        return any(call.tool == tool for call in self.trace)
