"""How a further photo was taken, from what it shares with the first. OpenCV matches, and PoseLib finds the pose."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import poselib
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from tvp_gpu_tools.contract.arrays import Floats, Mask, Pixels
from tvp_gpu_tools.geometry.camera import unit

MOST_FEATURES = 3000
FAINTEST_FEATURE = 0.01
RUNNER_UP = 0.85
"""A match counts if it is this much nearer than the next best."""
FEWEST_MATCHES, BY_CHANCE = 15, 0.12
"""So many matches have to agree with a pose, beyond the share of them that some wrong pose would explain."""
OFF_LINE = 0.002
"""Of the picture's long side: how far a true match may be from where a pose allows it."""
LEAST_PARALLAX = 0.004
"""Of the long side. A lens's distortion, or a turn about the wrist, gives as much."""
FOCAL_STEPS = (0, -0.25, 0.25, 0.5, 0.9)
ZOOMS = (0.5, 0.7, 0.85, 1.2, 1.45, 2.0)
AS_GOOD, CLEARLY_MORE = 0.97, 1.15
"""Of the matches explained: the first focal length that is as good is taken, and a zoom has to be clearly better."""
FLAT_SHARE, OTHER_WAY = 0.6, 0.97
FEWEST_MOVED, MOVED = 8, 0.006


@dataclass(frozen=True, eq=False)
class Features:
    grey: Pixels
    pixels: Floats
    descriptors: Floats

    @staticmethod
    def of(pixels: Pixels) -> "Features":
        grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        sift = cv2.SIFT.create(MOST_FEATURES, contrastThreshold=FAINTEST_FEATURE, enable_precise_upscale=True)
        points, found = sift.detectAndCompute(cv2.createCLAHE(2.0, (4, 4)).apply(grey), None)
        descriptors = np.asarray(found if points else np.zeros((0, 128)), np.float32)
        # Their square roots compare better than the histograms do.
        descriptors = np.sqrt(descriptors / (descriptors.sum(-1, keepdims=True) + 1e-6))
        return Features(grey, np.reshape([point.pt for point in points], (-1, 2)) + 0.5, descriptors)


@dataclass(frozen=True, eq=False)
class Matches:
    first_px: Floats
    other_px: Floats

    def __len__(self) -> int:
        return len(self.first_px)

    def __getitem__(self, rows: Mask) -> "Matches":
        return Matches(self.first_px[rows], self.other_px[rows])


@dataclass(frozen=True, eq=False)
class Pinhole:
    focal_px: float
    centre_px: Floats

    def rays(self, pixels: Floats) -> Floats:
        plane = (pixels - self.centre_px) / self.focal_px
        return np.concatenate([plane, np.ones_like(plane[..., :1])], -1)

    def project(self, points: Floats) -> Floats:
        return np.asarray(points[..., :2] / np.maximum(points[..., 2:], 1e-3) * self.focal_px + self.centre_px)

    def zoomed(self, times: float) -> "Pinhole":
        return replace(self, focal_px=self.focal_px * times)


@dataclass(frozen=True, eq=False)
class Step:
    """A point p in the first camera's frame is at `rotation @ p + direction * length` in the other's."""

    first: Pinhole
    other: Pinhole
    rotation: Floats
    direction: Floats

    def refitted(self, matches: Matches) -> "Step":
        start = poselib.CameraPose()
        start.R, start.t = self.rotation, self.direction
        pose, _ = poselib.refine_relative_pose(
            matches.first_px, matches.other_px, start, _camera(self.first), _camera(self.other), {"loss_scale": 0.5}
        )
        return replace(self, rotation=pose.R, direction=unit(pose.t))

    def off_line_px(self, matches: Matches) -> Floats:
        """How far each match is from where the other photo could show that point, at any depth."""
        lines = np.cross(self.direction, self.first.rays(matches.first_px) @ self.rotation.T)
        misses = (lines * self.other.rays(matches.other_px)).sum(-1) / np.linalg.norm(lines[:, :2], axis=-1)
        return np.asarray(np.abs(misses) * self.other.focal_px)

    def depths(self, matches: Matches) -> Floats:
        """In the first photo, in lengths of the step."""
        seen = self.other.rays(matches.other_px)
        apart = np.cross(self.first.rays(matches.first_px) @ self.rotation.T, seen)
        return np.asarray((apart * np.cross(seen, self.direction)).sum(-1) / ((apart**2).sum(-1) + 1e-12))

    def parallax_px(self, matches: Matches) -> Floats:
        afar = self.other.project(self.first.rays(matches.first_px) @ self.rotation.T)
        return np.asarray(np.linalg.norm(matches.other_px - afar, axis=-1))


