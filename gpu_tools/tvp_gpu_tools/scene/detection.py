"""From the detector's raw proposals to one box for each object that is really there."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.networks.adapters.roles import DetectorAdapter
from tvp_gpu_tools.scene.typical import common_labels


@dataclass(frozen=True)
class Detection:
    box_xyxy: list[float]
    score: float
    index: int


def detect(
    detector: DetectorAdapter, scored_boxes: Callable[[tuple[str, ...]], tuple[Floats, Floats]], label: str
) -> list[Detection]:
    boxes, scores = scored_boxes((label.lower(),))
    # The detector gives a chair some score as a sofa, so a box counts only if no other label suits it far better.
    rivals = scored_boxes(common_labels())[1].max(-1)
    scores = np.where(scores[:, 0] >= detector.share_of_rival * rivals, scores[:, 0], 0)
    return distinct(boxes, scores, max(detector.present_score, detector.share_of_best * scores.max()))


def distinct(boxes: Floats, scores: Floats, least_score: float) -> list[Detection]:
    """Best first, leaving out a box that repeats a better one, or is a part of it or a group round it."""
    kept: list[Detection] = []
    for index in np.argsort(-scores)[: int((scores >= least_score).sum())]:
        box = boxes[index].round()
        overlaps = [overlap(box, other.box_xyxy) for other in kept]
        if min(box[2:] - box[:2]) >= 2 and all(union < 0.5 and smaller < 0.85 for union, smaller in overlaps):
            kept.append(Detection(box.tolist(), float(scores[index]), int(index)))
    return kept


def overlap(a: ArrayLike, b: ArrayLike) -> tuple[float, float]:
    """The area that two boxes share, over that of their union and over that of the smaller."""
    boxes = np.array([a, b], float)
    shared = np.maximum(boxes[:, 2:].min(0) - boxes[:, :2].max(0), 0).prod()
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(-1)
    return float(shared / (areas.sum() - shared)), float(shared / areas.min())
