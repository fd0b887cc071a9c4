"""The further photos of a scene: which of them can be used, and where they show what the first one does."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.contract.caveats import Caveat, Caveats
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.geometry.evidence import cells
from tvp_gpu_tools.geometry.matching import Matches
from tvp_gpu_tools.geometry.sighting import SAID_SIGMA, Finder, Sighting
from tvp_gpu_tools.geometry.stereo import Flow
from tvp_gpu_tools.once import Memory, once
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.pairing import CHAINED_SIGMA_PX, STABILISED_SHIFT, Pairing, View, name_of
from tvp_gpu_tools.solve.evidence.lens import (
    CROPPED_SHIFT,
)
from tvp_gpu_tools.solve.evidence.other_photos import Further, Seen
from tvp_gpu_tools.solve.witness import Tie

MOST_MATCHES = 350
"""Of each photo's, that it brings to the solve."""
TIES_ACROSS = 7
SAID_SIGMAS = 4.0
FEWEST_SHARED, MOST_AT_ODDS = 15, 0.08
"""Two photos whose depths for the same corners differ by more than this cannot both have the right pose."""
EVEN_PX, EVEN_SHIFT = 9, 0.05
"""A surface is taken to be unbroken where the shift changes by less than this share over so many pixels."""


Marks = Mapping[tuple[float, ...], Sequence[list[float] | None]]
"""From a pixel of the first photo to where a caller says that it is in each of the others."""


class OtherPhotos:
    """Pixels of the first photo are those of its trimmed copy."""

    def __init__(self, pairing: Pairing, photos: Sequence[Photo], marks: Marks) -> None:
        self.photos, self._pairing = photos, pairing
        self._sightings: Memory[list[Sighting | None]] = Memory()
        found = [pairing.view(number, photo) for number, photo in enumerate(photos)]
        self.views: list[View] = []
        self._left_out = {number: each.kind for number, each in enumerate(found) if isinstance(each, Caveat)}
        for view in sorted((each for each in found if isinstance(each, View)), key=lambda each: -len(each.matches)):
            self._admit(view)
        matched = list(self.views)
        for number, photo in enumerate(photos):
            if self._left_out.get(number, "no_overlap") == "no_overlap" and not self._has(photo):
                chained = filter(None, (pairing.view_through(number, photo, via) for via in matched))
                self._admit(max(chained, key=lambda each: len(each.matches), default=None))
                self._admit(pairing.view_by_marks(number, photo, _said(marks, number)))
        self.views.sort(key=lambda each: each.number)
        self.caveats: Caveats = (
            *(
                Caveat(self._left_out.get(n, "no_overlap"), name_of(n))
                for n, each in enumerate(photos)
                if not self._has(each)
            ),
            *(Caveat("moved", name_of(view.number)) for view in self.views if view.moved is not None),
        )

    def _has(self, photo: Photo) -> bool:
        return any(view.photo.digest == photo.digest for view in self.views)

    def _admit(self, view: View | None) -> None:
        if view and view.shot.shift_sigma >= CROPPED_SHIFT:  # Any depths at all would suit its matches.
            self._left_out[view.number] = "other_lens"
        elif view and not self._has(view.photo) and not any(_are_at_odds(view, each) for each in self.views):
            self.views.append(view)

    def sightings(self, pixel: Floats, said: Sequence[list[float] | None] = ()) -> list[Sighting | None]:
        """For each view."""
        marks = dict(enumerate(said))
        return self._sightings.get(
            (*pixel.tolist(), repr(said)),
            lambda: [self._sighting(view, pixel, marks.get(view.number)) for view in self.views],
        )

    @property
    def share_its_lens(self) -> bool:
        return all(view.shot.shift_sigma <= STABILISED_SHIFT for view in self.views)

    def is_clear(self, pixel: Floats) -> bool:
        return any(each and each.is_clear for each in self.sightings(pixel))

    def evidence(
        self, survey: Survey, on_gauge: Floats | None, is_mismatched: Callable[[Floats], bool] | None
    ) -> Further:
        """For the solve. `on_gauge` are pixels on a gauge, and `is_mismatched` comes with a depth map."""
        corners = [] if on_gauge is None else on_gauge.tolist()
        more = corners + (self.spread(TIES_ACROSS).tolist() if is_mismatched else [])
        ties = {
            f"{f'matched point {row}':50}": pixel for row, pixel in enumerate(more)
        }  # No survey has so long a name.
        pixels = np.reshape([point.pixel for point in survey.points.values()] + more, (-1, 2))
        points = self.seen(pixels, [point.other_pixels for point in survey.points.values()], if_clear=True)
        for column, point in enumerate(survey.points.values()):
            if is_mismatched and points.anywhere[column] and not any(point.other_pixels):
                points.sigmas_px[:, column] *= np.inf if is_mismatched(pixels[column]) else 1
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
        """Some of each photo's corners, with every sighting of them. The strongest are often where outlines cross."""
        each = (view.matches.first_px[:: 1 + len(view.matches) // MOST_MATCHES] for view in self.views)
        pixels = np.unique(np.vstack([*each]), axis=0)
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
        return found and replace(found, sigma_px=math.hypot(found.sigma_px, view.shot.sigma_px, 2 * view.shot.warp_px))


def _said(marks: Marks, number: int) -> Matches:
    pairs = [(pixel, said[number]) for pixel, said in marks.items() if number < len(said) and said[number]]
    return Matches(*np.reshape(np.array(pairs, float), (-1, 2, 2)).swapaxes(0, 1))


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


def _is_even(flow: Flow) -> Mask:
    square = np.ones((EVEN_PX, EVEN_PX), np.uint8)
    is_level = cv2.morphologyEx(flow.shifts, cv2.MORPH_GRADIENT, square) < EVEN_SHIFT * flow.shifts
    return np.asarray(is_level & (cv2.erode(flow.is_sure.astype(np.uint8), square) > 0))