def match(first: Features, other: Features) -> Matches:
    """Each place is in one match at most."""
    if min(len(first.pixels), len(other.pixels)) < FEWEST_MATCHES:
        return Matches(np.zeros((0, 2)), np.zeros((0, 2)))
    pairs = cv2.BFMatcher(cv2.NORM_L2).knnMatch(first.descriptors, other.descriptors, k=2)
    clear = sorted((a for a, b in pairs if a.distance < RUNNER_UP * b.distance), key=lambda each: each.distance)
    found = Matches(first.pixels[[each.queryIdx for each in clear]], other.pixels[[each.trainIdx for each in clear]])
    own, its = (np.unique(pixels.round(), axis=0, return_index=True)[1] for pixels in (found.first_px, found.other_px))
    return found[np.isin(np.arange(len(found)), np.intersect1d(own, its))]


def quarters_turned(matches: Matches) -> int:
    """Clockwise, from the first photo to the other, by how the lines between matches have turned."""
    first, other = (np.diff(pixels @ [1, 1j]) for pixels in (matches.first_px, matches.other_px))
    quarters = np.round(np.angle(other * first.conj()) / (np.pi / 2)).astype(int) % 4
    return int(np.bincount(quarters, minlength=1).argmax())


def posed(matches: Matches, first: Pinhole, other: Pinhole, off_line_px: float) -> tuple[Step, Mask]:
    """The pose that most matches agree with, and which they are."""
    options = {"max_epipolar_error": off_line_px, "min_iterations": 100, "max_iterations": 2000}
    pose, report = poselib.estimate_relative_pose(
        matches.first_px, matches.other_px, _camera(first), _camera(other), options, {"loss_scale": off_line_px / 3}
    )
    return Step(first, other, pose.R, unit(pose.t)), np.array(report["inliers"], bool)


def posed_by_depths(
    matches: Matches, depths: Floats, first: Pinhole, other: Pinhole, off_px: float
) -> tuple[Step, Mask]:
    """As `posed`, where the depths in the first photo are known up to a factor. Few or flat matches are then enough."""
    points = first.rays(matches.first_px) * depths[:, None]
    options = {"max_reproj_error": off_px, "min_iterations": 100, "max_iterations": 2000}
    pose, report = poselib.estimate_absolute_pose(matches.other_px, points, _camera(other), options)
    return Step(first, other, pose.R, unit(pose.t)), np.array(report["inliers"], bool)


def find_step(
    matches: Matches, first: Pinhole, other: Pinhole, side_px: int, *, knows_focal: bool
) -> tuple[Step, Mask] | None:
    """As `posed`, with lenses that may be other than expected. None if too few matches agree with any pose."""
    if len(matches) < FEWEST_MATCHES:
        return None

    def tried(lenses: tuple[Pinhole, Pinhole]) -> tuple[Step, Mask]:
        return posed(matches, *lenses, OFF_LINE * side_px)

    focals = np.exp(FOCAL_STEPS[:1] if knows_focal else FOCAL_STEPS)
    found = [tried((first.zoomed(each), other.zoomed(each))) for each in focals]
    best = next(each for each in found if each[1].sum() >= AS_GOOD * max(agree.sum() for _, agree in found))
    if CLEARLY_MORE * best[1].sum() < len(matches):
        lenses = ((best[0].first, best[0].other.zoomed(zoom)) for zoom in ZOOMS)
        zoomed = max(map(tried, lenses), key=lambda each: each[1].sum())
        if zoomed[1].sum() > CLEARLY_MORE * best[1].sum() + FEWEST_MATCHES / 2:
            best = zoomed
    return best if best[1].sum() >= enough_of(matches) else None


