"""The two spaces that only other photos give: one with a corrected depth map, and one that needs no network."""

from collections.abc import Sequence
from dataclasses import replace

from tvp_gpu_tools.contract.arguments import Reference, Spot, Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.geometry.room import find_floor
from tvp_gpu_tools.once import once
from tvp_gpu_tools.scene.objections import Objection
from tvp_gpu_tools.scene.space import Space
from tvp_gpu_tools.scene.surveyed_space import SurveyedSpace
from tvp_gpu_tools.solve.evidence.lens import Lens
from tvp_gpu_tools.solve.orientation import orient

USUAL_STEPS_M = (0.02, 2.5)
"""A reference that makes the step longer or shorter than this may be in the wrong unit."""


class MatchedSpace(SurveyedSpace):
    """With the other photos and nothing else. The next solve starts from its depth map."""

    def __init__(self, alone: Space) -> None:
        super().__init__(alone, Survey())

    @property
    def mapped(self) -> Stage:
        return self._earlier.mapped if self.scene.sensor else self._recalibrated

    def is_mismatched(self, pixel: Floats) -> bool:
        if self.scene.sensor or not self.triangulation:
            return False
        return self.triangulation.is_denied_at(pixel, *self._by_map(pixel))

    @once
    def _recalibrated(self) -> Stage:
        """The corrected depths show better which way is up, and where the floor is."""
        scene, stage = self.scene, self.scene.trim.stage_in(self.stage)
        camera = stage.camera
        if not (scene.is_from_above or scene.photo.accelerometer_up):
            found = orient(camera.size, scene.lines, stage.patches, [Lens(camera.focal_px, camera.centre_px)])
            camera = replace(camera, pitch=found.camera.pitch, roll=found.camera.roll)
            stage = replace(stage, room_yaw=found.room_yaw, room_yaw_sigma=found.room_yaw_sigma)
        floor = find_floor(stage.patches, camera, may_be_a_table=True)
        camera = replace(camera, height_m=floor.camera_height_m)
        return scene.trim.stage_out(replace(stage, camera=camera, floor=floor))


class SteppedSpace(SurveyedSpace):
    """From other photos and a reference. It knows lengths, but no floor."""

    def __init__(self, whole: Space, survey: Survey, reference: Reference) -> None:
        """`whole` has the same evidence and the networks' too, and measures whatever this one cannot."""
        super().__init__(whole.without_reference, survey, reference)
        self._whole, self._needs_depth, self._model_scale = whole, False, 1.0
        self.vouched = replace(self.vouched, quarters_to_upright=self.vouched.quarters_to_upright or 0)

    @once
    def is_sound(self) -> bool:
        """Otherwise a point has to be placed, or the reference or the lens checked, by other means."""
        if self._given.planes or self._given.lengths or not self._is_sure_of_the_steps:
            return False
        further = self._further()
        if not (further and further.points.anywhere.all() and (triangulation := self.triangulation)):
            return False
        is_usual = USUAL_STEPS_M[0] < triangulation.steps_m[0].max() < USUAL_STEPS_M[1]
        return is_usual and not any(each.reason for each in self.objections)

    def for_places(self, places: Sequence[Thing | Spot] | None) -> Space:
        if places is not None and all(map(self._triangulates, places)):
            return self
        return self._whole.for_places(places)

    @property
    def objections(self) -> list[Objection]:
        return self.scene.objections_by_lines

    @property
    def without_reference(self) -> Space:
        return self
