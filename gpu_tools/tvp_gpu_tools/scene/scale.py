"""The scale of a photo, from three witnesses: the depth network, the camera's height, and things of well-known size."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.geometry.room import HAND_HELD_HEIGHT_M, HAND_HELD_SIGMA
from tvp_gpu_tools.networks.perception import Eyes
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.calibration import Calibration
from tvp_gpu_tools.scene.detection import distinct
from tvp_gpu_tools.scene.holding import LYING
from tvp_gpu_tools.scene.typical import common_labels, typical
from tvp_gpu_tools.solve.evidence.lens import usual_lens

SHARED_SIGMA = 0.09
"""The witnesses err together when the floor or the lens is misjudged, so their agreement proves less than it seems."""
MOST_ANCHORS = 4
STEADY_HEIGHT_SIGMA = 0.16
ABOVE_M, ABOVE_SIGMA = 0.5, 0.55
"""How far a camera is held over what it looks straight down on: from a close-up to a standing person's floor."""
LYING_SIGMA = 0.25
"""A box from above is of a thing that may be turned, cut by the frame or misnamed."""


@dataclass(frozen=True)
class Scale:
    factor: float
    sigma: float


def find_anchors(eyes: Eyes, photo: Photo) -> list[Thing]:
    """The surest detections of things whose size hardly varies."""
    labels = common_labels()
    boxes, scores = eyes.scored_boxes(photo, labels)
    steady = np.array(
        [
            np.hypot((usual := typical(label)).overall_sigma, usual.side_sigmas[1]) < STEADY_HEIGHT_SIGMA
            for label in labels
        ]
    )
    best = (scores * steady).argmax(-1)
    sure = np.where((scores * steady).max(-1) > 0.8 * scores.max(-1), scores.max(-1), 0)
    return [
        Thing(label=labels[best[found.index]], bbox=found.box_xyxy)
        for found in distinct(boxes, sure, eyes.detector.anchor_score)[:MOST_ANCHORS]
    ]


def weigh(eyes: Eyes, calibration: Calibration, anchors: list[tuple[float, float]]) -> Scale:
    """`anchors` holds the logarithm of how much too big each one looks, and its standard deviation."""
    floor, camera = calibration.stage.floor, calibration.stage.camera
    by_network, sigma = eyes.depth_model.scale_error(np.log(camera.focal_px / usual_lens(camera.size).focal_px))
    far_m = float(np.quantile(calibration.stage.depth_m[::8, ::8], 0.95))
    witnesses = [(by_network, float(np.hypot(sigma, eyes.depth_model.size_error(far_m))))]
    witnesses += [(-excess, float(np.hypot(sigma, eyes.detector.mislabelled_sigma))) for excess, sigma in anchors]
    if floor.seen:
        witnesses.append((np.log(HAND_HELD_HEIGHT_M / floor.camera_height_m), HAND_HELD_SIGMA))
    return _agreed(witnesses)


def weigh_from_above(eyes: Eyes, photo: Photo, calibration: Calibration) -> Scale:
    """The network has no say, as it puts any flat surface about as far away as a floor."""
    stage, labels = calibration.stage, tuple(label for label in common_labels() if label in LYING)
    away_m = float(np.median(stage.depth_m))
    witnesses = [(np.log(ABOVE_M / away_m), ABOVE_SIGMA)]
    boxes, scores = eyes.scored_boxes(photo, labels)
    for found in distinct(boxes, scores.max(-1), eyes.detector.present_score)[:MOST_ANCHORS]:
        usual = typical(labels[scores[found.index].argmax()])
        long_m = np.ptp(np.reshape(found.box_xyxy, (2, 2)), axis=0).max() * away_m / stage.camera.focal_px
        witnesses.append((np.log(usual.sides_m.max() / long_m), math.hypot(usual.overall_sigma, LYING_SIGMA)))
    return _agreed(witnesses)


def _agreed(witnesses: list[tuple[float, float]]) -> Scale:
    logs, (says, sigmas) = np.linspace(-2.5, 2.5, 1001), np.transpose(witnesses)
    # Heavy tails, because any witness can be far out: a toy, a photo from a balcony, a close-up.
    belief = softmax(-2 * np.log1p(((logs[:, None] - says) / sigmas) ** 2 / 3).sum(-1))
    low, middle, high = np.interp([0.16, 0.5, 0.84], belief.cumsum() - belief / 2, logs)
    return Scale(float(np.exp(middle)), float(np.hypot((high - low) / 2, SHARED_SIGMA)))
