"""How the camera was held, where edges cannot tell: on its side, upside down, or looking straight down."""

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.geometry.camera import unit
from tvp_gpu_tools.geometry.surfaces import Patches
from tvp_gpu_tools.networks.perception import Eyes
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.detection import distinct
from tvp_gpu_tools.scene.typical import common_labels
from tvp_gpu_tools.solve.evidence.lens import usual_lens

THINGS_COUNTED, FAINTEST = 5, 0.5
PLAINLY_UPRIGHT, LEAST_LEAD, LEAST_RATIO = 16.0, 2.5, 1.2
"""Of `_familiarity`. Chosen on rooms, streets and table tops, each in all four turns."""
FLAT_DEPTHS = 1.7
"""The far depths over the near ones, in a picture of one surface that faces the camera."""
LYING = (
    *("plate", "bowl", "tray", "pot", "cup", "rug", "stovetop", "toothbrush"),
    *("keyboard", "laptop", "phone", "remote", "book", "a4", "letter sheet", "bank card"),
)
ON_WALLS = ("tv", "monitor", "picture", "whiteboard", "door", "window", "curtain", "shelf", "bookcase", "wall cabinet")
CLOSE_SECOND = 0.7
ALIKE_IN_ANY_TURN = ("pillow", "rug", "curtain", "window", "tile", "plate", "box", "book", "mattress")


def is_from_above(eyes: Eyes, photo: Photo, patches: Patches) -> bool:
    """A table from above has the same depths as a wall from in front, so what is on it decides."""
    near, far = np.quantile(1 / patches.inverse_depth, [0.05, 0.95])
    if far > FLAT_DEPTHS * near or _mean_normal(photo, patches)[2] > -0.6:
        return False
    labels = common_labels()
    boxes, scores = eyes.scored_boxes(photo, labels)
    if not len(boxes):
        return False
    # What is seen from above is seldom well known: a plate may be taken for a toilet, with the plate a close second.
    lying, on_a_wall = (scores[:, np.isin(labels, kinds)].max() for kinds in (LYING, ON_WALLS))
    return bool(lying >= max(eyes.detector.present_score, CLOSE_SECOND * scores.max(), on_a_wall / CLOSE_SECOND))


def quarters_to_upright(eyes: Eyes, photo: Photo, patches: Patches) -> int:
    """Anticlockwise. A room's edges look alike in every turn, but the detector knows things best when upright."""
    if _familiarity(eyes, photo, ALIKE_IN_ANY_TURN) >= PLAINLY_UPRIGHT:
        return 0
    # Photos show more floors and table tops than ceilings, so a turn has to make the surfaces face up more.
    x, y, _ = _mean_normal(photo, patches)
    rises = {1: x, 2: y, 3: -x}
    others = {turn: _familiarity(eyes, photo.turned(turn)) for turn, rise in rises.items() if rise > -y}
    own, best = _familiarity(eyes, photo), max(others, key=others.__getitem__, default=0)
    return best if best and others[best] > max(own + LEAST_LEAD, own * LEAST_RATIO) else 0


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


def _familiarity(eyes: Eyes, photo: Photo, ignored: tuple[str, ...] = ()) -> float:
    """The scores of the surest things in it, in units of the least score at which a thing is present."""
    boxes, scores = eyes.scored_boxes(photo, common_labels())
    found = distinct(boxes, scores.max(-1), FAINTEST * eyes.detector.present_score)
    counted = [each.score for each in found if common_labels()[scores[each.index].argmax()] not in ignored]
    return sum(counted[:THINGS_COUNTED]) / eyes.detector.present_score


def _mean_normal(photo: Photo, patches: Patches) -> Floats:
    """In the camera frame."""
    return np.asarray(-unit(patches.planes(usual_lens(photo.size).camera(photo.size))).mean(0))
