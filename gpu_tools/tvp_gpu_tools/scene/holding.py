"""How the camera was held, where edges cannot tell: on its side, upside down, or looking straight down."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.geometry.camera import unit
from tvp_gpu_tools.geometry.surfaces import Patches
from tvp_gpu_tools.networks.perception import Eyes
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.typical import common_labels
from tvp_gpu_tools.solve.evidence.lens import usual_lens

PLAINLY_UPRIGHT, LEAST_LEAD = 0.4, 1.0
"""Of `_uprightness`. A room's turns lie about 2 apart, and those of a close-up or a view from above under 1."""
FLAT_DEPTHS = 1.7
"""The far depths over the near ones, in a picture of one surface that faces the camera."""
LYING = (
    *("plate", "bowl", "tray", "pot", "cup", "rug", "stovetop", "toothbrush"),
    *("keyboard", "laptop", "phone", "remote", "book", "a4", "letter sheet", "bank card"),
)
SMALL_AND_LYING = ("coin", "ruler", "pen", "key", "scissors", "pill", "spoon", "screwdriver", "fruit")
LIKE_A_PLATE = ("toilet", "sink")
ON_WALLS = ("tv", "monitor", "picture", "whiteboard", "door", "window", "curtain", "shelf", "bookcase", "wall cabinet")
CLOSE_SECOND = 0.7


def is_from_above(eyes: Eyes, photo: Photo, patches: Patches) -> bool:
    """A table from above has the same depths as a wall from in front, so what is on it decides."""
    near, far = np.quantile(1 / patches.inverse_depth, [0.05, 0.95])
    if far > FLAT_DEPTHS * near or _mean_normal(photo, patches)[2] > -0.6:
        return False
    labels = common_labels()
    boxes, scores = eyes.scored_boxes(photo, labels)
    if not len(boxes):
        return False
    lying, on_a_wall = (scores[:, np.isin(labels, kinds)].max() for kinds in (LYING, ON_WALLS))
    lying = max(lying, eyes.scored_boxes(photo, SMALL_AND_LYING)[1].max())
    # What is seen from above is seldom well known, so it need only come a close second.
    rival = scores[:, ~np.isin(labels, LIKE_A_PLATE)].max()
    return bool(lying >= max(eyes.detector.present_score, CLOSE_SECOND * rival, on_a_wall / CLOSE_SECOND))


def quarters_to_upright(eyes: Eyes, photo: Photo) -> int:
    """Anticlockwise. A room's edges look alike in every turn, but to the detector the things in it do not."""
    own = _uprightness(eyes, photo)
    if own >= PLAINLY_UPRIGHT:
        return 0
    best, quarters = max((_uprightness(eyes, photo.turned(quarters)), quarters) for quarters in (1, 2, 3))
    return quarters if best > max(0, own + LEAST_LEAD) else 0


def quarters_by_survey(survey: Survey) -> int:
    """From the way that its plumb lines rise from the floor, if they agree, as they do not from above."""
    feet = {name for plane in survey.planes if plane.kind == "floor" for name in plane.points}
    rises = [
        np.subtract(survey.points[top].pixel, survey.points[foot].pixel)
        for pair in survey.plumb
        for foot, top in (pair, pair[::-1])
        if foot in feet and top not in feet
    ]
    if len(rises) < 2:
        return 0
    x, y = unit(np.array(rises)).mean(0)
    return next((quarters for quarters, along in ((1, x), (2, y), (3, -x)) if along > 0.95), 0)


def _uprightness(eyes: Eyes, photo: Photo) -> float:
    """The surer the detector is of a thing, the more that counts."""
    weights = eyes.scored_boxes(photo, common_labels())[1].max(-1)
    return float((eyes.uprightness(photo) * weights).sum() / max(weights.sum(), 1e-9))


def _mean_normal(photo: Photo, patches: Patches) -> Floats:
    """In the camera frame."""
    return np.asarray(-unit(patches.planes(usual_lens(photo.size).camera(photo.size))).mean(0))
