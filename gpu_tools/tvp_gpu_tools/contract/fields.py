"""Pixels, lengths and names, as arguments hold them.

Validating with a `Frame` as context checks pixels against the photo and turns them into working pixels.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
)

from tvp_gpu_tools.contract.units import metres_in

# Boxes drawn by eye overshoot the frame a little.
OVERSHOOT = 0.03


@dataclass(frozen=True)
class Frame:
    """The size of the picture whose pixels the caller names, and of the working copy."""

    size: tuple[int, int]
    working_size: tuple[int, int]
    advice: str = "give pixels inside it, or name your picture's size in image_size"
    """For a place that is outside the picture."""
    others: "tuple[Frame, ...] | None" = None
    """The same for each of the other photos. Without these, their pixels are taken as they are."""

    def inward(self, pixels: list[float]) -> list[float]:
        if any(not -OVERSHOOT <= value / self.size[i % 2] <= 1 + OVERSHOOT for i, value in enumerate(pixels)):
            raise ValueError(
                f"{[round(value) for value in pixels]} is outside the {self.size[0]} x {self.size[1]} photo; "
                f"{self.advice}"
            )
        return [min(max(value / self.size[i % 2], 0), 1) * self.working_size[i % 2] for i, value in enumerate(pixels)]

    def outward(self, pixels: Any) -> list[int]:
        return [round(float(value) * self.size[i % 2] / self.working_size[i % 2]) for i, value in enumerate(pixels)]

    @property
    def zoom(self) -> float:
        """The caller's pixels per working pixel."""
        return max(self.size) / max(self.working_size)


def inward(pixels: list[float], info: ValidationInfo) -> list[float]:
    return info.context.inward(pixels) if isinstance(info.context, Frame) else pixels


def _has_area(box: list[float]) -> list[float]:
    if box[2] - box[0] < 1 or box[3] - box[1] < 1:
        raise ValueError("the box is empty; give [left, top, right, bottom] in pixels, not fractions or a width")
    return box


Pixel = Annotated[list[float], Field(min_length=2, max_length=2), AfterValidator(inward)]
BBox = Annotated[list[float], Field(min_length=4, max_length=4), AfterValidator(inward), AfterValidator(_has_area)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Question = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=40)]
Positive = Annotated[float, Field(gt=0)]
Length = Annotated[Positive, BeforeValidator(lambda value: metres_in(value) if isinstance(value, str) else value)]
"""Metres, or text with a unit."""
Side = Literal["width", "height", "depth", "length"]
Surface = Literal["surface", "floor", "level", "wall", "reference"]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
