"""From the detector's raw proposals to one box for each object that is really there."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.networks.adapters.roles import DetectorAdapter
from tvp_gpu_tools.scene.typical import Typical, common_labels, typical

NOT_THINGS = ("house", "tile", "cabinet door")
"""These are parts of something, and the detector calls any whole room a house."""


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
    """The label and box of each common thing, surest first."""
    labels = common_labels()
    boxes, scores = scored_boxes(labels)
    best, kept = scores.max(-1), list[tuple[str, list[float]]]()

    def is_part_of(label: str, box: Floats, score: float, other: str, other_box: list[float]) -> bool:
        union, smaller = overlap(box, other_box)
        if smaller > 0.8 and _alike(typical(label), typical(other)):
            return True
        # A sure cushion may lie within a sofa's box, but a faint one is more likely a piece of the sofa.
        is_within = smaller > 0.5 and np.prod(box[2:] - box[:2]) < np.prod(np.subtract(other_box[2:], other_box[:2]))
        return bool(union > 0.5 or (is_within and score < 2 * detector.anchor_score))

    for index in np.argsort(-best)[: int((best >= detector.anchor_score).sum())]:
        label, box = labels[scores[index].argmax()], boxes[index].round()
        is_a_thing = label not in NOT_THINGS and min(box[2:] - box[:2]) >= 2
        if is_a_thing and not any(is_part_of(label, box, best[index], *other) for other in kept):
            kept.append((label, box.tolist()))
    return kept


def _alike(a: Typical, b: Typical) -> bool:
    return a.shape == b.shape and bool(np.abs(np.log(a.sides_m / b.sides_m)).max() < np.log(2))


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
