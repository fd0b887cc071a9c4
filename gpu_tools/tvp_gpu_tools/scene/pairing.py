"""Finding how one further photo was taken, or why it is of no use."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.geometry import matching
from tvp_gpu_tools.geometry.matching import Features, Matches, Pinhole, Step
from tvp_gpu_tools.geometry.sighting import SAID_SIGMA
from tvp_gpu_tools.geometry.stereo import Flow, find_flow, texture, tracked
from tvp_gpu_tools.once import Memory, once
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.solve.evidence.lens import (
    CROPPED_SHIFT,
    EXIF_SIGMA,
    FIXED_SHIFT,
    SHOT_SHIFT,
    Lens,
    exif_lenses,
    is_a_cameras_shape,
    usual_lens,
)
from tvp_gpu_tools.solve.evidence.other_photos import Shot

MOST_CORNERS = 1200
FEWEST_TRACKED, ROUGH_SIGMA_PX = 40, 0.5
"""Matches that are rougher than this have to be more."""
TURN_SHARE = 0.93
"""A turn that explains this share of what a step does leaves the step unproved."""
MATCH_SIGMAS, LEAST_MATCH_SIGMA_PX = 2.5, 0.15
"""A match's error, in units of the median one. Neighbours err together, so this is more than the scatter shows."""
REFOCUSED_SIGMA, UNKNOWN_ZOOM_SIGMA = 0.003, 0.15
STABILISED_SHIFT, ZOOMED_SHIFT = 0.002, 0.04
"""Of the focal length: how far the optical axis moves between two shots, and with a change of zoom."""
LEVEL_STEP = 0.3
USUAL_UP = np.array([0, -0.95, -0.3])
"""Between two poses that match nearly as much of the picture, the more level step wins."""
FEWEST_SAID = 8
CHAINED_SIGMA_PX, CHAINED_OFF_PX = 0.8, 3.0


@dataclass(frozen=True, eq=False)
class View:
    """A further photo whose pose has been found."""

    number: int
    """In `other_photos`, from 0."""
    photo: Photo
    shot: Shot
    matches: Matches
    flow: Flow | None = None
    """None if only a caller's marks, or a photo between them, tie it to the first photo."""
    moved: Floats | None = None
    """The outline, in the first photo, of something that is elsewhere in this one."""

    def may_have_moved(self, pixel: Floats) -> bool:
        if self.moved is None:
            return False
        outside_px = -cv2.pointPolygonTest(self.moved.astype(np.float32), pixel.tolist(), True)
        return bool(outside_px < 0.25 * np.ptp(self.moved, axis=0).max())


