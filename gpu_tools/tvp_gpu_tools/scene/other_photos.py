"""The further photos of a scene: which of them can be used, and where they show what the first one does."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.arrays import Floats, Mask, Pixels
from tvp_gpu_tools.contract.caveats import Caveat, Caveats
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.geometry import matching
from tvp_gpu_tools.geometry.evidence import cells
from tvp_gpu_tools.geometry.matching import Features, Matches, Pinhole, Step
from tvp_gpu_tools.geometry.sighting import SAID_SIGMA, Finder, Sighting
from tvp_gpu_tools.geometry.stereo import Flow, find_flow, texture, tracked
from tvp_gpu_tools.once import Memory, once
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.solve.evidence.lens import EXIF_SIGMA, FIXED_SHIFT, SHOT_SHIFT, Lens, exif_lenses, usual_lens
from tvp_gpu_tools.solve.evidence.other_photos import Further, Seen, Shot
from tvp_gpu_tools.solve.witness import Tie

MOST_CORNERS, MOST_MATCHES = 1200, 250
"""Corners that are tracked, and how many of them each photo brings to the solve."""
TIES_ACROSS = 7
FEWEST_TRACKED = 40
TURN_SHARE = 0.93
"""A turn that explains this share of what a step does leaves the step unproved."""
MATCH_SIGMAS, LEAST_MATCH_SIGMA_PX = 2.5, 0.15
"""A match's error, in units of the median one. Neighbours err together, so this is more than the scatter shows."""
REFOCUSED_SIGMA, UNKNOWN_ZOOM_SIGMA, CROPPED_SIGMA = 0.003, 0.15, 0.05
LEVEL_STEP = 0.3
USUAL_UP = np.array([0, -0.95, -0.3])
"""Between two poses that match nearly as much of the picture, the more level step wins."""
FEWEST_SHARED, MOST_AT_ODDS = 15, 0.08
"""Two photos whose depths for the same corners differ by more than this cannot both have the right pose."""
FEWEST_SAID, SAID_SIGMAS = 8, 4.0
CHAINED_SIGMA_PX, CHAINED_OFF_PX = 0.8, 3.0
EVEN_PX, EVEN_SHIFT = 9, 0.05
"""A surface is taken to be unbroken where the shift changes by less than this share over so many pixels."""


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
        shot = replace(self._expected(other), sigma_px=SAID_SIGMA * self.side_px)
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
        shot = replace(self._expected(other), sigma_px=CHAINED_SIGMA_PX)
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
        shot, features = self._expected(other), self._features_of(other)
        matches, expected = matching.match(self._features, features), shot.step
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
            shot = replace(shot, zoom_sigma=UNKNOWN_ZOOM_SIGMA)
        sigma_px = max(MATCH_SIGMAS * float(np.median(step.off_line_px(corners))), LEAST_MATCH_SIGMA_PX)
        moved = matching.moved_outline(step, matches, agreeing, self.side_px)
        return View(number, other, replace(shot, step=step, sigma_px=sigma_px), corners, flow, moved)

    def _expected(self, other: Photo) -> Shot:
        """Its lens, if it is the same camera's or both photos name theirs. It has no pose yet."""
        photo, whole = self.photo, self.whole
        lens = self._lens or [*exif_lenses(photo.exif_focal_px, photo.size), usual_lens(photo.size)][0]
        first = Pinhole(lens.focal_px, np.array(lens.camera(photo.size).centre_px))
        times, turned = np.divide(other.size, whole.size), np.divide(other.size[::-1], whole.size)
        centre_px: Floats
        if is_same_frame := math.isclose(*times, rel_tol=0.005):
            zoom, centre_px = float(times.mean()), (first.centre_px + whole.content.origin) * times
            zoom_sigma, shift_sigma = REFOCUSED_SIGMA, FIXED_SHIFT
        else:
            zoom = max(other.content.size) / self.side_px
            centre_px = other.content.origin + np.divide(other.content.size, 2)
            is_turned = math.isclose(*turned, rel_tol=0.005)
            zoom_sigma, shift_sigma = (
                (REFOCUSED_SIGMA, SHOT_SHIFT) if is_turned else (UNKNOWN_ZOOM_SIGMA, CROPPED_SIGMA)
            )
        if whole.exif_focal_px and other.exif_focal_px:
            stated, own = (exif_lenses(each.exif_focal_px, each.size)[0].focal_px for each in (other, whole))
            if zoom_sigma > EXIF_SIGMA or not math.isclose(stated / own, zoom, rel_tol=0.01):
                zoom, zoom_sigma, shift_sigma = stated / own, EXIF_SIGMA, SHOT_SHIFT
        step = Step(first, Pinhole(first.focal_px * zoom, centre_px), np.eye(3), np.zeros(3))
        return Shot(step, zoom_sigma, shift_sigma, is_same_frame)


