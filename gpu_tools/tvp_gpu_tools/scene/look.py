"""One caller's look at a photo: their pixels, what they know of its scale, and what has been drawn for them."""

import itertools
import math
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from tvp_gpu_tools.contract.arguments import Reference, Sides, Spot, Thing
from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.contract.caveats import Caveat, Caveats, joined
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Frame, Side
from tvp_gpu_tools.contract.gauges import NAMED
from tvp_gpu_tools.contract.reading import DRAWS
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.doubt import noise
from tvp_gpu_tools.geometry.fit import Fit
from tvp_gpu_tools.networks.permission import May, at_most
from tvp_gpu_tools.once import once
from tvp_gpu_tools.scene import hints, objections
from tvp_gpu_tools.scene.cast import Cast
from tvp_gpu_tools.scene.detection import overlap
from tvp_gpu_tools.scene.objections import Claim, Contradicted, Objection
from tvp_gpu_tools.scene.rulers import Ruler, common_scale, with_prior
from tvp_gpu_tools.scene.sketch import Sketch
from tvp_gpu_tools.scene.space import Space
from tvp_gpu_tools.scene.typical import typical

SAME_BOX = 0.7

Vqa = Callable[[str, Pixels], str]

SHORTEST_REFERENCE = 0.05
"""Of the picture's long side."""


@dataclass(frozen=True)
class Located:
    thing: Thing
    fit: Fit
    boxes: Box
    """The best estimate and its draws, in metres."""
    dropped: Caveats
    """The hints that were left out, which `thing` no longer has."""


def side_m(boxes: Box, side: Side) -> Floats:
    width, height, depth = np.moveaxis(boxes.sides_m, -1, 0)
    return np.asarray({"width": width, "height": height, "depth": depth, "length": np.maximum(width, depth)}[side])


@dataclass(frozen=True)
class Scaling:
    draws: Floats
    objections: tuple[Objection, ...]


