"""What a job measured, as lines in the pixels of the working copy, for the view to draw at any size."""

from typing import Literal

from pydantic import BaseModel


class Stroke(BaseModel, frozen=True):
    points: list[list[float]]
    kind: Literal["span", "edge", "hidden", "face"]
    side: str | None = None
    """The side of a box whose figure belongs on this edge, such as `height_m`."""
