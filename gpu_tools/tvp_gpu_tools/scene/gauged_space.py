"""A photo's 3D space when its reference is a gauge, which gives a plane as well as the scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvp_gpu_tools.contract.arguments import Reference, Spot, Thing, Trace
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.gauges import Gauge
from tvp_gpu_tools.contract.reading import DRAWS
from tvp_gpu_tools.contract.survey import Point, Survey
from tvp_gpu_tools.geometry.camera import unit
from tvp_gpu_tools.geometry.doubt import noise
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.geometry.fit import Fit
from tvp_gpu_tools.geometry.points import GRAZING
from tvp_gpu_tools.geometry.quads import holds
from tvp_gpu_tools.geometry.snapping import miss_px
from tvp_gpu_tools.geometry.surfaces import is_one_surface, surface_round
from tvp_gpu_tools.geometry.tracing import SQUARE
from tvp_gpu_tools.once import once
from tvp_gpu_tools.scene import objections
from tvp_gpu_tools.scene.lying_things import fit_lying, is_lying
from tvp_gpu_tools.scene.objections import Objection
from tvp_gpu_tools.scene.rulers import Ruler
from tvp_gpu_tools.scene.space import Space
from tvp_gpu_tools.scene.surveyed_space import SurveyedSpace
from tvp_gpu_tools.solve.evidence.gauge import Sighting
from tvp_gpu_tools.solve.evidence.gravity import BY_HABIT, Gravity
from tvp_gpu_tools.solve.gauged import MIDDLE, Claims, Gauged, solve_gauged
from tvp_gpu_tools.solve.surveyed import Solved

POINTING_SIGMA, ON_AN_EDGE_SIGMA = 0.001, 0.0002
"""Of the picture's long side. Whoever lays down a sheet of paper also marks with care."""
ON_IT, UNDER_IT = 0.03, 0.15
"""How far the depth map may put a point, and what is round an object, off the plane, over the camera's distance."""
UNSEEN_THICKNESS = 0.004
ANCHORS = 30
LEVEL_ENOUGH = 0.4


class SpannedSpace(SurveyedSpace):
    """With a reference between two points. From above, or as a plane, that is a ruler lying on a level."""

    def __init__(self, earlier: Space, survey: Survey, reference: Reference) -> None:
        super().__init__(earlier, survey, reference)
        self._stated = reference

    def for_places(self, places: Sequence[Thing | Spot] | None) -> Space:
        is_asked_for = any(isinstance(place, Spot) and place.on == "reference" for place in places or ())
        return self._ruled if is_asked_for or (self._needs_depth and self.scene.is_from_above) else self

    @once
    def _ruled(self) -> Space:
        ends, length_m = np.array(self._stated.points), self._stated.length_m or 0.0
        start, end = (self._earlier.point(Spot(pixel=each, on=self._stated.on))[0] for each in ends.tolist())
        if not self.scene.is_from_above and abs(unit(end - start)[1]) > LEVEL_ENOUGH:
            raise UserError("bad_hint", "A reference that is not level gives no plane; give a rectangle's corners.")
        half = (ends[1] - ends[0]) / 2
        corners = ends.mean(0) + SQUARE @ np.array([half, half[::-1] * [-1, 1]])
        sigma_px = POINTING_SIGMA * max(self.scene.photo.size)
        trace = Trace(corners=corners.tolist(), sigmas_px=[sigma_px] * 4, blur_px=0.1)
        ruler = Gauge("ruler", (length_m, length_m), 1.0)
        return GaugedSpace(self._earlier, self._given, self._stated, ruler, trace, with_depth=True)


