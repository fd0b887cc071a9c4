"""What a call has measured, noted down to be drawn. Positions are on the scene's own scale, or in working pixels."""

from dataclasses import dataclass, field

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.box import Box


@dataclass(frozen=True)
class Wireframe:
    box: Box
    label: str
    sizes: str
    hints_px: list[list[float]]


@dataclass
class Sketch:
    """Each mark is keyed by its place, so that measuring something twice draws it once."""

    wireframes: dict[bytes, Wireframe] = field(default_factory=dict)
    outlines: dict[tuple[float, ...], str] = field(default_factory=dict)
    spans: dict[bytes, tuple[Floats, str]] = field(default_factory=dict)
    dots: dict[tuple[float, ...], str] = field(default_factory=dict)

    def wireframe(self, box: Box, label: str, sizes: str, hints_px: list[list[float]]) -> None:
        self.wireframes[box.base_m.tobytes()] = Wireframe(box, label, sizes, hints_px)

    def outline(self, box_xyxy: list[float], caption: str) -> None:
        self.outlines.setdefault(tuple(round(value) for value in box_xyxy), caption)

    def span(self, ends_world: Floats, caption: str) -> None:
        self.spans[ends_world.tobytes()] = ends_world, caption

    def dot(self, pixel: list[float], caption: str) -> None:
        self.dots[tuple(pixel)] = caption

    def __bool__(self) -> bool:
        return bool(self.wireframes or self.outlines or self.spans or self.dots)