class Look:
    """A known size that the photo contradicts is refused unless `confirmed`. Other claims are refused by `check`."""

    def __init__(
        self,
        space: Space,
        frame: Frame,
        reference: Reference | None = None,
        vqa: Vqa | None = None,
        *,
        confirmed: bool = False,
    ) -> None:
        self.space, self.scene = space, space.scene
        self.frame = frame
        self.sketch = Sketch()
        self.pictures: list[Pixels] = []
        self.reference = reference
        self._vqa = vqa
        self._confirmed = confirmed
        self._cast = Cast()
        self._moved_late = False

    def attend(self, places: Sequence[Thing | Spot] | None = None) -> None:
        """Before these are measured, or with None anything at all: move to a space that can place them."""
        if (space := self.space.for_places(places)) is not self.space:
            self.sketch.rub_out_reference(self.reference.points if self.reference else None)
            self.space, self._moved_late = space, self._moved_late or bool(self.sketch.marks_px)
            vars(self).pop("_scaling", None)

    def introduce(self, things: Iterable[Thing]) -> None:
        """Name the objects in play. One may stand on another, and known sizes set the scale."""
        if self._cast.add(things, scale_was_used="_scaling" in vars(self)):
            vars(self).pop("_scaling", None)

    def restart(self) -> bool:
        """After a program's run: whether something was learned too late for it, in which case its marks are wiped."""
        moved_late, self._moved_late = self._moved_late, False
        if not (self._cast.restart() or moved_late):
            return False
        vars(self).pop("_scaling", None)
        self.sketch, self.pictures = Sketch(), []
        return True

    def check(self, claims: Collection[Claim], pinned: Reference | None = None) -> None:
        """Refuse any of these claims that the photo contradicts, or a reference that the pinned one does."""
        _refuse(each for each in self.space.objections if each.claim in claims)
        if self.reference and "reference" in claims:
            _refuse(self._scaling.objections)
            if (
                pinned
                and not (pinned.gauge or self.reference.gauge)
                and not (earlier := self._ruler(pinned, "the pinned reference")).is_vague
            ):
                ruler = self._ruler(self.reference, "the new reference")
                fix = 'correct it, or add "pin": true to replace the pinned one'
                _refuse([objections.to_pair("reference", ruler, earlier, fix)])

    @property
    def scale(self) -> Floats:
        """Metres per unit of the scene, as draws."""
        return self._scaling.draws

    @property
    def caveats(self) -> Caveats:
        """What bears on every length in the photo."""
        objected = (each.caveat for each in (*self.space.objections, *self._scaling.objections))
        return joined(objected, self.space.others.caveats if self.space.others else ())

    @once
    def _scaling(self) -> Scaling:
        # Sorted, so that the order in which they were named makes no difference.
        sizes = [ruler for thing in sorted(self._cast.sized, key=repr) if (ruler := self._known_size(thing))]
        if self.space.gauged or (self.reference and self.reference.gauge):
            draws, found = self.space.doubt.scale, list[Objection | None]()
            pairs = [(Ruler("the reference", 1.0, 1 / draws), size) for size in sizes]
            self._sketch_gauge()
        elif self.reference:
            reference = self._ruler(self.reference, "the reference")
            is_in_the_solve = self.space.without_reference is not self.space
            # The solve weighs doubtful depths at the ends, so there only the length in the picture has to be enough.
            ends, least_px = self.reference.points, SHORTEST_REFERENCE * max(self.scene.photo.size)
            is_long = ends and is_in_the_solve and math.dist(*ends) > least_px
            if reference.is_vague and not (is_long or (ends and self.space.without_reference.surveyed)):
                raise UserError(
                    "bad_hint",
                    "The reference is too short or too hidden to set the scale; give a longer one in full view.",
                )
            pairs = [(reference, size) for size in sizes]
            draws = self.space.doubt.scale if is_in_the_solve else self._weighed(reference.scale)
            found = [self._objection("reference", reference)]
            if found[0] and self.reference.points:  # It may be the survey that is wrong.
                found = [
                    self._objection("reference", self._ruler(self.reference, "the reference", self.space.unsurveyed))
                ]
        else:
            draws = self._weighed(common_scale(sizes)) if sizes else self.space.doubt.scale
            pairs, found = list(itertools.combinations(sizes, 2)), [self._objection("known_m", size) for size in sizes]
        fix = "correct one, or give the less certain as expected_m"
        found += [objections.to_pair("known_m", second, first, fix) for first, second in pairs]
        raised = tuple(each for each in found if each)
        if not self._confirmed:
            _refuse(each for each in raised if each.claim == "known_m")
        return Scaling(draws, raised)

    def _sketch_gauge(self) -> None:
        if gauged := self.space.gauged:
            gauge = gauged.sighting.gauge
            sides = gauge.size_m if gauge.shape == "rectangle" else gauge.size_m[:1]
            self.sketch.rim(gauged.sighting.rim_px, f"known: {' x '.join(f'{side * 1000:.4g}' for side in sides)} mm")

    def _weighed(self, by_rulers: Floats) -> Floats:
        return by_rulers if self.scene.sensor else with_prior(by_rulers, self.space.doubt.scale)

    def _objection(self, claim: Claim, ruler: Ruler) -> Objection | None:
        if self.scene.sensor:
            return objections.to_sensed_scale(claim, ruler, self.space.doubt.scale)
        return objections.to_scale(claim, ruler, lambda: self.scene.familiar_things)

    def _ruler(self, reference: Reference, name: str, space: Space | None = None) -> Ruler:
        if not (length_m := reference.length_m):
            raise UserError(
                "bad_input",
                f"The reference has no size; add length_m, size_m or a coin's diameter_m, or name one of {NAMED}.",
            )
        if reference.points:
            ends = [Spot(pixel=pixel, on=reference.on) for pixel in reference.points]
            ends_world = np.array([self.space.point(end)[0] for end in ends])
            self.sketch.span(ends_world, f"known: {length_m:.3g} m", reference.points)
            a, b = map((space or self.space.without_reference).point, ends)
            return Ruler(name, length_m, np.linalg.norm(a - b, axis=-1))
        found = self._unscaled(_thing_of(reference), 1.0)
        self.sketch.wireframe(found.fit.box, found.thing.label, f"known {reference.side}: {length_m:.3g} m", [])
        return Ruler(name, length_m, side_m(found.boxes, reference.side))

    def _known_size(self, thing: Thing) -> Ruler | None:
        """Its longest known side that the photo shows well."""
        thing = hints.self_consistent(thing)[0]
        boxes = self._unscaled(hints.without_size(thing), 1.0).boxes
        rulers = [
            Ruler(f"the {side} of the {thing.label}", length_m, side_m(boxes, side))
            for side in get_args(Side)
            if (length_m := getattr(thing.known_m, side))
        ]
        return max((ruler for ruler in rulers if not ruler.is_vague), key=lambda ruler: ruler.length_m, default=None)

    def locate(self, thing: Thing) -> Located:
        self.attend([thing])
        self.introduce([thing])
        thing = self._with_reference(thing)
        found = self._unscaled(thing, float(self.scale[0]))
        boxes, known = found.boxes.scaled(self.scale), hints.known_sides_m(found.thing)
        if np.isfinite(known).any():
            sides_m = boxes.sides_m
            if not found.fit.lying:  # Its other sides are in proportion to that one, whatever the photo's scale.
                sides_m = sides_m * np.exp(np.nanmean(np.log(known / sides_m), -1, keepdims=True))
            boxes = replace(boxes, sides_m=np.where(np.isnan(known), sides_m, known))
        return replace(found, boxes=boxes)

    def _with_reference(self, thing: Thing) -> Thing:
        """The object that is the reference has the reference's length."""
        reference = self.reference
        if not (reference and reference.label and reference.length_m) or thing.known_m:
            return thing
        boxes = [self._candidates(each)[0][0].bbox or [] for each in (thing, _thing_of(reference))]
        is_it = overlap(*boxes)[0] > SAME_BOX and typical(thing.label) is typical(reference.label)
        return thing.model_copy(update={"known_m": Sides(**{reference.side: reference.length_m})}) if is_it else thing

    def point(self, spot: Spot) -> Floats:
        self.attend([spot])
        return self.space.point(spot, self.scale) * self.scale[:, None]

    @property
    def camera_position_m(self) -> Floats:
        return self.space.camera.position * self.scale[:, None]

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """For re-runs on draws, which run no network and leave no marks."""
        sketch, self.sketch = self.sketch, Sketch()
        try:
            with at_most(May.READ_THE_CACHE):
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

    def _unscaled(self, thing: Thing, scale: float) -> Located:
        candidates, chances = self._candidates(thing)
        boxed, support_m, unsupported = candidates[0], None, []
        if base := self._base_of(thing):
            support_m = None if self._is_in_a_circle(thing) else self._top_m(base, boxed, scale)
            if support_m is None:
                boxed, unsupported = boxed.model_copy(update={"support": None}), [Caveat("no_support", thing.label)]
        boxed, fit, dropped = self.space.fit_to_sound_hints(boxed, scale, support_m)
        boxes = fit.boxes
        for rival, chance in zip(candidates[1:], chances[1:], strict=True):
            swapped = np.append(False, np.random.default_rng(len(thing.label)).random(DRAWS) < chance)
            boxes = boxes.where(swapped, self.space.fit(Thing(label=rival.label, bbox=rival.bbox), scale, None).boxes)
        if not (thing.bbox or fit.lying):
            errors = noise(np.random.default_rng(zlib.crc32(repr(candidates[0].bbox).encode())), DRAWS, 1)
            boxes = replace(boxes, sides_m=boxes.sides_m * np.exp(self.scene.detector.unchecked_box_sigma * errors))
        boxes = boxes if fit.lying else self.space.doubt.stretch(boxes, fit.assumed)
        return Located(boxed, fit, boxes, joined(unsupported, dropped))

    def _base_of(self, thing: Thing) -> Thing | None:
        """The object that it is said to stand on."""
        if not thing.support or thing.support in ("floor", *hints.RAISED):
            return None
        named = [
            other
            for other in self._cast.things
            if other.label.casefold() == thing.support.casefold()
            and hints.without_size(other) != hints.without_size(thing)
        ]
        return hints.without_size(named[0]) if len(named) == 1 else Thing(label=thing.support)

    def _is_in_a_circle(self, thing: Thing) -> bool:
        stack = [hints.without_size(thing)]
        while (base := self._base_of(stack[-1])) and base not in stack:
            stack.append(base)
        return base == stack[0]

    def _top_m(self, base: Thing, under: Thing, scale: float) -> float | None:
        """None unless it is one object, and another than the one that it is `under`."""
        try:
            found = self._unscaled(base, scale)
        except UserError as error:
            if error.code not in ("not_found", "ambiguous"):
                raise
            return None
        if overlap(found.thing.bbox or [], under.bbox or [])[0] > SAME_BOX:
            return None
        return float(found.fit.box.base_m[1] + found.fit.box.sides_m[1])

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


def _thing_of(reference: Reference) -> Thing:
    return Thing(label=str(reference.label), bbox=reference.bbox)


def _refuse(found: Iterable[Objection | None]) -> None:
    for objection in found:
        if objection and objection.reason:
            raise Contradicted(objection)