Marks = Mapping[tuple[float, ...], Sequence[list[float] | None]]
"""From a pixel of the first photo to where a caller says that it is in each of the others."""


class OtherPhotos:
    """Pixels of the first photo are those of its trimmed copy."""

    def __init__(self, pairing: Pairing, photos: Sequence[Photo], marks: Marks) -> None:
        self.photos, self._pairing = photos, pairing
        self._sightings: Memory[list[Sighting | None]] = Memory()
        found = [pairing.view(number, photo) for number, photo in enumerate(photos)]
        self.views: list[View] = []
        for view in sorted((each for each in found if isinstance(each, View)), key=lambda each: -len(each.matches)):
            self._admit(view)
        matched = list(self.views)
        left_out = {number: each.kind for number, each in enumerate(found) if isinstance(each, Caveat)}
        for number, photo in enumerate(photos):
            if left_out.get(number) != "no_step" and not self._has(photo):
                chained = filter(None, (pairing.view_through(number, photo, via) for via in matched))
                self._admit(max(chained, key=lambda each: len(each.matches), default=None))
                self._admit(pairing.view_by_marks(number, photo, _said(marks, number)))
        self.views.sort(key=lambda each: each.number)
        self.caveats: Caveats = (
            *(
                Caveat(left_out.get(n, "no_overlap"), name_of(n))
                for n, each in enumerate(photos)
                if not self._has(each)
            ),
            *(Caveat("moved", name_of(view.number)) for view in self.views if view.moved is not None),
        )

    def _has(self, photo: Photo) -> bool:
        return any(view.photo.digest == photo.digest for view in self.views)

    def _admit(self, view: View | None) -> None:
        if view and not self._has(view.photo) and not any(_are_at_odds(view, each) for each in self.views):
            self.views.append(view)

    def sightings(self, pixel: Floats, said: Sequence[list[float] | None] = ()) -> list[Sighting | None]:
        """For each view."""
        marks = dict(enumerate(said))
        return self._sightings.get(
            (*pixel.tolist(), repr(said)),
            lambda: [self._sighting(view, pixel, marks.get(view.number)) for view in self.views],
        )

    def is_clear(self, pixel: Floats) -> bool:
        return any(each and each.is_clear for each in self.sightings(pixel))

    def evidence(self, survey: Survey, on_gauge: Floats | None, *, with_ties: bool) -> Further:
        """For the solve. `on_gauge` are pixels that lie on a gauge, and the ties are for a depth map."""
        corners = [] if on_gauge is None else on_gauge.tolist()
        more = corners + (self.spread(TIES_ACROSS).tolist() if with_ties else [])
        ties = {
            f"{f'matched point {row}':50}": pixel for row, pixel in enumerate(more)
        }  # No survey has so long a name.
        pixels = np.reshape([point.pixel for point in survey.points.values()] + more, (-1, 2))
        points = self.seen(pixels, [point.other_pixels for point in survey.points.values()], if_clear=True)
        return Further([view.shot for view in self.views], self._matches, points, ties, [*ties][: len(corners)])

    def denied(self, survey: Survey) -> list[Tie]:
        return [
            Tie(f"is where it is marked in {name_of(view.number)}", (name,))
            for name, point in survey.points.items()
            for view in self.views
            for said_px in point.other_pixels[view.number : view.number + 1]
            if said_px and self._denies(view, np.array(point.pixel), said_px)
        ]

    def _denies(self, view: View, pixel: Floats, said_px: list[float]) -> bool:
        """Whether that mark cannot be this pixel, at any depth."""
        off_px = view.shot.step.off_line_px(Matches(pixel[None], np.array([said_px])))[0]
        return bool(off_px > SAID_SIGMAS * SAID_SIGMA * max(view.photo.size))

    def seen(
        self, pixels: Floats, said: Sequence[Sequence[list[float] | None]] = (), *, if_clear: bool = False
    ) -> Seen:
        """A match that may be wrong counts only where there is no clear one."""
        seen = Seen.nowhere(pixels, len(self.views))
        for column, pixel in enumerate(pixels):
            found = self.sightings(pixel, said[column] if column < len(said) else ())
            must_be_clear = if_clear or any(each and each.is_clear for each in found)
            for row, each in enumerate(found):
                if each and (each.is_clear or not must_be_clear):
                    seen.other_px[row, column], seen.sigmas_px[row, column] = each.pixel, each.sigma_px
        return seen

    @once
    def _matches(self) -> Seen:
        """Each photo's strongest corners, with every sighting of them."""
        pixels = np.unique(np.vstack([view.matches.first_px[:MOST_MATCHES] for view in self.views]), axis=0)
        seen = Seen.nowhere(pixels, len(self.views))
        for row, view in enumerate(self.views):
            columns, own = np.nonzero((pixels[:, None] == view.matches.first_px).all(-1))
            seen.other_px[row, columns], seen.sigmas_px[row, columns] = view.matches.other_px[own], view.shot.sigma_px
        # A photo that has no corners of its own shares no other's, and its step's length comes from those.
        for columns in (np.isfinite(seen.sigmas_px[row]) for row, view in enumerate(self.views) if not view.flow):
            for row, view in enumerate(self.views):
                if view.flow:
                    at = cells(pixels[columns], self._pairing.photo.size)
                    seen.other_px[row, columns] = view.flow.other_px[at] + pixels[columns] % 1 - 0.5
                    seen.sigmas_px[row, columns] = np.where(view.flow.is_sure[at], CHAINED_SIGMA_PX, np.inf)
        return seen

    def spread(self, across: int) -> Floats:
        """The best matched pixel, away from any outline, in each square of a grid that is `across` squares wide."""
        merit, step = self._merits, math.ceil(self._pairing.side_px / across)
        found = []
        for top in range(0, merit.shape[0], step):
            for left in range(0, merit.shape[1], step):
                _, best, _, (x, y) = cv2.minMaxLoc(merit[top : top + step, left : left + step])
                found += [(left + x + 0.5, top + y + 0.5)] if best > 0 else []
        return np.reshape(found, (-1, 2))

    @once
    def _merits(self) -> Floats:
        merits = np.zeros(self._pairing.photo.size[::-1], np.float32)
        for flow in (view.flow for view in self.views if view.flow):
            merits += _is_even(flow) * cv2.blur(flow.likeness * flow.is_sure, (EVEN_PX, EVEN_PX))
        return merits

    def _sighting(self, view: View, pixel: Floats, said_px: list[float] | None) -> Sighting | None:
        finder = view.flow and Finder(self._pairing.photo.pixels, view.photo.pixels, view.flow)
        if said_px and not self._denies(view, pixel, said_px):
            return (
                finder.near(pixel, np.array(said_px))
                if finder
                else Sighting(np.array(said_px), view.shot.sigma_px, "said")
            )
        found = finder.find(pixel) if finder and not view.may_have_moved(pixel) else None
        return found and replace(found, sigma_px=math.hypot(found.sigma_px, view.shot.sigma_px))


