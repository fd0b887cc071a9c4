"""A photo's 3D space when it has a survey, or a reference between two points: all of it follows the one solve."""

from dataclasses import replace

import numpy as np

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.arguments import Reference, Spot, Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.reading import DRAWS
from tvp_gpu_tools.contract.survey import About, Plane, Point, Span, Survey
from tvp_gpu_tools.geometry.depth_errors import Field
from tvp_gpu_tools.geometry.doubt import Doubt
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.geometry.fusing import Fused
from tvp_gpu_tools.geometry.other_outlines import Viewpoint
from tvp_gpu_tools.geometry.points import POINT_DEPTH_SIGMAS, depths_around
from tvp_gpu_tools.geometry.room import Floor
from tvp_gpu_tools.geometry.sighting import Sighting
from tvp_gpu_tools.geometry.snapping import snapped
from tvp_gpu_tools.geometry.warping import warped
from tvp_gpu_tools.once import once
from tvp_gpu_tools.scene.hints import SurveyedPoint
from tvp_gpu_tools.scene.pairing import View
from tvp_gpu_tools.scene.space import Space, nearest
from tvp_gpu_tools.scene.triangulation import Triangulation
from tvp_gpu_tools.solve.evidence.depth import DepthMap
from tvp_gpu_tools.solve.evidence.gravity import BY_HABIT, Gravity
from tvp_gpu_tools.solve.evidence.lens import Lens, exif_lenses, usual_lens
from tvp_gpu_tools.solve.evidence.other_photos import Further
from tvp_gpu_tools.solve.surveyed import Solved, solve_survey
from tvp_gpu_tools.solve.unknowns import PITCH
from tvp_gpu_tools.solve.witness import Tie

ENDS = ("reference start", "reference end")
SURVEYED_LENS_SIGMA = 0.25
"""Narrower than usual: a survey that is a little wrong can pull the focal length a long way."""
MODEL_SCALE, SURVEYED_MODEL_SCALE = 1.5, 3.0
"""A reference that is out by more than this shows a model of a room, or a misjudged one. It is solved at the size
that it looks, where the other evidence agrees with it, and is scaled afterwards. A survey seldom
misjudges a whole room, and more often one end of the reference, so it gets a wider limit."""


