"""A photo's 3D space: its camera, its doubts and what has been placed in it, on the scale that it suggests itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvp_gpu_tools.contract.arguments import Spot, Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import Caveat, Caveats
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import DRAWS
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.geometry import points
from tvp_gpu_tools.geometry.camera import Camera
from tvp_gpu_tools.geometry.doubt import Doubt
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.geometry.fit import Fit
from tvp_gpu_tools.geometry.other_outlines import OtherOutline, Viewpoint
from tvp_gpu_tools.geometry.sighting import Sighting
from tvp_gpu_tools.once import Memory, once
from tvp_gpu_tools.scene import hints
from tvp_gpu_tools.scene.hints import SurveyedPoint
from tvp_gpu_tools.scene.objections import Objection
from tvp_gpu_tools.scene.other_photos import OtherPhotos
from tvp_gpu_tools.scene.other_sides import Search
from tvp_gpu_tools.scene.pairing import View
from tvp_gpu_tools.scene.scene import Scene
from tvp_gpu_tools.scene.suitability import Vouched
from tvp_gpu_tools.scene.typical import is_opening
from tvp_gpu_tools.solve.gauged import Gauged
from tvp_gpu_tools.solve.witness import Tie

OWN_SCALE_SIGMA = 0.05
"""The most of the scale's doubt by which one object may differ from its typical size. That error is the same for all
objects, so granting each the whole of it would loosen their ratios."""
SAME_PIXEL = 0.004
"""Of the picture's long side: a pixel this near to a surveyed one is that point."""


