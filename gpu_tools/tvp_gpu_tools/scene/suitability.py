"""Refusing to measure a panorama or a photo that is not upright, unless what the caller knows settles it."""

from dataclasses import dataclass

from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.scene.holding import quarters_by_survey
from tvp_gpu_tools.scene.scene import Scene

TURNS = {
    1: "is on its side; turn it upright, probably by a quarter turn anticlockwise",
    2: "is upside down; turn it half round",
    3: "is on its side; turn it upright, probably by a quarter turn clockwise",
}


@dataclass(frozen=True)
class Vouched:
    """What the caller's knowledge says of the photo."""

    is_one_shot: bool = False
    quarters_to_upright: int | None = None

    @staticmethod
    def by(known: Known) -> "Vouched":
        if known.confirmed or known.intrinsics:
            return Vouched(True, 0)
        survey = (known.survey or Survey()).without(set())
        return Vouched(bool(known.focal_px), quarters_by_survey(survey) if survey.fixes_the_horizon else None)

    def check(self, scene: Scene) -> None:
        if not self.is_one_shot and scene.is_panorama:
            cause = "is a panorama, which bends straight edges and has no one lens; give an ordinary photo of the place"
            raise _refusal(cause, "one ordinary shot")
        if quarters := scene.quarters_to_upright if self.quarters_to_upright is None else self.quarters_to_upright:
            raise _refusal(f"{TURNS[quarters]}, and give pixels of the turned copy", "upright")


def _refusal(cause: str, otherwise: str) -> UserError:
    reason = f"It seems that the photo {cause}."
    advice = f'If it is {otherwise}, add "confirmed": true to known, or give its intrinsics.'
    return UserError("bad_image", f"{reason} {advice}", {"objection": reason})
