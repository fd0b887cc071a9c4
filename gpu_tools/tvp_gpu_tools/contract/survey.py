"""A survey: what a model or a person sees in a photo, as named points and the ties between them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, ValidationInfo

from tvp_gpu_tools.contract.fields import Frame, Length, Name, Pixel, Positive, Strict

MOST_POINTS = 200
MOST_TIES = 100
MOST_OTHER_PHOTOS = 4

Pair = Annotated[list[Name], Field(min_length=2, max_length=2)]


class About(Strict):
    value: Length
    sigma: Annotated[float, Field(ge=0)] | None = None


Rough = Annotated[About, BeforeValidator(lambda given: given if isinstance(given, dict | About) else {"value": given})]
"""A length in metres, with its standard deviation if that is given."""


def _in_other_photos(pixels: list[list[float] | None], info: ValidationInfo) -> list[list[float] | None]:
    if not isinstance(frame := info.context, Frame) or frame.others is None:
        return pixels
    if len(pixels) > len(frame.others):
        raise ValueError(f"give one [x, y] or null for each of known.other_photos, which has {len(frame.others)}")
    return [pixel and other.inward(pixel) for pixel, other in zip(pixels, frame.others, strict=False)]


class Point(Strict):
    pixel: Pixel
    away_m: Length | None = None
    other_pixels: Annotated[
        list[Annotated[list[float], Field(min_length=2, max_length=2)] | None], AfterValidator(_in_other_photos)
    ] = Field([], max_length=MOST_OTHER_PHOTOS, description="Its [x, y] in each of known.other_photos, or null.")


class Plane(Strict):
    kind: Literal["floor", "level", "upright"]
    points: list[Name] = Field(max_length=MOST_POINTS)
    name: Name | None = None
    offsets_m: dict[Name, float] = Field({})
    sigma_m: Positive | None = None
    height_m: Rough | None = None
    angle_deg: float | None = None
    square: bool = False


class Span(Strict):
    between: Pair
    length_m: Rough


class Survey(Strict):
    points: dict[Name, Point] = Field({}, max_length=MOST_POINTS)
    planes: list[Plane] = Field([], max_length=MOST_TIES)
    plumb: list[Pair] = Field([], max_length=MOST_TIES)
    lengths: list[Span] = Field([], max_length=MOST_TIES)
    equal: list[Annotated[list[Pair], Field(min_length=2)]] = Field([], max_length=MOST_TIES)
    camera_height_m: Rough | None = None

    def __bool__(self) -> bool:
        return any(value for _, value in self)

    def __or__(self, later: "Survey") -> "Survey":
        """With more added. A point or a length that is given again is replaced, and a named plane is extended."""
        planes = {plane.name or f"plane {number}": plane for number, plane in enumerate(self.planes, 1)}
        for plane in later.planes:
            if any(
                (each.kind, each.points) == (plane.kind, plane.points) and not plane.name for each in planes.values()
            ):
                continue
            name = plane.name or next(f"plane {n}" for n in range(1, len(planes) + 2) if f"plane {n}" not in planes)
            if old := planes.get(name):
                both = {
                    "points": [*dict.fromkeys(old.points + plane.points)],
                    "offsets_m": old.offsets_m | plane.offsets_m,
                }
                plane = old.model_copy(update={field: getattr(plane, field) for field in plane.model_fields_set} | both)
            planes[name] = plane
        return Survey.model_construct(
            points=self.points | later.points,
            planes=[plane.model_copy(update={"name": name}) for name, plane in planes.items()],
            plumb=[*{frozenset(pair): pair for pair in self.plumb + later.plumb}.values()],
            lengths=[*{frozenset(span.between): span for span in self.lengths + later.lengths}.values()],
            equal=self.equal + [each for each in later.equal if each not in self.equal],
            camera_height_m=later.camera_height_m or self.camera_height_m,
        )

    def followed_by(self, later: "Survey") -> "Survey":
        """A survey that names some of these points afresh is another one, and takes this one's place."""
        return later if self.points.keys() & later.points.keys() else self | later

    def without(self, names: set[str]) -> "Survey":
        """Less these points and planes, and every tie that needs one of them."""
        points = {name: point for name, point in self.points.items() if name not in names}
        planes = [
            plane.model_copy(
                update={
                    "points": [*dict.fromkeys(name for name in plane.points if name in points)],
                    "offsets_m": {name: offset for name, offset in plane.offsets_m.items() if name in points},
                }
            )
            for plane in self.planes
            if plane.name not in names
        ]

        def is_span(pair: list[str]) -> bool:
            return len(points.keys() & pair) == 2

        return Survey.model_construct(
            points=points,
            planes=[plane for plane in planes if plane.points],
            plumb=[*filter(is_span, self.plumb)],
            lengths=[span for span in self.lengths if is_span(span.between)],
            equal=[pairs for pairs in self.equal if all(map(is_span, pairs))],
            camera_height_m=self.camera_height_m,
        )

    def in_one_photo(self) -> "Survey":
        points = {name: point.model_copy(update={"other_pixels": []}) for name, point in self.points.items()}
        return self.model_copy(update={"points": points})

    def as_json(self) -> dict[str, JsonValue]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def undefined(self) -> list[str]:
        """The names that ties use and `points` lacks."""
        pairs = [*self.plumb, *(span.between for span in self.lengths), *(pair for each in self.equal for pair in each)]
        used = [name for names in (*(plane.points for plane in self.planes), *pairs) for name in names]
        return [name for name in dict.fromkeys(used) if name not in self.points]

    @property
    def shows_the_floor(self) -> bool:
        """Itself, or by a level at a known height above it."""
        return any(plane.kind == "floor" or (plane.kind == "level" and plane.height_m) for plane in self.planes)

    @property
    def fixes_the_horizon(self) -> bool:
        return sum(len(plane.points) for plane in self.planes if plane.kind != "upright") >= 2

    @property
    def stands_alone(self) -> bool:
        """Whether it places all of its points, and fixes the horizon and the scale, with no depth map."""
        on_planes = {name for plane in self.planes for name in plane.points}
        by_eye = {name for name, point in self.points.items() if point.away_m}
        has_scale = by_eye or self.lengths or self.camera_height_m
        return bool(self.fixes_the_horizon and has_scale and self.points.keys() <= by_eye | on_planes)
