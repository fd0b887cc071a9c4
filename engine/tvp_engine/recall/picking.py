"""Which detection a question means, when no model is there to say."""

from typing import Any

import numpy as np

from tvp_engine.recall.form import Mention
from tvp_gpu_tools.detection import Detection
from tvp_gpu_tools.scene import Scene

SURE_SCORE = 0.2
"""Twice what `loc` needs, as nobody checks the box."""
TOUCHING = 0.06
"""The widest gap between neighbours' boxes, as a share of the picture."""
CLEAR_LEAD = 0.1
"""By how much of the picture's width, or of the distance, one has to be the most left or the nearest."""


def pick(scene: Scene, mention: Mention) -> dict[str, Any] | None:
    """An entry for `objects`. A bare name gets no box, so that `measure` weighs its rivals."""
    found = scene.find(mention.name)
    if found and mention.neighbour:
        others = scene.find(mention.neighbour)
        found = [each for each in found if any(_lies(scene, each, str(mention.place), other) for other in others)]
        found *= len(found) == 1
    elif found and mention.place:
        across = np.array([np.mean(each.box_xyxy[::2]) / scene.photo.size[0] for each in found])
        away = np.log([scene.central_depth_m(each.box_xyxy) for each in found])
        ranks = {
            "left": across,
            "right": 1 - across,
            "middle": 2 * abs(across - 0.5),
            "nearest": away,
            "farthest": -away,
        }
        first, *rest = np.argsort(rank := ranks[mention.place])
        # One on the wrong side suggests that the one that was meant was missed.
        is_there = mention.place in ("nearest", "farthest") or rank[first] < 0.5
        found = [found[first]] if is_there and all(rank[rest] > rank[first] + CLEAR_LEAD) else []
    if not found or found[0].score < SURE_SCORE:
        return None
    return {"label": mention.name} | ({"bbox": found[0].box_xyxy} if mention.place else {})


def _lies(scene: Scene, thing: Detection, place: str, other: Detection) -> bool:
    a, b = np.reshape([thing.box_xyxy, other.box_xyxy], (2, 2, 2)) / max(scene.photo.size)
    gap, lower = np.maximum(a[0] - b[1], b[0] - a[1]), a[:, 1].mean() > b[:, 1].mean()
    if thing.index == other.index:
        return False
    if place in ("next to", "beside", "by", "near"):
        return bool(gap.max() < TOUCHING)
    is_in_line = gap[0] < 0 and (gap[1] < TOUCHING or not place.startswith("on"))
    return bool(is_in_line and lower == place.startswith(("under", "below")))