def name_of(number: int) -> str:
    return f"other photo {number + 1}"


def _said(marks: Marks, number: int) -> Matches:
    pairs = [(pixel, said[number]) for pixel, said in marks.items() if number < len(said) and said[number]]
    return Matches(*np.reshape(np.array(pairs, float), (-1, 2, 2)).swapaxes(0, 1))


def _if_stepped(view: View) -> View | None:
    return view if np.median(view.shot.step.parallax_px(view.matches)) > 5 * view.shot.sigma_px else None


def _are_at_odds(a: View, b: View) -> bool:
    """By the depths that they give to the matches of `a`."""
    if not b.flow:
        return False
    at = cells(a.matches.first_px, (b.flow.shifts.shape[1], b.flow.shifts.shape[0]))
    own, its = a.matches[b.flow.is_sure[at]], Matches(a.matches.first_px, b.flow.other_px[at])[b.flow.is_sure[at]]
    if len(own) < FEWEST_SHARED:
        return False
    ratios = a.shot.step.depths(own) / b.shot.step.depths(its)
    return bool(np.median(np.abs(ratios / np.median(ratios) - 1)) > MOST_AT_ODDS)


def _zoom(step: Step) -> float:
    return step.other.focal_px / step.first.focal_px


def _merit(flow: Flow) -> float:
    step = flow.chart.step
    return float(flow.is_sure.sum() * (1 - LEVEL_STEP * (step.direction @ step.rotation @ USUAL_UP) ** 2))


def _is_even(flow: Flow) -> Mask:
    square = np.ones((EVEN_PX, EVEN_PX), np.uint8)
    is_level = cv2.morphologyEx(flow.shifts, cv2.MORPH_GRADIENT, square) < EVEN_SHIFT * flow.shifts
    return np.asarray(is_level & (cv2.erode(flow.is_sure.astype(np.uint8), square) > 0))
