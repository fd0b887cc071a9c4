"""What can be seen in one photo with no help: its lines, depths, calibration and scale, and the objects' outlines."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from tvp_gpu_tools.background import alongside
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import DRAWS
from tvp_gpu_tools.geometry.evidence import Stage, cells, gather, tidy
from tvp_gpu_tools.geometry.fit import Fit, fit_box
from tvp_gpu_tools.geometry.frame_edge import sides_at_frame, to_frame
from tvp_gpu_tools.geometry.lines import Lines, find_lines
from tvp_gpu_tools.geometry.openings import closed
from tvp_gpu_tools.geometry.other_outlines import OtherOutline
from tvp_gpu_tools.geometry.panorama import is_panorama
from tvp_gpu_tools.geometry.sensed_ends import find_ends
from tvp_gpu_tools.geometry.surfaces import Patches, find_patches
from tvp_gpu_tools.networks.perception import Eyes
from tvp_gpu_tools.once import Memory, once
from tvp_gpu_tools.photos import sensor_depth
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene import hints, holding, objections
from tvp_gpu_tools.scene.calibration import SENSOR_DEPTH_SIGMA, Calibration, calibrate
from tvp_gpu_tools.scene.detection import NOT_THINGS, Detection, detect, overlap
from tvp_gpu_tools.scene.hints import SurveyedPoint
from tvp_gpu_tools.scene.objections import Objection
from tvp_gpu_tools.scene.scale import Scale, find_anchors, weigh, weigh_from_above
from tvp_gpu_tools.scene.trimming import Trim
from tvp_gpu_tools.scene.typical import common_labels, is_opening, typical
from tvp_gpu_tools.solve.evidence.gravity import BY_HABIT
from tvp_gpu_tools.solve.evidence.lens import Lens, usual_lens
from tvp_gpu_tools.solve.orientation import orient

SENSOR_SCALE_SIGMA = 0.007
MOST_UNSENSED, LEAST_SENSED = 0.05, 0.3
"""Shares of an object. With more in wide holes it needs the network, and with less measured it is no surer."""
UNKNOWN_SCALE_SIGMA = 0.4
BLANK_CONTRAST = 2.0


class Scene:
    """Its methods take and give the whole picture's pixels. Its properties are of `photo.trimmed`."""

    def __init__(
        self,
        photo: Photo,
        eyes: Eyes,
        lens: Lens | None = None,
        depth_file: Path | None = None,
        depth_unit_m: float | None = None,
    ) -> None:
        self.photo = photo
        self.detector = eyes.detector
        self.eyes = eyes
        self.trim = Trim(photo)
        self.lens = lens and self.trim.lens_in(lens)
        self.sensor = sensor_depth.read_depth(depth_file, photo, depth_unit_m) if depth_file else None
        self._found: Memory[list[Detection]] = Memory()

    @once
    def depth_m(self) -> Floats:
        if self.sensor is None:
            return self.eyes.depth_m(self.photo.trimmed)
        return self.sensor.filled_m(self.eyes.depth_m(self.photo.trimmed))

    @once
    def _patches(self) -> Patches:
        if self.sensor is None:
            return find_patches(self.depth_m)
        return find_patches(self.sensor.patched_m, self.sensor.depth_m > 0)

    def filled_at(self, stage: Stage, pixels: Floats) -> Stage:
        """A sensor's stage is made with no network, which is run only for pixels that lie in a wide hole."""
        if stage.gaps is None or (stage.gaps[cells(pixels, stage.camera.size)] <= sensor_depth.NARROW_GAP).all():
            return stage
        return self.trim.stage_out(self._filled(self.trim.stage_in(stage)))

    def _filled(self, stage: Stage) -> Stage:
        return replace(stage, depth_m=stage.depth_m * self.depth_m / self.calibration.stage.depth_m)

    @once
    def lines(self) -> Lines:
        if self.photo.trimmed.pixels[::4, ::4].std(axis=(0, 1)).max() < BLANK_CONTRAST:
            raise UserError("bad_image", "The picture is blank, so nothing in it can be measured; give another photo.")
        return find_lines(self.photo.trimmed.pixels)

    @once
    def is_panorama(self) -> bool:
        return is_panorama(self.lines, self.photo.trimmed.size)

    @once
    def is_from_above(self) -> bool:
        return holding.is_from_above(self.eyes, self.photo.trimmed, self._patches)

    @once
    def quarters_to_upright(self) -> int:
        """Anticlockwise. From straight above, every turn is upright."""
        return 0 if self.is_from_above else holding.quarters_to_upright(self.eyes, self.photo.trimmed)

    @once
    def calibration(self) -> Calibration:
        lines, depth_m = self.lines, self.sensor.patched_m if self.sensor else self.depth_m
        progress.report("Calibrating the camera")
        photo, source = self.photo.trimmed, self.sensor or self.eyes.depth_model
        return calibrate(photo, lines, depth_m, self._patches, self.lens, source, from_above=self.is_from_above)

    @once
    def scale(self) -> Scale:
        """What the depth map has to be multiplied by."""
        if self.sensor:
            return Scale(1.0, SENSOR_SCALE_SIGMA)
        _ = self.lines  # A blank picture is refused before any network runs.
        if self.is_from_above:  # This gets the depths, so that they do not queue behind the outlines.
            return weigh_from_above(self.eyes, self.photo.trimmed, self.calibration)
        anchors = find_anchors(self.eyes, self.photo.trimmed)
        with alongside(lambda: self._trace(anchors)):
            found = self.calibration
            progress.report("Finding the photo's scale")
            fits = [self._fit(found.stage, thing, 1.0, UNKNOWN_SCALE_SIGMA, None, {}) for thing in anchors]
        return weigh(self.eyes, found, [fit.log_overall for fit in fits])

    def _trace(self, things: list[Thing]) -> None:
        for thing in things:
            if not is_opening(thing.label):
                self._outline(np.array(thing.bbox))

    @once
    def objections(self) -> list[Objection]:
        """To the given lens and depth file."""
        found = [self.lens and objections.to_lens(self.lens, self.photo.trimmed, self.calibration.by_lines)]
        if self.sensor and not objections.is_plainly_right(self.calibration.stage, self.photo.trimmed):
            sensor_m, network_m = self.sensor.depth_m, self.eyes.depth_m(self.photo.trimmed)
            stage, valid = self.calibration.stage, sensor_m > 0
            zoom = np.log(stage.camera.focal_px / usual_lens(self.photo.trimmed.size).focal_px)
            excess = np.log(np.median(sensor_m[valid] / network_m[valid]))
            # The lens may have been misjudged, so the network's correction for it counts only in the file's favour.
            times = np.exp(min(excess, excess - self.eyes.depth_model.scale_error(zoom)[0], key=abs))
            height_m = stage.camera.height_m if stage.floor.seen else None
            to_unit = objections.to_depth_unit(float(times), self.sensor.unit_m, height_m)
            found.append(objections.to_depth_shape(sensor_m, network_m) or to_unit)
        return [objection for objection in found if objection]

    @once
    def objections_by_lines(self) -> list[Objection]:
        """Those that need no network."""
        photo = self.photo.trimmed
        if not self.lens:
            return []
        by_lines = orient(photo.size, self.lines, BY_HABIT, [usual_lens(photo.size)])
        return [objection] if (objection := objections.to_lens(self.lens, photo, by_lines)) else []

    @once
    def familiar_things(self) -> int:
        """How many pieces of furniture, people and cars there are."""
        return sum(typical(thing.label).on_floor > 0.9 for thing in find_anchors(self.eyes, self.photo.trimmed))

    def scored_boxes(self, labels: tuple[str, ...]) -> tuple[Floats, Floats]:
        boxes, scores = self.eyes.scored_boxes(self.photo.trimmed, labels)
        return self.trim.box_out(boxes), scores

    def name_of(self, box_xyxy: list[float]) -> str | None:
        """What the detector takes the thing in a box for, if it knows it."""
        boxes, scores = self.scored_boxes(common_labels())
        for index in np.argsort(-scores.max(-1)):
            if scores[index].max() < self.detector.anchor_score:
                break
            union, smaller = overlap(boxes[index], box_xyxy)
            label = common_labels()[int(scores[index].argmax())]
            if union > 0.1 and smaller > 0.7 and label not in NOT_THINGS:
                return label
        return None

    def outline(self, box_xyxy: Floats) -> tuple[Mask, Floats]:
        mask, box = self._outline(self.trim.box_in(box_xyxy))
        return np.pad(mask, self.photo.content.margins(self.photo.size)), self.trim.box_out(box)

    def _outline(self, box_xyxy: Floats) -> tuple[Mask, Floats]:
        """An object's mask and its box, which is taken to the frame where the object turns out to go that far."""
        wider = to_frame(box_xyxy, self.photo.trimmed.size)
        if (wider != box_xyxy).any():
            box_xyxy = np.where(sides_at_frame(self.eyes.mask(self.photo.trimmed, wider)), wider, box_xyxy)
        return self.eyes.mask(self.photo.trimmed, box_xyxy), box_xyxy

    def find(self, label: str) -> list[Detection]:
        return self._found.get(label, lambda: detect(self.detector, self.scored_boxes, label))

    def central_depth_m(self, box_xyxy: list[float]) -> float:
        middle = cells(np.reshape(box_xyxy, (2, 2)).mean(0) - self.trim.origin, self.photo.trimmed.size)
        return float((self.sensor and self.sensor.depth_m[middle]) or self.depth_m[middle])

    def fit(
        self,
        stage: Stage,
        thing: Thing,
        scale: float,
        scale_sigma: float,
        support_m: float | None,
        surveyed: Mapping[str, SurveyedPoint],
        others: tuple[OtherOutline, ...] = (),
    ) -> Fit:
        """`thing` must have its box. `scale` (metres per unit of the stage) matters only for a known size."""
        trim = self.trim
        return self._fit(
            trim.stage_in(stage),
            trim.thing_in(thing),
            scale,
            scale_sigma,
            support_m,
            trim.surveyed_in(surveyed),
            others,
        )

    def _fit(
        self,
        stage: Stage,
        thing: Thing,
        scale: float,
        scale_sigma: float,
        support_m: float | None,
        surveyed: Mapping[str, SurveyedPoint],
        others: tuple[OtherOutline, ...] = (),
    ) -> Fit:
        box = np.array(thing.bbox)
        beliefs = hints.beliefs_about(thing, stage.camera, scale, scale_sigma, support_m, surveyed)
        beliefs = replace(beliefs, other_outlines=others)
        if is_opening(thing.label):
            stage, mask = closed(stage, box)
        else:
            mask, box = self._outline(box)
        rng = np.random.default_rng(zlib.crc32(box.round().tobytes()))
        if stage.gaps is None or is_opening(thing.label):
            return fit_box(_for_boxes(stage), gather(stage, mask, box), beliefs, DRAWS, rng)
        region = tidy(mask, box)
        gaps = stage.gaps[region > 0]
        if np.mean(gaps > sensor_depth.NARROW_GAP) > MOST_UNSENSED:
            stage = self._filled(stage)
        if np.mean(gaps <= sensor_depth.NARROW_GAP) < LEAST_SENSED:
            stage = replace(stage, depth_sigma=self.eyes.depth_model.depth_sigma)
        evidence = gather(stage, mask, box)
        ends = find_ends(stage, region, evidence, may_be_raised=thing.support not in ("floor", "wall", "ceiling"))
        fit = fit_box(_for_boxes(stage), evidence, ends.resting(beliefs) if ends else beliefs, DRAWS, rng)
        return ends.held(fit, beliefs, rng) if ends else fit


def _for_boxes(stage: Stage) -> Stage:
    """However fine the sensor, things are not quite the shapes that are fitted to them."""
    return replace(stage, depth_sigma=max(stage.depth_sigma, SENSOR_DEPTH_SIGMA))