class Space:
    """With no survey, it is as the depth map and the lines have it."""

    def __init__(self, scene: Scene, vouched: Vouched, others: OtherPhotos | None = None) -> None:
        self.scene, self.vouched, self.others = scene, vouched, others
        self._fits: Memory[Fit] = Memory()

    def for_places(self, places: Sequence[Thing | Spot] | None) -> "Space":
        """The space in which these are measured, or anything at all. It may know more, and take longer."""
        return self

    @property
    def gauged(self) -> Gauged | None:
        return None

    @property
    def objections(self) -> list[Objection]:
        return self.scene.objections

    @once
    def stage(self) -> Stage:
        self.vouched.check(self.scene)
        factor = self.scene.scale.factor  # First, as it calibrates while the networks run.
        return self.scene.trim.stage_out(self.scene.calibration.stage.scaled(factor))

    @property
    def mapped(self) -> Stage:
        """With the best depth map that owes nothing to a survey or a reference."""
        return self.stage

    @once
    def doubt(self) -> Doubt:
        stage, found = self.stage, self.scene.calibration
        doubt = Doubt.draw(
            stage.camera,
            DRAWS,
            scale=self.scene.scale.sigma,
            focal=found.focal_sigma,
            tilt=found.tilt_sigma,
            floor=stage.floor.sigma,
        )
        # A sensor fixes the depths, so with a longer lens the scene is narrower, not deeper.
        return replace(doubt, scale=doubt.scale / doubt.focal) if self.scene.sensor else doubt

    @property
    def camera(self) -> Camera:
        return self.doubt.camera

    @property
    def scale_sigma(self) -> float:
        return self.scene.scale.sigma

    @property
    def room_yaw(self) -> float:
        return self.stage.room_yaw

    @property
    def shows_the_floor(self) -> bool:
        return self.stage.floor.seen

    @property
    def sources(self) -> dict[str, str]:
        scale = "depth sensor" if self.scene.sensor else "depth network, camera height and familiar objects"
        return self.scene.calibration.sources | {"scale": scale}

    @property
    def notes(self) -> tuple[str, ...]:
        return self.scene.calibration.notes

    @once
    def survey(self) -> Survey:
        """As it was given, with every plane named."""
        return Survey()

    @property
    def surveyed(self) -> dict[str, SurveyedPoint]:
        return {}

    @property
    def uprights(self) -> dict[str, Floats]:
        """The angle and the distance that the solve found for each of the survey's upright planes."""
        return {}

    @property
    def outvoted(self) -> list[Tie]:
        return []

    @property
    def unsurveyed(self) -> "Space":
        return self

    @property
    def without_reference(self) -> "Space":
        """Against which a reference is checked."""
        return self

    def sightings(self, spot: Spot) -> list[Sighting | None]:
        """Where each other photo that was of use has it."""
        return []

    @property
    def other_cameras(self) -> list[tuple[View, Viewpoint]]:
        return []

    def is_mismatched(self, pixel: Floats) -> bool:
        """Whether the depth map denies what the other photos give for this pixel of the trimmed photo."""
        return False

    def name_of(self, spot: Spot) -> str | None:
        """Of the surveyed point that a spot is, by its name or by its pixel."""
        if spot.point is not None:
            hints.look_up(spot.point, self.surveyed)
            return spot.point
        if spot.on not in ("surface", "floor"):
            return None
        return nearest({name: each.pixel for name, each in self.surveyed.items()}, spot.pixel, self.scene.photo.size)

    def pixel_of(self, spot: Spot) -> list[float]:
        return spot.pixel or hints.look_up(str(spot.point), self.surveyed).pixel

    def point(self, spot: Spot, scale: Floats | float = 1.0) -> Floats:
        """As draws. `scale` is metres per unit of this space, and matters only for a level's height."""
        if name := self.name_of(spot):
            return self.surveyed[name].draws
        pixel = np.array(spot.pixel)
        self.scene.trim.check(pixel)
        if spot.on == "reference" and not self.scene.sensor:
            raise UserError(
                "bad_hint", "No reference gives a plane; give a sheet, a card, a coin or a ruler in known.reference."
            )
        if spot.on in ("surface", "reference"):
            return points.on_surface(self.scene.filled_at(self.stage, pixel), self.surface_doubt, pixel)
        if spot.wall:
            return points.on_wall(self.doubt, pixel, np.array(spot.wall))
        return points.on_level(self.doubt, pixel, (spot.height_m or 0.0) / scale)

    @property
    def surface_doubt(self) -> Doubt:
        return self.doubt

    def fit_to_sound_hints(self, thing: Thing, scale: float, support_m: float | None) -> tuple[Thing, Fit, Caveats]:
        """The object less the hints that cannot hold, its fit, and a caveat for each of those."""
        thing, caveats = hints.self_consistent(thing)
        sizeless = thing.model_copy(update={"known_m": None, "aspect_ratio": None})
        dropped = hints.unusable_corners(thing, self.camera, self.surveyed)
        while (plain := self.fit(hints.without_corners(sizeless, dropped), scale, support_m)).stray_corner is not None:
            kept = [index for index in range(len(thing.floor_contacts + thing.top_corners)) if index not in dropped]
            dropped[kept[plain.stray_corner]] = "no_corner"
        caveats += tuple(Caveat(kind, thing.label, hint=hints.corner_name(thing, at)) for at, kind in dropped.items())
        thing = hints.without_corners(thing, dropped)
        hints.check_sizes(thing, scale, plain)
        if hints.has_impossible_ratio(thing, plain):
            thing = thing.model_copy(update={"aspect_ratio": None})
            caveats += (Caveat("impossible", thing.label, hint="aspect_ratio"),)
        return thing, self.fit(thing, scale, support_m), caveats

    def fit(self, thing: Thing, scale: float, support_m: float | None) -> Fit:
        def fitted(outlines: tuple[OtherOutline, ...]) -> Fit:
            scale_sigma = min(self.scale_sigma, OWN_SCALE_SIGMA)
            return self.scene.fit(self.stage, thing, scale, scale_sigma, support_m, self.surveyed, outlines)

        def work() -> Fit:
            fit = fitted(())
            if not (cameras := self.other_cameras) or is_opening(thing.label):
                return fit
            search = Search.of(self.scene, self.stage, np.array(thing.bbox))
            # A side that only another photo shows may reach well beyond where the first fit had it.
            for _ in range(2):
                if outlines := search.outlines(fit, cameras):
                    fit = fitted(outlines)
            return fit

        return self._fits.get((repr(thing), thing.known_m and scale, support_m), work)


def nearest(pixels: dict[str, list[float]], pixel: list[float] | None, size: tuple[int, int]) -> str | None:
    """The name of the one that is at that pixel, if any is."""
    apart = {name: float(np.linalg.norm(np.subtract(each, pixel or np.inf))) for name, each in pixels.items()}
    return min((name for name in apart if apart[name] <= SAME_PIXEL * max(size)), key=apart.__getitem__, default=None)