class SurveyedSpace(Space):
    def __init__(self, earlier: Space, survey: Survey, reference: Reference | None = None) -> None:
        """`earlier` is the space without the reference if there is one, and else without the survey."""
        super().__init__(earlier.scene, earlier.vouched, earlier.others)
        self._earlier, self._reference, self._given = earlier, reference, survey
        self._survey, self._ends = _with_ends(Survey() | survey.without(set()), reference, self.scene.photo.size)
        self._needs_depth = bool(self.scene.sensor) or not self._survey.stands_alone

    @once
    def _model_scale(self) -> float:
        if not (reference := self._reference) or not reference.length_m:
            return 1.0
        start, end = (self._earlier.point(Spot(pixel=pixel, on=reference.on))[0] for pixel in reference.points or ())
        times = reference.length_m / max(float(np.linalg.norm(end - start)), 1e-9)
        limit = SURVEYED_MODEL_SCALE if self._given else MODEL_SCALE
        return 1.0 if 1 / limit < times < limit else times

    @once
    def _solved(self) -> Solved:
        self.vouched.check(self.scene)
        span = None
        if self._reference and self._reference.length_m:
            span = Span(between=self._ends, length_m=About(value=self._reference.length_m / self._model_scale))
        size, depth_map, lines = self.scene.photo.trimmed.size, self._depth_map(), self.scene.lines
        progress.report("Solving the survey")
        lenses, gravity = self._lenses(), self._gravity()
        return solve_survey(size, self._snapped(), span, lines, lenses, gravity, depth_map, DRAWS, self._further())

    def _further(self, on_gauge: Floats | None = None) -> Further | None:
        if not (self.others and self.others.views):
            return None
        is_mismatched = self._earlier.is_mismatched if self._needs_depth else None
        return self.others.evidence(self._snapped(), on_gauge, is_mismatched)

    def is_mismatched(self, pixel: Floats) -> bool:
        return self._earlier.is_mismatched(pixel)

    @once
    def triangulation(self) -> Triangulation | None:
        if not (self.others and self.others.views):
            return None
        return Triangulation(self.others, self._solved.draws, self.doubt.scale / self._model_scale)

    @property
    def _is_sure_of_the_steps(self) -> bool:
        """With no depth map. A step aside looks much the same through any lens, and gives other depths through each."""
        return bool((self.scene.lens or self.scene.photo.exif_focal_px) and self.others and self.others.share_its_lens)

    def _triangulates(self, place: Thing | Spot) -> bool:
        """Whether it is a point whose depth the other photos give by themselves."""
        if not (isinstance(place, Spot) and place.on == "surface" and self.others) or self.scene.sensor:
            return False
        if not (self._needs_depth or self._is_sure_of_the_steps) or not self.triangulation:
            return False
        if place.point and any(each and each.is_clear for each in self.sightings(place)):
            return True
        return self.triangulation.is_sharp_at(np.array(self.pixel_of(place)) - self.scene.trim.origin)

    def point(self, spot: Spot, scale: Floats | float = 1.0) -> Floats:
        if spot.on != "surface" or self.name_of(spot) or self.scene.sensor or not self.triangulation:
            return super().point(spot, scale)
        marked = np.array(spot.pixel)
        self.scene.trim.check(marked)
        pixel = marked - self.scene.trim.origin
        if not self._needs_depth and self._triangulates(spot):
            return self.triangulation.point(pixel)
        if not self.triangulation.counts_at(pixel):
            return super().point(spot, scale)
        by_map_m = self.camera.in_camera_frame(super().point(spot))[:, 2]
        return self.triangulation.point(pixel, by_map_m, self._by_map(pixel)[1])

    def _by_map(self, pixel: Floats) -> tuple[float, float]:
        """The logarithm of the corrected map's depth at a pixel of the trimmed photo, and its doubt."""
        (log_depth,), (own_sigma,) = depths_around(self.stage, pixel[None] + self.scene.trim.origin)
        return float(log_depth), float(np.hypot(own_sigma, self._fused.sigmas_at(pixel[None])[0]))

    def sightings(self, spot: Spot) -> list[Sighting | None]:
        if not self.others:
            return []
        if (name := self.name_of(spot)) is None:
            return self.others.sightings(np.array(spot.pixel) - self.scene.trim.origin)
        unknowns = self._solved.draws.unknowns
        return self.others.sightings(
            unknowns.pixels[unknowns.names.index(name)], self._survey.points[name].other_pixels
        )

    @property
    def other_cameras(self) -> list[tuple[View, Viewpoint]]:
        found = self.triangulation
        return [*zip(found.others.views, found.viewpoints(), strict=True)] if found else []

    def _snapped(self) -> Survey:
        pixels = np.reshape([point.pixel for point in self._survey.points.values()], (-1, 2))
        marks = snapped(self.scene.photo.trimmed.pixels, pixels - self.scene.trim.origin)
        points = {
            name: point.model_copy(update={"pixel": mark})
            for (name, point), mark in zip(self._survey.points.items(), marks.tolist(), strict=True)
        }
        return self._survey.model_copy(update={"points": points})

    def _depth_map(self) -> DepthMap | None:
        return DepthMap(self._unbent, self.scene.scale.sigma, not self.scene.sensor) if self._needs_depth else None

    @property
    def _unbent(self) -> Stage:
        """The solve works in the pixels of the trimmed photo."""
        pixels = np.reshape([point.pixel for point in self._survey.points.values()], (-1, 2))
        return self.scene.trim.stage_in(self.scene.filled_at(self._earlier.mapped, pixels))

    @property
    def mapped(self) -> Stage:
        return self._earlier.mapped

    def _lenses(self) -> list[Lens]:
        if self.scene.lens:
            return [self.scene.lens]
        photo = self.scene.photo.trimmed
        by_exif = exif_lenses(photo.exif_focal_px, photo.size)
        return [*by_exif, replace(usual_lens(photo.size), sigma=SURVEYED_LENS_SIGMA)]

    def _gravity(self) -> Gravity:
        if self.scene.sensor and (sensed := self.scene.calibration.sensed_gravity):
            return sensed
        if up := self.scene.photo.accelerometer_up:
            return Gravity.of_accelerometer(up)
        if not self._needs_depth:
            return BY_HABIT
        stage = self._earlier.mapped
        if self.scene.is_from_above:
            return Gravity.from_above(stage.patches, stage.camera)
        return Gravity.of_surfaces(stage.patches, stage.camera, stage.camera.focal_px * np.exp([-0.3, 0, 0.3]))

    @once
    def doubt(self) -> Doubt:
        draws, camera = self._solved.draws, self._solved.orientation.camera
        focal = draws.focal_px / camera.focal_px
        scale = self._solved.scale / focal if self.scene.sensor else self._solved.scale
        # `Doubt` keeps the principal point and the horizon fixed, so its tilt is what moves the horizon.
        lowered = (draws.centre_px[:, 1] - camera.centre_px[1]) / draws.focal_px * np.cos(camera.pitch) ** 2
        tilt = draws[PITCH] - lowered - np.arctan2(np.sin(camera.pitch), np.cos(camera.pitch) * focal)
        field = Field.draw(np.random.default_rng(0), DRAWS)
        camera = self.scene.trim.camera_out(camera)
        return Doubt(camera, scale * self._model_scale, focal, tilt, draws.height_m / camera.height_m / scale, field)

    @once
    def surface_doubt(self) -> Doubt:
        """The depth map has the solve's own error at a surveyed point, and more with the distance from one."""
        draws, stage, doubt = self._solved.draws, self.stage, self.doubt
        pixels, shared = draws.unknowns.pixels + self.scene.trim.origin, doubt.scale / doubt.scale[0] * doubt.focal
        errors = np.log(draws.depths_m / draws.depths_m[0] / shared[:, None]) / (POINT_DEPTH_SIGMAS * stage.depth_sigma)
        places = pixels / max(stage.camera.size), np.log(stage.depth_at(pixels))
        return replace(doubt, field=doubt.field.through(places, errors))

    @once
    def stage(self) -> Stage:
        return self._warped()

    def _warped(self) -> Stage:
        solved, doubt = self._solved, self.doubt
        floor = Floor(doubt.camera.height_m, float(np.log(doubt.floor).std()), self.shows_the_floor)
        unbent = self._scaled_map
        if self.triangulation and not self.scene.sensor:
            unbent = replace(unbent, depth_m=self._fused.depth_m)
        stage = warped(unbent, solved.orientation.camera, floor, *self._anchors(unbent), levels=not self.triangulation)
        stage = self.scene.trim.stage_out(stage)
        return replace(stage, room_yaw=self.room_yaw, room_yaw_sigma=solved.orientation.room_yaw_sigma)

    @property
    def _scaled_map(self) -> Stage:
        return self._unbent.scaled(self._solved.map_factor) if self._needs_depth else self.scene.calibration.stage

    @once
    def _fused(self) -> Fused:
        """Always from the network's own map, as a second correction would count every match twice."""
        assert self.triangulation
        own_m = self.scene.calibration.stage.depth_m
        return self.triangulation.correct(own_m * np.median((self._scaled_map.depth_m / own_m)[::8, ::8]))

    def _anchors(self, unbent: Stage) -> tuple[Floats, Floats]:
        """Pixels whose depths are known better than the depth map knows them, and those depths."""
        pixels, depths_m = self._solved.draws.unknowns.pixels, self._solved.draws.depths_m[0].copy()
        matched = slice(len(self._survey.points), None)  # These are in the map already, and hold it in place.
        depths_m[matched] = unbent.depth_at(pixels[matched])
        return pixels, depths_m

    @once
    def surveyed(self) -> dict[str, SurveyedPoint]:
        points = self._solved.draws.points_world / (self.doubt.scale / self._model_scale)[:, None, None]
        depths_m = self._solved.draws.depths_m / (self.doubt.scale / self._model_scale * self.doubt.focal)[:, None]
        return {
            name: SurveyedPoint(point.pixel, points[:, row], depths_m[:, row])
            for row, (name, point) in enumerate(self._survey.points.items())
        }

    @once
    def survey(self) -> Survey:
        return Survey() | self._given.without(set())

    @property
    def scale_sigma(self) -> float:
        return float(np.log(self.doubt.scale).std())

    @property
    def room_yaw(self) -> float:
        return self._solved.orientation.room_yaw

    @property
    def shows_the_floor(self) -> bool:
        return self._survey.shows_the_floor or (self._needs_depth and self._earlier.mapped.floor.seen)

    @property
    def sources(self) -> dict[str, str]:
        if not self._given:
            return self.unsurveyed.sources
        stated = "EXIF, lines and the survey" if self.scene.photo.exif_focal_px else "lines and the survey"
        scale = "depth sensor" if self.scene.sensor else "the survey"
        return {
            "focal_px": "given" if self.scene.lens else stated,
            "up": "lines and the survey",
            "height_m": "the survey",
            "scale": scale,
        }

    @property
    def notes(self) -> tuple[str, ...]:
        return self.unsurveyed.notes if self._needs_depth else ()

    @property
    def uprights(self) -> dict[str, Floats]:
        draws, scale = self._solved.draws, self.doubt.scale[0] / self._model_scale
        return {name: draws.values[0, columns] / [1, scale] for name, columns in draws.unknowns.uprights.items()}

    @property
    def outvoted(self) -> list[Tie]:
        undefined = (Tie("is among the points", (name,)) for name in self._given.undefined)
        return [*undefined, *self._solved.outvoted, *(self.others.denied(self._snapped()) if self.others else ())]

    @property
    def unsurveyed(self) -> Space:
        return self._earlier.unsurveyed

    @property
    def without_reference(self) -> Space:
        return self._earlier if self._reference else self


def _with_ends(survey: Survey, reference: Reference | None, size: tuple[int, int]) -> tuple[Survey, list[str]]:
    """With the reference's two ends among its points, and their names."""
    if not (reference and reference.points):
        return survey, []
    marked = {name: point.pixel for name, point in survey.points.items()}
    names = [nearest(marked, pixel, size) or end for pixel, end in zip(reference.points, ENDS, strict=True)]
    if names[0] == names[1]:
        names = list(ENDS)
    new = {name: Point(pixel=pixel) for name, pixel in zip(names, reference.points, strict=True) if name not in marked}
    planes = [Plane(kind="floor", points=names)] if reference.on == "floor" else []
    return survey | Survey(points=new, planes=planes), names
