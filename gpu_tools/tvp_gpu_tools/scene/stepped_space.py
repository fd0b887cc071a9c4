"""A photo's 3D space from other photos and a reference alone. It needs no network, and knows lengths but no floor."""

from collections.abc import Sequence
from dataclasses import replace

from tvp_gpu_tools.contract.arguments import Reference, Spot, Thing
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.once import once
from tvp_gpu_tools.scene.objections import Objection
from tvp_gpu_tools.scene.space import Space
from tvp_gpu_tools.scene.surveyed_space import SurveyedSpace
from tvp_gpu_tools.scene.triangulation import VAGUEST

USUAL_STEPS_M = (0.02, 2.5)
"""A reference that makes the step longer or shorter than this may be in the wrong unit."""


class SteppedSpace(SurveyedSpace):
    def __init__(self, whole: Space, survey: Survey, reference: Reference) -> None:
        """`whole` has the same evidence and the networks' too, and measures whatever this one cannot."""
        super().__init__(whole.without_reference, survey, reference)
        self._whole, self._needs_depth, self._model_scale = whole, False, 1.0
        self.vouched = replace(self.vouched, quarters_to_upright=self.vouched.quarters_to_upright or 0)

    @once
    def is_sound(self) -> bool:
        """Otherwise a point has to be placed, or the reference or the lens checked, by other means."""
        further, triangulation = self._further(), None
        if further and further.points.anywhere.all() and not (self._given.planes or self._given.lengths):
            triangulation = self.triangulation
        if not triangulation or any(each.reason for each in self.objections):
            return False
        return USUAL_STEPS_M[0] < triangulation.steps_m[0].max() < USUAL_STEPS_M[1] and self.scale_sigma < VAGUEST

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
