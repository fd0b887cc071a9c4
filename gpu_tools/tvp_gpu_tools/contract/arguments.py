"""What callers say about a photo and the things in it."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, ValidationInfo, model_validator
from pydantic.json_schema import SkipJsonSchema

from tvp_gpu_tools.contract.fields import (
    BBox,
    Frame,
    Label,
    Length,
    Name,
    Pixel,
    Positive,
    Side,
    Strict,
    Surface,
    inward,
)
from tvp_gpu_tools.contract.gauges import Gauge, disc, gauge_named, is_coin, rectangle
from tvp_gpu_tools.contract.survey import MOST_OTHER_PHOTOS, Survey


class Sides(Strict):
    width: Length | None = None
    height: Length | None = None
    depth: Length | None = None
    length: Length | None = None


class Surveyed(Strict):
    point: Name


Corner = Annotated[
    Annotated[Pixel, Tag("[pixel]")] | Annotated[Surveyed, Tag("[point]")],
    Discriminator(lambda given: "[point]" if isinstance(given, dict | Surveyed) else "[pixel]"),
]


class Thing(Strict):
    label: Label = Field(description="What it is, as a plain noun phrase: 'coffee table'.")
    bbox: BBox | None = Field(None, description="[left, top, right, bottom] round its visible part. Says which one.")
    floor_contacts: list[Corner] = Field(
        [], max_length=8, description="Visible [x, y] where its outer bottom corners or feet touch what it stands on."
    )
    top_corners: list[Corner] = Field([], max_length=8, description="Visible [x, y] of corners at its very top.")
    support: Label | None = Field(
        None, description="'floor', 'wall', 'ceiling', 'surface' (anything raised), or the label of what it stands on."
    )
    facing: Literal["camera", "away", "left", "right"] | None = Field(
        None, description="Where its front looks, in the picture. Width runs across the front."
    )
    shape: Literal["box", "cylinder", "disc", "seat", "car", "round", "dish", "soft"] | None = None
    known_m: Sides | None = Field(None, description="Sizes known for a fact. Also sets the photo's scale.")
    expected_m: Sides | None = Field(None, description="Your estimate by eye, weighed with the evidence.")
    aspect_ratio: Positive | None = Field(None, description="Width over height, if known exactly.")


class Spot(Strict):
    pixel: Pixel | None = Field(None, description="[x, y]")
    point: Name | None = Field(None, description="Or a point of known.survey, by name.")
    on: Surface = Field(
        "surface", description="The visible surface, the floor, a level, a wall, or the plane of the reference."
    )
    height_m: float | None = Field(None, description="For 'level': the plane's height above the floor.")
    wall: list[Pixel] | None = Field(
        None, min_length=2, max_length=2, description="For 'wall': two [x, y] where that wall meets the floor."
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.pixel is None) == (self.point is None):
            raise ValueError("give either a pixel or the name of a surveyed point")
        if (self.on == "level") != (self.height_m is not None) or (self.on == "wall") != (self.wall is not None):
            raise ValueError("give height_m with on='level' and wall with on='wall', and neither otherwise")
        return self


def _spelled_out(value: Any) -> Any:
    if isinstance(value, str):
        return {"label": value}
    if isinstance(value, list | tuple):
        return {"pixel": value} if len(value) == 2 else {"label": "object", "bbox": value}
    if isinstance(value, dict) and "intervals" in value:
        raise ValueError("this is a tool's result; pass the label or object that you gave that tool")
    return value


def _kind(value: Any) -> str:
    return (
        "spot"
        if isinstance(value, Spot) or (isinstance(value, dict) and value.keys() & {"pixel", "point"})
        else "thing"
    )


Object = Annotated[Thing, BeforeValidator(_spelled_out)]
Place = Annotated[
    Annotated[Thing, Tag("thing")] | Annotated[Spot, Tag("spot")], Discriminator(_kind), BeforeValidator(_spelled_out)
]


def _convex(corners: list[list[float]]) -> list[list[float]]:
    """In order round, however they were listed. The first side stays the first."""
    a, b, c, d = (complex(*corner) for corner in corners)
    for order in ((a, b, c, d), (a, b, d, c), (a, c, b, d)):
        turns = [((order[i - 1] - order[i - 2]).conjugate() * (order[i] - order[i - 1])).imag for i in range(4)]
        if min(turns) > 0 or max(turns) < 0:
            return [[corner.real, corner.imag] for corner in order]
    raise ValueError("these are not the corners of a rectangle; give its four, in order round")


Quad = Annotated[list[Pixel], Field(min_length=4, max_length=4)]
LONGEST_GAUGE_M, WIDEST_COIN_M = 8.0, 0.1


class Trace(Strict):
    """A gauge's edges as they were found in the original file, which is not kept. In working pixels."""

    corners: list[list[float]] = Field(min_length=4, max_length=4)
    """For a disc, those of a square round it."""
    sigmas_px: list[Positive] = Field(min_length=4, max_length=4)
    blur_px: Positive


