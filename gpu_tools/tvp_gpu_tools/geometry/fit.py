"""Fitting an upright box to all the evidence about one object, and drawing from what remains uncertain."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.box_problem import LOG_OVERALL, LOG_SIDES, YAW, BoxProblem
from tvp_gpu_tools.geometry.doubt import noise
from tvp_gpu_tools.geometry.evidence import Evidence, Stage
from tvp_gpu_tools.geometry.frame_edge import faces_out_of_frame
from tvp_gpu_tools.geometry.hypotheses import BOTTOM, FACE_NAMES, FACE_NORMALS, Beliefs, Hypotheses
from tvp_gpu_tools.geometry.lying import Lying
from tvp_gpu_tools.geometry.solver import solve, student

TEMPERATURE = 1.5
"""The residuals are not independent, so the odds between hypotheses are softened."""
UNMODELLED = 1.6
"""Error that no residual shows, such as a handle or a sagging cushion, in units of the depth map's own."""
UNMODELLED_IF_SPANNED = 0.015
"""The same for a side between two surveyed corners, as a share of it."""
MOST_BEYOND = 0.35
"""The usual share of itself by which a side of no typical size goes on beyond the frame."""


@dataclass(frozen=True)
class Fit:
    boxes: Box
    """The best box, then draws."""
    on_floor: bool
    assumed: Mask
    """For each side, whether it rests more on the typical size than on evidence."""
    bounded: Mask
    cut: Mask
    """For each of `FACE_NORMALS`, whether the photo shows where the object ends, and whether the frame hides that."""
    unseen: tuple[str, ...]
    hint_misses: Floats
    """How far each hinted pixel is from the box, as a share of the object's size."""
    stray_corner: int | None
    """The marked point that is most surely no corner of the box, if any is not."""
    log_overall: tuple[float, float]
    """The logarithm of how much bigger than typical the object is, and its standard deviation."""
    lying: Lying | None = None
    """If it was measured from its outline on a gauge's plane."""

    @property
    def box(self) -> Box:
        return self.boxes[0]

    @property
    def cut_sides(self) -> Mask:
        return self.cut[:3] | self.cut[3:]