class GaugedSpace(SurveyedSpace):
    """It starts with no depth map. That tells only where the floor is, and what else is on the plane."""

    def __init__(
        self,
        earlier: Space,
        survey: Survey,
        reference: Reference,
        gauge: Gauge,
        trace: Trace,
        *,
        with_depth: bool = False,
    ) -> None:
        super().__init__(earlier, survey)
        self._stated, self._gauge, self._trace = reference, gauge, trace
        self._stands_alone = not self._needs_depth
        self._needs_depth = with_depth
        self._touches_the_floor = reference.on == "floor" or gauge.reaches_the_floor
        self._corners_px = np.array(trace.corners)
        self._survey |= Survey(points={MIDDLE: Point(pixel=self._corners_px.mean(0).tolist())})
        if not with_depth or self._is_close_up:
            self.vouched = replace(self.vouched, quarters_to_upright=0)

    def for_places(self, places: Sequence[Thing | Spot] | None) -> Space:
        needless = ("reference", "floor", "level", "wall") if self._touches_the_floor else ("reference",)
        if places is not None and all(
            isinstance(place, Spot) and (place.on in needless or self._triangulates(place)) for place in places
        ):
            return self
        return self._with_depth

    @once
    def _with_depth(self) -> Space:
        if self.scene.sensor:
            return self._earlier
        if self._needs_depth or self._stands_alone:
            return self
        return GaugedSpace(self._earlier, self._given, self._stated, self._gauge, self._trace, with_depth=True)

    @once
    def _is_close_up(self) -> bool:
        stage = self.scene.calibration.stage
        return self.scene.is_from_above or is_one_surface(stage.patches, stage.camera)

    @property
    def gauged(self) -> Gauged:
        return self._gauged

    @property
    def objections(self) -> list[Objection]:
        return self._objections

    @once
    def _gauged(self) -> Gauged:
        """In the whole picture's pixels."""
        self.vouched.check(self.scene)
        scene, origin, trace = self.scene, self.scene.trim.origin, self._trace
        sighting = Sighting(self._gauge, self._corners_px - origin, np.array(trace.sigmas_px), trace.blur_px)
        margin_px = 0.004 * max(scene.photo.size)
        on_it = [
            name
            for name, each in self._survey.points.items()
            if holds(self._corners_px, np.array(each.pixel), margin_px)
        ]
        claims = Claims(self._touches_the_floor, bool(self._stated.corners and self._stated.size_m), on_it)
        survey = self._snapped()
        size, depth_map = scene.photo.trimmed.size, self._depth_map()
        further = self._further(sighting.corners_px if self._gauge.shape == "rectangle" else None)
        found = solve_gauged(
            size,
            sighting,
            claims,
            survey,
            scene.lines,
            self._lenses(),
            self._known_gravity(),
            depth_map,
            DRAWS,
            further,
        )
        plane = replace(found.plane, centre_px=found.plane.centre_px + origin)
        return replace(
            found, plane=plane, sighting=replace(found.sighting, corners_px=found.sighting.corners_px + origin)
        )

    @once
    def _solved(self) -> Solved:
        return self.gauged.solved

    def _known_gravity(self) -> Gravity | None:
        is_level_in_doubt = self._needs_depth and self._is_close_up and self._gauge.shape != "ruler"
        if is_level_in_doubt and not self.scene.photo.accelerometer_up:
            return None
        return None if (gravity := self._gravity()) is BY_HABIT else gravity

    @once
    def _objections(self) -> list[Objection]:
        gauged, name = self.gauged, f"the {self._stated.label or 'reference'}"
        found = [objections.to_shape(name, self._gauge, gauged.plane.misshapen[0])]
        if self._needs_depth:
            length_m = max(self._gauge.size_m)
            ruler = Ruler(name, length_m, np.full(2, length_m / gauged.solved.map_factor), not self._stated.size_m)
            found.append(objections.to_scale("reference", ruler, lambda: self.scene.familiar_things))
        return [
            *(self.scene.objections if self._needs_depth or self.scene.sensor else self.scene.objections_by_lines),
            *filter(None, found),
        ]

    @property
    def without_reference(self) -> Space:
        return self._earlier

    @property
    def shows_the_floor(self) -> bool:
        return self._survey.shows_the_floor or self.gauged.shows_the_floor

    @property
    def sources(self) -> dict[str, str]:
        both = "lines and the reference"
        lens = "given" if self.scene.lens else f"EXIF, {both}" if self.scene.photo.exif_focal_px else both
        floor = "the lowest level surface in view" if self.shows_the_floor else "assumed, as no floor is in view"
        is_by_gauge = self.gauged.is_on_floor or self._touches_the_floor
        return {"focal_px": lens, "up": both, "height_m": "the reference" if is_by_gauge else floor}

    def point(self, spot: Spot, scale: Floats | float = 1.0) -> Floats:
        if name := self.name_of(spot):
            if name in self._on_its_plane:
                return self._on_plane(np.array(self.surveyed[name].pixel))
        elif spot.on == "reference" or (spot.on == "floor" and self.gauged.is_on_floor):
            return self._on_plane(np.array(spot.pixel))
        elif spot.on == "surface" and (off := self._off_plane(np.array(spot.pixel))) is not None:
            return self._on_plane(np.array(spot.pixel), float(np.hypot(UNSEEN_THICKNESS, off / 2)))
        return super().point(spot, scale)

    @once
    def _on_its_plane(self) -> set[str]:
        """The surveyed points that are said to be, with nothing against it."""
        on_it = {name for name, each in self._survey.points.items() if holds(self._corners_px, np.array(each.pixel))}
        planes = [
            plane
            for plane in self._survey.planes
            if (plane.kind == "floor" and self.gauged.is_on_floor)
            or (on_it & set(plane.points) and (plane.kind == "upright") == (self.gauged.stance == "upright"))
        ]
        tied = {name for plane in planes if not plane.sigma_m for name in plane.points if name not in plane.offsets_m}
        return (on_it | tied) - {name for tie in self.outvoted for name in tie.points}

    def _on_plane(self, pixel: Floats, thickness_sigma: float = 0.0) -> Floats:
        self.scene.trim.check(pixel)
        plane, rng = self.gauged.plane, np.random.default_rng(np.round(pixel).astype(int))
        if unit(self.camera.rays(pixel)) @ plane.normal[0] > -GRAZING:
            raise UserError(
                "bad_hint",
                "That pixel's line of sight misses or only grazes the reference's plane; pick a nearer one, "
                "or use on='surface'.",
            )
        side_px, missed_px = max(self.camera.size), miss_px(self.scene.photo.pixels, pixel)
        sigma_px = (
            POINTING_SIGMA * side_px if missed_px is None else np.hypot(ON_AN_EDGE_SIGMA * side_px, missed_px / 2)
        )
        places = plane.places(pixel + noise(rng, DRAWS, 1, 2) * sigma_px)
        points = plane.in_world(np.where(np.isnan(places), 3 * places[0], places))[:, 0]
        points = points + (plane.eye - points) * thickness_sigma * noise(rng, DRAWS, 1)
        return np.asarray(points / self.doubt.scale[:, None])

    def _off_plane(self, pixel: Floats) -> float | None:
        """How far off the plane the depth map has a visible point, if that is so little that it is on it."""
        if self._gauge.shape != "ruler" and holds(self._corners_px, pixel, 1.0):
            return 0.0
        if not self._lies_on_a_surface or self._triangulates(Spot(pixel=pixel.tolist())):
            return None
        patches, off = self.stage.patches, abs(float(self._heights(pixel[None])[0]))
        normal = patches.normals_world(self.camera)[np.linalg.norm(patches.pixels - pixel, axis=-1).argmin()]
        return off if off < ON_IT and normal @ self.gauged.plane.normal[0] > 0.85 else None

    def _heights(self, pixels: Floats) -> Floats:
        """Above the plane by the depth map, as shares of the camera's."""
        plane = self.gauged.plane[0]
        return np.asarray(plane.heights_m(self.camera.lift(pixels, self.stage.depth_at(pixels))) / plane.seen_from[2])

    @property
    def _lies_on_a_surface(self) -> bool:
        """A coin on its edge and a card that leans do not."""
        return self.gauged.stance == "level" or (self.gauged.stance == "upright" and self._gauge.shape == "rectangle")

    @property
    def _level_m(self) -> float | None:
        if self.gauged.stance != "level":
            return None
        return 0.0 if self.gauged.is_on_floor else float(self.gauged.plane.middle[0, 1])

    def _warped(self) -> Stage:
        return replace(super()._warped(), gauged_level_m=self._level_m)

    def _anchors(self, unbent: Stage) -> tuple[Floats, Floats]:
        """The surface that it lies on is its plane too."""
        pixels, depths_m = super()._anchors(unbent)
        if not self._lies_on_a_surface:
            return pixels, depths_m
        corners_px = self._corners_px - self.scene.trim.origin
        more = surface_round(unbent.patches, corners_px)
        more = np.vstack([corners_px, more[:: 1 + len(more) // ANCHORS]])
        plane, camera = self.gauged.plane[0], self.camera
        more_m = camera.in_camera_frame(plane.in_world(plane.places(more + self.scene.trim.origin)))[:, 2]
        return np.vstack([pixels, more[more_m > 0]]), np.append(depths_m, more_m[more_m > 0])

    def fit(self, thing: Thing, scale: float, support_m: float | None) -> Fit:
        if support_m is not None or not self._is_on_plane(thing):
            return super().fit(thing, scale, support_m)
        if is_lying(self.gauged, thing):
            return self._fits.get(repr(thing), lambda: fit_lying(self.scene, self.gauged, thing, self.doubt.scale))
        if self.gauged.stance != "level" or self.gauged.is_on_floor:
            return super().fit(thing, scale, None)
        standing = thing.model_copy(update={"support": "floor"})
        return super().fit(standing, scale, self._level_m)

    def _is_on_plane(self, thing: Thing) -> bool:
        if thing.support == "reference":
            return True
        stance, is_on_floor = self.gauged.stance, self.gauged.is_on_floor
        denied = {
            "floor": not is_on_floor and self.shows_the_floor,
            "surface": is_on_floor,
            "wall": stance != "upright",
        }
        if not self._lies_on_a_surface or denied.get(str(thing.support), thing.support == "ceiling"):
            return False
        left, _, right, bottom = np.array(thing.bbox)
        below = np.linspace([left, bottom], [right, bottom], 9) + np.array([0, 0.01 * max(self.camera.size)])
        tolerance = UNDER_IT * (2 if self._needs_depth and self._is_close_up else 1)
        return bool(np.quantile(np.abs(self._heights(below)), 0.3) < tolerance)