class Pairing:
    """The first photo, trimmed, and what has been worked out about it for matching."""

    def __init__(self, whole: Photo, lens: Lens | None) -> None:
        self.whole, self.photo, self._lens = whole, whole.trimmed, lens
        self.side_px = max(self.photo.size)
        self._described: Memory[Features] = Memory(5)
        self._views: Memory[View | Caveat] = Memory(8)

    def view(self, number: int, other: Photo) -> View | Caveat:
        """Or why that photo is of no use."""
        return self._views.get((number, other.digest, other.exif_focal_px), lambda: self._view(number, other))

    def view_by_marks(self, number: int, other: Photo, said: Matches) -> View | None:
        """For photos that are too plain, or too far apart, to be matched."""
        if len(said) < FEWEST_SAID:
            return None
        shot = replace(self._expected(other, said), sigma_px=SAID_SIGMA * self.side_px)
        step, agree = matching.posed(said, shot.step.first, shot.step.other, 2 * shot.sigma_px)
        if agree.sum() < max(FEWEST_SAID, 0.7 * len(said)):
            return None
        return _if_stepped(View(number, other, replace(shot, step=step), said[agree]))

    def view_through(self, number: int, other: Photo, via: View) -> View | None:
        """For a photo from too far round to be matched with the first, by way of one from between them."""
        if not via.flow:
            return None
        matches = matching.match(self._features_of(via.photo), self._features_of(other))
        there_px, (rows, columns) = via.flow.other_px[via.flow.is_sure], np.nonzero(via.flow.is_sure)
        apart_px, found = KDTree(there_px, balanced_tree=False).query(matches.first_px)
        first_px, is_sure = np.column_stack([columns, rows])[found] + 0.5, apart_px < CHAINED_SIGMA_PX
        chained = Matches(first_px, matches.other_px)[is_sure]
        if len(chained) < matching.enough_of(chained):
            return None
        shot = replace(self._expected(other, chained), sigma_px=CHAINED_SIGMA_PX)
        depths = via.shot.step.depths(Matches(first_px, there_px[found])[is_sure])
        step, agree = matching.posed_by_depths(chained, depths, via.shot.step.first, shot.step.other, CHAINED_OFF_PX)
        if agree.sum() < matching.enough_of(chained):
            return None
        return _if_stepped(View(number, other, replace(shot, step=step), chained[agree]))

    def _features_of(self, other: Photo) -> Features:
        return self._described.get(other.digest, lambda: Features.of(other.pixels))

    @once
    def _features(self) -> Features:
        return Features.of(self.photo.pixels)

    @once
    def _texture(self) -> Pixels:
        return texture(self._features.grey)

    @once
    def _corners(self) -> Floats:
        found = cv2.goodFeaturesToTrack(self._texture, MOST_CORNERS, 0.02, self.side_px / 70)
        return np.zeros((0, 2)) if found is None else np.asarray(found[:, 0] + 0.5, float)

    def _view(self, number: int, other: Photo) -> View | Caveat:
        progress.report("Matching the photos")
        features = self._features_of(other)
        matches = matching.match(self._features, features)
        shot = self._expected(other, matches)
        expected = shot.step
        knows_focal = bool(self._lens or self.photo.exif_focal_px)
        found = matching.find_step(matches, expected.first, expected.other, self.side_px, knows_focal=knows_focal)
        by_a_turn = matching.explained_by_a_turn(matches, expected.first, expected.other, self.side_px)
        if by_a_turn >= max(FEWEST_TRACKED, TURN_SHARE * found[1].sum() if found else 0):
            return Caveat("no_step", name_of(number))
        if not found:
            return Caveat("no_overlap", name_of(number))
        step, agreeing = found[0], matches[found[1]]
        if np.median(step.parallax_px(agreeing)) < matching.LEAST_PARALLAX * self.side_px:
            return Caveat("no_step", name_of(number))
        seen = texture(features.grey)
        flows = (
            find_flow(self._texture, seen, each, agreeing) for each in matching.with_twin(step, agreeing, self.side_px)
        )
        flow = max(flows, key=_merit)
        corners = Matches(self._corners, tracked(self._texture, flow, self._corners))
        corners = corners[np.isfinite(corners.other_px[:, 0])]
        if len(corners) < FEWEST_TRACKED:
            return Caveat("no_overlap", name_of(number))
        step = flow.chart.step.refitted(corners)
        if not math.isclose(_zoom(step), _zoom(expected)):
            shot = replace(shot, zoom_sigma=UNKNOWN_ZOOM_SIGMA, shift_sigma=max(shot.shift_sigma, ZOOMED_SHIFT))
        sigma_px = max(MATCH_SIGMAS * float(np.median(step.off_line_px(corners))), LEAST_MATCH_SIGMA_PX)
        if len(corners) < FEWEST_TRACKED * (sigma_px / ROUGH_SIGMA_PX) ** 2:
            return Caveat("no_overlap", name_of(number))
        moved = matching.moved_outline(step, matches, agreeing, self.side_px)
        return View(number, other, replace(shot, step=step, sigma_px=sigma_px), corners, flow, moved)

    def _expected(self, other: Photo, matches: Matches) -> Shot:
        """Its lens, if it is the same camera's or both photos name theirs. It has no pose yet."""
        photo, whole = self.photo, self.whole
        lens = self._lens or [*exif_lenses(photo.exif_focal_px, photo.size), usual_lens(photo.size)][0]
        first = Pinhole(lens.focal_px, np.array(lens.camera(photo.size).centre_px))
        zoom = max(other.content.size) / self.side_px
        centre_px = other.content.origin + np.divide(other.content.size, 2)
        zoom_sigma, shift_sigma, quarters = UNKNOWN_ZOOM_SIGMA, CROPPED_SHIFT, matching.quarters_turned(matches)
        # One of them may have bars, or a plain edge that was taken for one.
        for size, origin, its_size, its_origin in (
            (photo.size, 0, other.content.size, other.content.origin),
            (whole.size, whole.content.origin, other.size, 0),
        ):
            times = np.divide(its_size, size[::-1] if quarters % 2 else size)
            if math.isclose(*times, rel_tol=0.005):
                off_middle = complex(*(first.centre_px + origin - np.divide(size, 2))) * 1j**quarters * times.mean()
                zoom, centre_px = times.mean(), its_origin + np.divide(its_size, 2) + [off_middle.real, off_middle.imag]
                zoom_sigma = REFOCUSED_SIGMA
                shift_sigma = FIXED_SHIFT if lens.centre_px else SHOT_SHIFT if quarters else STABILISED_SHIFT
        is_same_frame = zoom_sigma == REFOCUSED_SIGMA and not quarters
        if whole.exif_focal_px and other.exif_focal_px:
            stated, own = (exif_lenses(each.exif_focal_px, each.size)[0].focal_px for each in (other, whole))
            if zoom_sigma > EXIF_SIGMA or not math.isclose(stated / own, zoom, rel_tol=0.01):
                is_cropped = zoom_sigma > EXIF_SIGMA and not is_a_cameras_shape(other.size)
                zoom, zoom_sigma, shift_sigma = stated / own, EXIF_SIGMA, CROPPED_SHIFT if is_cropped else SHOT_SHIFT
        step = Step(first, Pinhole(first.focal_px * zoom, centre_px), np.eye(3), np.zeros(3))
        return Shot(step, zoom_sigma, shift_sigma, is_same_frame)


def name_of(number: int) -> str:
    return f"other photo {number + 1}"


def _if_stepped(view: View) -> View | None:
    return view if np.median(view.shot.step.parallax_px(view.matches)) > 5 * view.shot.sigma_px else None


def _zoom(step: Step) -> float:
    return step.other.focal_px / step.first.focal_px


def _merit(flow: Flow) -> float:
    step = flow.chart.step
    return float(flow.is_sure.sum() * (1 - LEVEL_STEP * (step.direction @ step.rotation @ USUAL_UP) ** 2))
