"""From the detector's raw proposals to one box for each object that is really there."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.networks.adapters.roles import DetectorAdapter
from tvp_gpu_tools.scene.typical import common_labels, typical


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


def everything(
    detector: DetectorAdapter, scored_boxes: Callable[[tuple[str, ...]], tuple[Floats, Floats]]
) -> list[tuple[str, list[float]]]:
    """The label and box of each common thing, surest first. A cushion may lie within a sofa's box, but no seat may."""
    labels = common_labels()
    boxes, scores = scored_boxes(labels)
    best, kept = scores.max(-1), list[tuple[str, list[float]]]()

    def repeats(label: str, box: Floats, other: str, other_box: list[float]) -> bool:
        union, smaller = overlap(box, other_box)
        first, second = typical(label), typical(other)
        return union > 0.5 or (smaller > 0.8 and first.shape == second.shape and _alike(first.sides_m, second.sides_m))

    for index in np.argsort(-best)[: int((best >= detector.anchor_score).sum())]:
        label, box = labels[scores[index].argmax()], boxes[index].round()
        if min(box[2:] - box[:2]) >= 2 and not any(repeats(label, box, *other) for other in kept):
            kept.append((label, box.tolist()))
    return kept


def _alike(a_m: Floats, b_m: Floats) -> bool:
    return bool(abs(np.log(a_m.max() / b_m.max())) < np.log(2.5))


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
