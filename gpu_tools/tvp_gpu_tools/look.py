"""One caller's look at a photo: their pixels, what they know of its scale, and what has been drawn for them."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from tvp_gpu_tools import hints
from tvp_gpu_tools.arguments import Frame, Reference, Side, Spot, Thing
from tvp_gpu_tools.arrays import Floats, Pixels
from tvp_gpu_tools.calibration import contradicts
from tvp_gpu_tools.caveats import Caveat, Caveats
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.geometry import points
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.doubt import noise
from tvp_gpu_tools.geometry.fit import Fit
from tvp_gpu_tools.once import once
from tvp_gpu_tools.reading import DRAWS
from tvp_gpu_tools.scene import Scene
from tvp_gpu_tools.sketch import Sketch
from tvp_gpu_tools.typical import typical
from tvp_gpu_tools.worker_process import cached_only

VAGUEST_REFERENCE = 0.2

Vqa = Callable[[str, Pixels], str]


@dataclass(frozen=True)
class Located:
    thing: Thing
    fit: Fit
    boxes: Box
    """The best estimate and its draws, in metres."""


def side_m(boxes: Box, side: Side) -> Floats:
    width, height, depth = np.moveaxis(boxes.sides_m, -1, 0)
    return np.asarray({"width": width, "height": height, "depth": depth, "length": np.maximum(width, depth)}[side])


class Look:
    def __init__(self, scene: Scene, frame: Frame, reference: Reference | None = None, vqa: Vqa | None = None) -> None:
        self.scene = scene
        self.frame = frame
        self.sketch = Sketch()
        self.pictures: list[Pixels] = []
        self.reference = reference
        self._vqa = vqa
        self._cast: list[Thing] = []
        self._ruler: tuple[Thing, Side, float] | None = None

    def introduce(self, things: Iterable[Thing]) -> None:
        """Name the objects in play. One may stand on another, and the first known size can set the scale."""
        for thing in things:
            if thing not in self._cast:
                self._cast.append(thing)
            if thing.known_m and not (self.reference or self._ruler or "scale" in vars(self)):
                known = [(thing, side, length) for side in get_args(Side) if (length := getattr(thing.known_m, side))]
                self._ruler = max(known, key=lambda each: each[2], default=None)

    @once
    def scale(self) -> Floats:
        """Metres per unit of the scene, as draws."""
        if reference := self.reference:
            length_m = reference.length_m or _standard_length_m(reference)
            if reference.points:
                a, b = (self._unscaled_point(Spot(pixel=pixel, on=reference.on)) for pixel in reference.points)
                lengths = np.linalg.norm(a - b, axis=-1)
                self.sketch.span(np.array([a[0], b[0]]), f"known: {length_m:.3g} m")
            else:
                thing = Thing(label=str(reference.label), bbox=reference.bbox)
                lengths = side_m((found := self._unscaled(thing, 1.0)).boxes, reference.side)
                self.sketch.wireframe(found.fit.box, thing.label, f"known {reference.side}: {length_m:.3g} m", [])
        elif self._ruler:
            thing, side, length_m = self._ruler
            lengths = side_m(self._unscaled(hints.without_size(thing), 1.0).boxes, side)
        else:
            return self.scene.doubt.scale
        if (
            lengths[0] <= 0
            or np.subtract(*np.quantile(np.log(lengths + 1e-9), [0.75, 0.25])) / 1.35 > VAGUEST_REFERENCE
        ):
            if not self.reference:
                return self.scene.doubt.scale
            raise UserError(
                "bad_hint", "The reference is too short or too hidden to set the scale; give a longer one in full view."
            )
        return np.asarray(length_m / lengths)

    @property
    def caveats(self) -> Caveats:
        """What bears on every length in the photo."""
        lens, by_lines = self.scene.lens, self.scene.calibration.by_lines
        if lens and contradicts(by_lines, lens.focal_px):
            return (Caveat("focal", figure=by_lines.camera.focal_px / lens.focal_px),)
        return ()

    def locate(self, thing: Thing) -> Located:
        self.introduce([thing])
        found = self._unscaled(thing, float(self.scale[0]))
        boxes = found.boxes.scaled(self.scale)
        known = hints.known_sides_m(thing)
        return Located(
            found.thing, found.fit, Box(boxes.base_m, np.where(np.isnan(known), boxes.sides_m, known), boxes.yaw)
        )

    def point(self, spot: Spot) -> Floats:
        return self._unscaled_point(spot) * self.scale[:, None]

    @property
    def camera_position_m(self) -> Floats:
        return self.scene.stage.camera.position * self.scale[:, None]

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """For re-runs on draws, which run no network and leave no marks."""
        sketch, self.sketch = self.sketch, Sketch()
        try:
            with cached_only():
                yield
        finally:
            self.sketch = sketch

    def ask(self, question: str, box_xyxy: list[float] | None) -> str:
        if self._vqa is None:
            raise UserError("needs_model", "vqa needs a language model; set TVP_MODEL, or call it through MCP.")
        pixels = self.scene.photo.pixels
        if box_xyxy:
            box = np.reshape(box_xyxy, (2, 2))
            (left, top), (right, bottom) = np.maximum(box + [[-1], [1]] * (0.1 * np.ptp(box, axis=0) + 8), 0).astype(
                int
            )
            pixels = pixels[top:bottom, left:right]
        return self._vqa(question, pixels)

    def _unscaled(self, thing: Thing, scale: float, under: int = 0) -> Located:
        support_m = None
        if thing.support and thing.support not in ("floor", *hints.RAISED):
            if under > 4:
                raise UserError("bad_hint", f"The {thing.label} ends up standing on itself; correct its support.")
            named = [
                other for other in self._cast if other.label.casefold() == thing.support.casefold() and other != thing
            ]
            base = self._unscaled(
                hints.without_size(named[0]) if len(named) == 1 else Thing(label=thing.support), scale, under + 1
            )
            support_m = float(base.fit.box.base_m[1] + base.fit.box.sides_m[1])
        candidates, chances = self._candidates(thing)
        fit = self.scene.fit(candidates[0], scale, support_m)
        boxes = fit.boxes
        for rival, chance in zip(candidates[1:], chances[1:], strict=True):
            swapped = np.append(False, np.random.default_rng(len(thing.label)).random(DRAWS) < chance)
            boxes = boxes.where(swapped, self.scene.fit(Thing(label=rival.label, bbox=rival.bbox), scale, None).boxes)
        if not thing.bbox:
            errors = noise(np.random.default_rng(zlib.crc32(repr(candidates[0].bbox).encode())), DRAWS, 1)
            boxes = replace(boxes, sides_m=boxes.sides_m * np.exp(self.scene.detector.unchecked_box_sigma * errors))
        return Located(candidates[0], fit, self.scene.doubt.stretch(boxes, fit.assumed))

    def _candidates(self, thing: Thing) -> tuple[list[Thing], Floats]:
        """The object with its box, then whatever else the label might have meant, with the chance of each."""
        if thing.bbox:
            return [thing], np.ones(1)
        found = self.scene.find(thing.label)
        if not found:
            raise UserError("not_found", f"No '{thing.label}' was found; try a plainer name, or give its bbox.")
        scores = np.array([each.score for each in found])
        if (scores >= self.scene.detector.ambiguous_share * scores[0]).sum() > 1:
            candidates = [{"bbox": self.frame.outward(each.box_xyxy), "score": round(each.score, 2)} for each in found]
            for number, each in enumerate(found, 1):
                self.sketch.outline(each.box_xyxy, f"{thing.label} {number}")
            raise UserError(
                "ambiguous",
                f"'{thing.label}' matches {len(found)} objects; give the bbox of the one you mean.",
                {"candidates": candidates},
            )
        weights = scores[:2] ** 3
        return [thing.model_copy(update={"bbox": each.box_xyxy}) for each in found[:2]], weights / weights.sum()

    def _unscaled_point(self, spot: Spot) -> Floats:
        doubt, pixel = self.scene.doubt, np.array(spot.pixel)
        if spot.on == "surface":
            return points.on_surface(self.scene.stage, doubt, pixel)
        if spot.wall:
            return points.on_wall(doubt, pixel, np.array(spot.wall))
        return points.on_level(doubt, pixel, spot.height_m / self.scale if spot.height_m else 0.0)


def _standard_length_m(reference: Reference) -> float:
    usual = typical(reference.label or "")
    if usual.overall_sigma > 0 or reference.side != "length":
        raise UserError("bad_input", "The reference has no length; add length_m, in metres.")
    return float(usual.sides_m.max())