def fit_box(stage: Stage, evidence: Evidence, beliefs: Beliefs, draws: int, rng: np.random.Generator) -> Fit:
    rivals = Hypotheses(stage, evidence, beliefs)
    problem = BoxProblem(rivals)
    found = problem.start
    # Each pass can trust the evidence more. Hints start out loose, so exact ones take longer to prove themselves.
    for iterations in (20, *[8] * (5 if problem.can_check_hints or rivals.is_gauged else 2)):
        solutions = solve(problem.residuals, student(problem.freedom), found, iterations)
        found, weights = solutions.parameters, softmax((solutions.log_evidence + rivals.log_prior) / TEMPERATURE)
        problem.reweigh(found, int(weights.argmax()))

    # The likeliest hypothesis alone is jumpy, and the mean of unlike ones is no box at all. So take the one nearest to
    # all the others, and average it with those that are like it.
    apart = np.abs(found[:, None, LOG_SIDES] - found[:, LOG_SIDES])
    best = int(np.argmin(apart.sum(-1) @ weights - 0.1 * weights))
    estimate = np.average(found, axis=0, weights=weights * (apart[best].max(-1) < 0.4))
    estimate[YAW] = found[best, YAW]
    picks = rng.choice(len(weights), draws, p=weights)
    steps = np.linalg.cholesky(solutions.covariance)[picks] @ rng.standard_normal((draws, found.shape[1], 1))
    rows = np.vstack([estimate, found[picks] + steps[..., 0]])
    spanned = problem.spanned(found[best], is_supported=bool(rivals.supported[best]))
    unmodelled = np.minimum(UNMODELLED * stage.depth_sigma, np.where(spanned, UNMODELLED_IF_SPANNED, np.inf))
    # A crisp outline fixes the proportions, so what is left of that error is the same for those sides.
    is_outlined = rivals.bounded[best, :3] & rivals.bounded[best, 3:]
    own = np.minimum(unmodelled, np.where(is_outlined, problem.outline_sigmas(found[best]), np.inf))
    shared = np.sqrt(unmodelled**2 - own**2)
    if rivals.is_gauged and rivals.supported[best] and not evidence.hidden.any():  # The depths had no say.
        own, shared = np.minimum(unmodelled, problem.outline_sigma_px / evidence.size_px), np.zeros(3)
    rows[:, LOG_SIDES] += own * noise(rng, draws, 3) + shared * noise(rng, draws, 1)
    boxes, strays = problem.box(rows), problem.stray_corners(found[best])
    elsewhere = np.zeros(len(FACE_NORMALS), bool)
    for outline in beliefs.other_outlines:
        elsewhere |= outline.shows(boxes[0], FACE_NORMALS @ boxes[0].axes)
    bounded, seen = rivals.bounded[best] | elsewhere, rivals.seen[best] | elsewhere
    assumed = _assumed(solutions.covariance[best], bounded, beliefs) & ~spanned
    if beliefs.corners.surveyed.any():
        boxes = _along_sight(boxes, stage.camera.position, np.exp(beliefs.corners.shared_error()))
    cut = faces_out_of_frame(boxes[0], stage.camera, evidence.cut) & ~elsewhere
    # Feet below the frame are still on what the object stands on, and a stated size is no guess.
    cut[BOTTOM] &= assumed[1] or not rivals.supported[best]
    cut &= np.tile(np.isnan(beliefs.known_m), 2)
    return Fit(
        _going_on(boxes, cut, beliefs, rng),
        bool(rivals.supported[best]) and beliefs.support_m is None,
        assumed,
        bounded,
        cut,
        tuple(dict.fromkeys(name for name, is_seen in zip(FACE_NAMES, seen, strict=True) if not is_seen)),
        np.linalg.norm(problem.hint_misses_px(found[best])[:, :2], axis=-1) / evidence.size_px,
        int(strays.argmax()) if (strays > 1).any() else None,
        (float(rows[0, LOG_OVERALL]), float(rows[1:, LOG_OVERALL].std())),
    )


def _along_sight(boxes: Box, eye: Floats, factors: Floats) -> Box:
    """Farther and bigger by these factors, which looks the same."""
    return Box(eye + (boxes.base_m - eye) * factors[:, None], boxes.sides_m * factors[:, None], boxes.yaw)


def _going_on(boxes: Box, cut: Mask, beliefs: Beliefs, rng: np.random.Generator) -> Box:
    """Let the draws reach further beyond the frame.

    Where the part in view is already as big as is typical, the fit stops at the frame, and is wrongly sure of it.
    """
    if beliefs.aspect_ratio:
        return boxes
    variety = np.minimum(np.hypot(beliefs.typical_sigmas, beliefs.overall_sigma), MOST_BEYOND)
    lacking = np.sqrt(np.maximum(variety**2 - np.log(boxes.sides_m[1:]).var(0), 0))
    beyond_m = np.tile(boxes.sides_m * lacking, 2) * cut * np.abs(noise(rng, len(boxes.yaw) - 1, 6))
    sides_m = boxes.sides_m + beyond_m[:, :3] + beyond_m[:, 3:]
    centres = boxes.center_m + ((beyond_m @ FACE_NORMALS / 2)[:, None] @ boxes.axes)[:, 0]
    return Box(centres - sides_m * [0, 0.5, 0], sides_m, boxes.yaw)


def _assumed(covariance: Floats, bounded: Mask, beliefs: Beliefs) -> Mask:
    """The sides with an end out of sight that mostly follow the prior.

    How far a side follows a change in a prior is its covariance with that prior's residual, over the prior's variance.
    """
    with_overall = covariance[LOG_SIDES, LOG_OVERALL]
    own = (np.diag(covariance)[LOG_SIDES] - with_overall) / beliefs.typical_sigmas**2
    return np.asarray((own + with_overall / beliefs.overall_sigma**2 > 0.5) & ~(bounded[:3] & bounded[3:]))
