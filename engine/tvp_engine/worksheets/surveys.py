"""What follows when the person moves a point of a model's survey."""

import math
from typing import Any

from tvp_engine.store.photos import Photos
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.declare import validate
from tvp_gpu_tools.contract.survey import Point, Survey

SAME_PX = 1.0
"""An answer gives its survey rounded."""
Arguments = dict[str, Any]


def corrected(earlier: Arguments, changes: Arguments) -> Arguments:
    """A point that has moved is no longer where the model saw it in the other photos."""
    arguments = earlier | changes
    if not (moved := _moved(earlier, arguments)):
        return arguments
    survey = _survey_in(arguments) | Survey(points=moved)
    return arguments | {"known": arguments["known"] | {"survey": survey.as_json()}}


def carry_over(photos: Photos, digest: str, earlier: Arguments, later: Arguments) -> None:
    """Into the survey that the photo keeps, which the next question starts from."""
    known, before = photos.with_pinned(digest, Known()), _survey_in(earlier).points
    kept = known.survey or Survey()
    moved = {
        name: point
        for name, point in _moved(earlier, later).items()
        if name in kept.points and math.dist(kept.points[name].pixel, before[name].pixel) < SAME_PX
    }
    if moved:
        gauge = known.reference if known.reference and known.reference.trace else None
        photos.keep_survey(digest, kept | Survey(points=moved), photos.pinned_others(digest), gauge)


def _moved(earlier: Arguments, later: Arguments) -> dict[str, Point]:
    before = _survey_in(earlier).points
    return {
        name: point.model_copy(update={"other_pixels": []})
        for name, point in _survey_in(later).points.items()
        if name in before and point.pixel != before[name].pixel
    }


def _survey_in(arguments: Arguments) -> Survey:
    return validate(Known, arguments.get("known") or {}, "known").survey or Survey()