def enough_of(matches: Matches) -> float:
    return FEWEST_MATCHES + BY_CHANCE * len(matches)


def with_twin(step: Step, matches: Matches, side_px: int) -> list[Step]:
    """Matches that lie mostly on one plane suit two poses, and hardly tell them apart."""
    rays, other_rays = step.first.rays(matches.first_px), step.other.rays(matches.other_px)
    limit = OFF_LINE * side_px / step.other.focal_px
    homography, on_it = cv2.findHomography(rays[:, :2], other_rays[:, :2], cv2.RANSAC, limit)
    if homography is None or on_it.mean() < FLAT_SHARE:
        return [step]
    twins = [
        Step(step.first, step.other, np.asarray(rotation), unit(np.ravel(move)))
        for rotation, move, normal in zip(*cv2.decomposeHomographyMat(homography, np.eye(3))[1:], strict=True)
        if (rays[on_it.ravel() > 0] @ normal > 0).all()
    ]
    refitted = (twin.refitted(matches) for twin in twins)
    return [step, *(twin for twin in refitted if twin.direction @ step.direction < OTHER_WAY)][:2]


def explained_by_a_turn(matches: Matches, first: Pinhole, other: Pinhole, side_px: int) -> int:
    """How many matches a turn, a zoom and a crop account for, with no step."""
    if len(matches) < FEWEST_MATCHES:
        return 0
    homography, on_it = cv2.findHomography(matches.first_px, matches.other_px, cv2.RANSAC, OFF_LINE * side_px)
    if homography is None:
        return 0

    def misses_px(values: Floats, some: Matches) -> Floats:
        turned = Rotation.from_rotvec(values[:3]).apply(first.rays(some.first_px) * [1, 1, np.exp(values[3])])
        lens = Pinhole(other.focal_px * np.exp(values[4]), other.centre_px + values[5:] * side_px)
        return np.ravel(lens.project(turned) - some.other_px)

    flat = matches[on_it.ravel() > 0]
    turn = Rotation.align_vectors(unit(other.rays(flat.other_px)), unit(first.rays(flat.first_px)))[0]
    fitted = least_squares(misses_px, np.append(turn.as_rotvec(), np.zeros(4)), max_nfev=30, args=(flat,))
    return int((np.linalg.norm(misses_px(fitted.x, matches).reshape(-1, 2), axis=-1) < OFF_LINE * side_px).sum())


def moved_outline(step: Step, matches: Matches, still: Matches, side_px: int) -> Floats | None:
    """Round the biggest group of matches that go together against the pose, if little among them has stayed still."""
    is_beyond_the_horizon = (step.depths(matches) < 0) & (step.parallax_px(matches) > MOVED * side_px)
    strays = matches[(step.off_line_px(matches) > MOVED * side_px) | is_beyond_the_horizon]
    if len(strays) < FEWEST_MOVED:
        return None
    _, together = cv2.estimateAffinePartial2D(
        strays.first_px, strays.other_px, ransacReprojThreshold=2 * OFF_LINE * side_px
    )
    if together.sum() < FEWEST_MOVED:
        return None
    hull = cv2.convexHull(strays.first_px[together.ravel() > 0].astype(np.float32))
    stayed = sum(cv2.pointPolygonTest(hull, pixel, False) > 0 for pixel in still.first_px.tolist())
    # What has merely left the frame may be matched to its like, such as the next chair or repeat of a pattern.
    middle_px = hull[:, 0].mean(0)
    beside = np.linalg.norm(still.first_px - middle_px, axis=-1).argsort()[:FEWEST_MOVED]
    middle = step.first.rays(middle_px) * np.median(step.depths(still)[beside])
    expected_px = step.other.project(step.rotation @ middle + step.direction)
    is_in_view = (np.abs(expected_px - step.other.centre_px) < step.other.centre_px).all()
    return np.asarray(hull[:, 0], float) if is_in_view and stayed < together.sum() / 2 else None


def _camera(lens: Pinhole) -> poselib.Camera:
    return poselib.Camera("SIMPLE_PINHOLE", [lens.focal_px, *lens.centre_px], 0, 0)