def _unless_from_a_caller(trace: Trace | None, info: ValidationInfo) -> Trace | None:
    """One that comes back with other corners would be stale."""
    return None if isinstance(info.context, Frame) else trace


class Reference(Strict):
    label: Label | None = Field(
        None, description="An object of known size. 'A4 sheet', 'Letter sheet', 'bank card', 'US quarter' need no more."
    )
    bbox: BBox | None = None
    side: Side = "length"
    points: list[Pixel] | None = Field(None, min_length=2, max_length=2, description="Or two [x, y] ends of a span.")
    on: Literal["surface", "floor"] = "surface"
    length_m: Length | None = None
    corners: Annotated[Quad, AfterValidator(_convex)] | None = Field(None, description="Or a rectangle's, in order.")
    size_m: list[Length] | None = Field(None, min_length=2, max_length=2, description="Its first and second side.")
    diameter_m: Length | None = Field(None, description="Of a coin.")
    trace: Annotated[SkipJsonSchema[Trace | None], AfterValidator(_unless_from_a_caller)] = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.points and (self.corners or self.size_m or self.diameter_m):
            raise ValueError("give two points with length_m, or a rectangle or coin, and not both")
        if sum(map(bool, (self.length_m, self.size_m, self.diameter_m))) > 1:
            raise ValueError("give only one of length_m, size_m and diameter_m")
        if not (self.label or self.points or self.corners or self.diameter_m or (self.size_m and self.bbox)):
            raise ValueError("give either a label, two points or four corners")
        gauge = self.gauge
        if self.corners and not (gauge and gauge.shape == "rectangle"):
            raise ValueError("give the rectangle's two sides in size_m, or a label such as 'A4 sheet'")
        if self.label and self.length_m and not (gauge or self.points) and "side" not in self.model_fields_set:
            raise ValueError("say which side has that length: height, width, depth or length")
        longest_m = WIDEST_COIN_M if gauge and gauge.shape == "disc" and self._is_coin else LONGEST_GAUGE_M
        if gauge and max(gauge.size_m) > longest_m:
            raise ValueError(f"{max(gauge.size_m):g} m is too long for that; write its unit, as in '210 mm'")
        return self

    @property
    def gauge(self) -> Gauge | None:
        if self.points:
            return None
        if self.size_m:
            return rectangle(self.label or "", (self.size_m[0], self.size_m[1]))
        if diameter_m := self.diameter_m or (self._is_coin and self.length_m):
            return disc(diameter_m)
        named = gauge_named(self.label or "")
        is_restated = named and any(math.isclose(side, self.length_m or side, rel_tol=0.02) for side in named.size_m)
        return named if is_restated else None

    @property
    def _is_coin(self) -> bool:
        return is_coin(self.label or "coin")


def _focal(focal_px: float, info: ValidationInfo) -> float:
    if not isinstance(frame := info.context, Frame):
        return focal_px
    if not 0.2 < focal_px / max(frame.size) < 100:
        raise ValueError(
            f"{focal_px:g} is no focal length for this photo; give it in this photo's pixels, "
            "not millimetres or those for a picture of another size"
        )
    return focal_px / frame.zoom


def _intrinsics(values: list[float], info: ValidationInfo) -> list[float]:
    if not 0.97 * values[0] < values[1] < 1.03 * values[0]:
        raise ValueError("fx and fy differ, as in a stretched picture; give the photo and intrinsics as shot")
    if isinstance(frame := info.context, Frame) and (
        values[0] <= 0.2 * max(frame.size) or values[2] > frame.size[0] or values[3] > frame.size[1]
    ):
        raise ValueError(
            f"they seem to be for a picture of about {2 * values[2]:.0f} x {2 * values[3]:.0f}, not this "
            f"{frame.size[0]} x {frame.size[1]} one; scale all four to this photo's pixels"
        )
    return [_focal(values[0], info), _focal(values[1], info), *inward(values[2:], info)]


class Known(Strict):
    reference: Reference | None = Field(None, description="One real length in the photo; sets its scale.")
    survey: Survey | None = Field(None, description="Named points and their ties. solve_spatial makes and keeps one.")
    other_photos: list[Annotated[str, Field(min_length=1)]] = Field(
        [], max_length=MOST_OTHER_PHOTOS, description="Paths or URLs of more photos of the scene, each a step aside."
    )
    focal_px: Annotated[float, AfterValidator(_focal)] | None = None
    intrinsics: Annotated[list[float], Field(min_length=4, max_length=4), AfterValidator(_intrinsics)] | None = Field(
        None, description="[fx, fy, cx, cy]"
    )
    depth_file: str | None = Field(None, description="Sensor depth: 16-bit PNG in mm or .npy in metres, 0 = missing.")
    depth_unit_m: Annotated[float, Field(ge=1e-9, le=1000)] | None = Field(
        None, description="One step of depth_file, if not as above."
    )
    confirmed: bool = Field(False, description="Only after a refusal: the person says that it is right as given.")
    pin: bool = Field(False, description="Keep these for later calls on this photo. Alone, clears them.")

    @property
    def clears_pins(self) -> bool:
        return [name for name, value in self if value] == ["pin"]
