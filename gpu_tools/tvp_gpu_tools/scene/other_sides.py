"""Finding an object in the other photos, from where its box in the first one says that it should be."""

from dataclasses import dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.camera import pixel_grid, unit
from tvp_gpu_tools.geometry.evidence import Stage, cells, tidy
from tvp_gpu_tools.geometry.fit import Fit
from tvp_gpu_tools.geometry.other_outlines import OtherOutline, Viewpoint
from tvp_gpu_tools.networks.perception import Eyes
from tvp_gpu_tools.scene.pairing import View
from tvp_gpu_tools.scene.scene import Scene

MOST_USED = 2
"""Each photo costs a pass of the mask network."""
LEAST_TURN, MOST_ASTRAY = np.radians(6), 0.05
GRID, RIM = (90, 120), 0.01
LEAST_IN_VIEW, LEAST_WITHIN, MOST_FOREIGN = 0.3, 0.7, 0.15
"""Shares: of the object's points that are in the other frame, of those that are in its mask there, and of that mask
that is matched to something else in the first photo."""
LOOSE = 0.85
"""The mask is asked for in a box that holds this share of the draws on each side."""


@dataclass(frozen=True, eq=False)
class Search:
    """For one object. Pixels of the first photo are those of its trimmed copy."""

    eyes: Eyes
    stage: Stage
    region: np.ndarray
    """Its mask in the first photo."""

    @staticmethod
    def of(scene: Scene, stage: Stage, box_xyxy: Floats) -> "Search":
        """These are in the whole picture's pixels."""
        return Search(scene.eyes, scene.trim.stage_in(stage), tidy(*scene.outline(box_xyxy))[scene.photo.content.cells])

    def outlines(self, fit: Fit, cameras: list[tuple[View, Viewpoint]]) -> tuple[OtherOutline, ...]:
        own, around = self._points()
        sight = unit(fit.box.center_m - self.stage.camera.position)

        def gain(camera: tuple[View, Viewpoint]) -> float:
            """How far round it is, or for an object that is cut off, how much more of it there is room for."""
            viewpoint = camera[1]
            turn = np.arccos(np.clip(unit(fit.box.center_m - viewpoint.position) @ sight, -1, 1))
            room = _is_in_frame(viewpoint, fit.box.place()).mean() * fit.cut.any()
            is_placed = viewpoint.sigma_px(fit.box.center_m) < MOST_ASTRAY * max(viewpoint.lens.size)
            return float(turn + room) * bool(is_placed and _is_in_frame(viewpoint, own).mean() > LEAST_IN_VIEW)

        useful = [each for each in sorted(cameras, key=gain, reverse=True) if gain(each) > LEAST_TURN]
        found = (self._outline(fit, *each, own, around) for each in useful[:MOST_USED])
        return tuple(filter(None, found))

    def _points(self) -> tuple[Floats, Floats]:
        """Of the object, and of the other things that stand above the floor."""
        camera = self.stage.camera
        pixels = pixel_grid(GRID, camera.size).reshape(-1, 2)
        inset = cv2.distanceTransform(self.region, cv2.DIST_L2, 3)
        rows, columns = np.nonzero(inset >= min(RIM * max(camera.size), np.median(inset[inset > 0])))
        own_px = np.column_stack([columns, rows])[:: 1 + len(rows) // 400] + 0.5
        own, others = (camera.lift(each, self.stage.depth_at(each)) for each in (own_px, pixels))
        return own, others[self._beyond()[cells(pixels, camera.size)] & (others[:, 1] > 0.1 * camera.height_m)]

    def _beyond(self) -> Mask:
        return np.asarray(cv2.distanceTransform(1 - self.region, cv2.DIST_L2, 3) > 2 * RIM * max(self.region.shape))

    def _outline(self, fit: Fit, view: View, viewpoint: Viewpoint, own: Floats, around: Floats) -> OtherOutline | None:
        size, corners = view.photo.size, fit.boxes.place()
        rows, columns = np.nonzero(self.region)
        if view.may_have_moved(np.array([columns.mean(), rows.mean()])) or viewpoint.depths_m(corners[0]).min() <= 0:
            return None
        corners_px = viewpoint.project(corners)
        ends = np.quantile(corners_px.min(1), 1 - LOOSE, axis=0), np.quantile(corners_px.max(1), LOOSE, axis=0)
        box = np.clip(np.concatenate(ends), 0, size * 2)
        mask = self.eyes.mask(view.photo, box)
        if not mask.any():
            return None
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        region = tidy(mask, np.array([left, top, left + width, top + height], float))
        grown = cv2.dilate(region, np.ones((round(2 * RIM * max(size)),) * 2, np.uint8))
        if grown[cells(viewpoint.project(own[_is_in_frame(viewpoint, own)]), size)].mean() < LEAST_WITHIN:
            return None
        if view.flow:
            foreign = region[cells(view.flow.other_px[view.flow.is_sure & self._beyond()], size)]
            if foreign.sum() > MOST_FOREIGN * self.region.sum():
                return None
        return OtherOutline.of(viewpoint, region, own, around)


def _is_in_frame(viewpoint: Viewpoint, points_world: Floats) -> Mask:
    pixels = viewpoint.project(points_world)
    return np.asarray(((pixels > 0) & (pixels < viewpoint.lens.size)).all(-1) & (viewpoint.depths_m(points_world) > 0))
