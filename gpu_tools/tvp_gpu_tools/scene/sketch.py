"""What a call has measured, noted down to be drawn. Positions are on the scene's own scale, or in working pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.box import Box


@dataclass(frozen=True)
class Wireframe:
    box: Box
    label: str
    sizes: str
    hints_px: list[list[float]]


@dataclass(frozen=True)
class Span:
    ends_world: Floats
    caption: str
    marks_px: Sequence[list[float] | None]
    """For each end, the pixel that was marked, if it is a point and not an object's side."""


@dataclass(frozen=True)
class Polygon:
    corners_world: Floats
    corners_px: Floats
    caption: str
    sides_m: Floats
    """Of its first sides, or of all."""


@dataclass(frozen=True)
class Angle:
    corners_world: Floats
    """An end, the vertex and the other end."""
    corners_px: Floats
    """A slope has only the first two, as its other arm is the level."""
    degrees: float


@dataclass
class Sketch:
    """Each mark is keyed by its place, so that measuring something twice draws it once."""

    wireframes: dict[bytes, Wireframe] = field(default_factory=dict)
    outlines: dict[tuple[float, ...], str] = field(default_factory=dict)
    spans: dict[bytes, Span] = field(default_factory=dict)
    dots: dict[tuple[float, ...], str] = field(default_factory=dict)
    polygons: dict[bytes, Polygon] = field(default_factory=dict)
    angles: dict[bytes, Angle] = field(default_factory=dict)
    rims: dict[bytes, tuple[Floats, str]] = field(default_factory=dict)
    """Edges that were traced, with their captions."""

    def wireframe(self, box: Box, label: str, sizes: str, hints_px: list[list[float]]) -> None:
        self.wireframes[box.base_m.tobytes()] = Wireframe(box, label, sizes, hints_px)

    def outline(self, box_xyxy: list[float], caption: str) -> None:
        self.outlines.setdefault(tuple(round(value) for value in box_xyxy), caption)

    def span(self, ends_world: Floats, caption: str, marks_px: Sequence[list[float] | None] = (None, None)) -> None:
        self.spans[ends_world.tobytes()] = Span(ends_world, caption, marks_px)

    def dot(self, pixel: list[float], caption: str) -> None:
        self.dots[tuple(pixel)] = caption

    def rim(self, outline_px: Floats, caption: str) -> None:
        self.rims[outline_px.tobytes()] = outline_px, caption

    def rub_out_reference(self, ends_px: Sequence[list[float]] | None) -> None:
        self.rims.clear()
        self.spans = {key: span for key, span in self.spans.items() if span.marks_px is not ends_px}

    def polygon(self, polygon: Polygon) -> None:
        self.polygons[polygon.corners_px.tobytes()] = polygon

    def angle(self, angle: Angle) -> None:
        self.angles[angle.corners_px.tobytes()] = angle

    @property
    def marks_px(self) -> list[list[float]]:
        """Every pixel that a measurement rests on."""
        ends = [mark for span in self.spans.values() for mark in span.marks_px if mark]
        return [*map(list, self.dots), *(mark for each in self.wireframes.values() for mark in each.hints_px), *ends]

    def __bool__(self) -> bool:
        return bool(self.wireframes or self.outlines or self.spans or self.dots or self.rims)
