"""What a photo shows of one object, boiled down to what a box can be fitted to."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import logsumexp

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.camera import Camera, unit, yaw_axes
from tvp_gpu_tools.geometry.lines import Lines
from tvp_gpu_tools.geometry.room import Floor
from tvp_gpu_tools.geometry.surfaces import Patches

COMPASS = np.column_stack([np.cos(turn := np.linspace(0, 2 * np.pi, 16, endpoint=False)), np.sin(turn)])
"""The directions in the picture in which an outline's reach is compared with a model's."""
LEFT_TOP_RIGHT_BOTTOM = [8, 12, 0, 4]
MOST_POINTS = 1200
MOSTLY_MEASURED = 0.6
MISSED_PART = 0.15
"""A mask that stops short of its box by this share of it has left a part out, such as a headboard or thin legs."""
AT_EDGE = 0.014
"""Of the picture's long side. Masks fade just before the frame, and some photos have a thin border."""


@dataclass(frozen=True)
class Stage:
    """A calibrated photo."""

    camera: Camera
    depth_m: Floats
    depth_sigma: float
    """Relative error of the depth of one thing against the things around it."""
    floor: Floor
    patches: Patches
    lines: Lines
    room_yaw: float
    room_yaw_sigma: float
    gaps: Floats | None = None
    """With a sensor: how far each pixel is from one that it measured, as a share of the picture's long side."""
    gauged_level_m: float | None = None
    """The height of a level that a gauge lies on. What stands on it is placed by its feet, and not by the depths."""

    def scaled(self, factor: float) -> "Stage":
        """Patches are only used for their directions, which do not change."""
        height_m = self.camera.height_m * factor
        camera, floor = replace(self.camera, height_m=height_m), replace(self.floor, camera_height_m=height_m)
        return replace(self, camera=camera, floor=floor, depth_m=self.depth_m * factor)

    def depth_at(self, pixels: Floats) -> Floats:
        return np.asarray(self.depth_m[cells(pixels, self.camera.size)], float)


@dataclass(frozen=True)
class Evidence:
    reach_px: Floats
    """How far the outline extends in each direction of `COMPASS`."""
    leeway_px: Floats
    """How much further it may extend, where the mask has left a part out."""
    lacking: Mask
    """The directions in which that part lies."""
    cut: Mask
    hidden: Mask
    """For each direction, whether the outline ends at the frame (`cut`), or at that or at something nearer."""
    points_world: Floats
    distance_m: float
    size_px: float
    inset_px: float
    """How far inside the outline the points stop."""
    yaws: Floats
    """Rows of a yaw (up to quarter turns), its standard deviation and its log probability."""


def cells(pixels: Floats, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The array indices of pixels, held inside the picture."""
    columns, rows = np.moveaxis(np.clip(pixels, 0, np.array(size) - 1).astype(int), -1, 0)
    return rows, columns


def gather(stage: Stage, mask: Mask, box_xyxy: Floats) -> Evidence:
    region = tidy(mask, box_xyxy)
    contours = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    border = np.concatenate(contours).reshape(-1, 2) + 0.5
    size_px = float(np.sqrt(np.prod(np.ptp(border, axis=0) + 1)))

    # Depth maps smear across edges, so only the inside of the mask is believed.
    inset = cv2.distanceTransform(region, cv2.DIST_L2, 3)
    inset_px = min(0.008 * max(stage.camera.size), float(np.median(inset[region > 0])))
    is_inside = inset >= inset_px
    if stage.gaps is not None and np.mean(stage.gaps[is_inside] == 0) > MOSTLY_MEASURED:
        is_inside &= stage.gaps == 0
    rows, columns = np.nonzero(is_inside)
    inside = np.column_stack([columns, rows])[:: 1 + len(rows) // MOST_POINTS] + 0.5
    depths = stage.depth_at(inside)
    low, middle, high = np.quantile(depths, [0.2, 0.5, 0.8])
    sound = np.abs(depths - middle) <= 2 * (high - low) + 0.02 * middle

    reach = border @ COMPASS.T
    cut, hidden = _hidden_directions(stage, border, inside[sound], size_px)
    points = stage.camera.lift(inside[sound], depths[sound])
    reach_px, leeway_px, lacking = _filled_out(reach.max(0) + 0.5, box_xyxy)
    yaws = _yaws(stage, region, size_px)
    return Evidence(reach_px, leeway_px, lacking, cut, hidden, points, float(middle), size_px, inset_px, yaws)


def _filled_out(reach_px: Floats, box_xyxy: Floats) -> tuple[Floats, Floats, Mask]:
    """The outline's reach, taken out to each side of its box that it is well short of, its leeway, and where to."""
    edges_px, spans_px = box_xyxy * [-1, -1, 1, 1], np.tile(box_xyxy[2:] - box_xyxy[:2], 2)
    short_px = edges_px - reach_px[LEFT_TOP_RIGHT_BOTTOM]
    short_px = np.where(short_px > MISSED_PART * spans_px + 2, short_px - 0.03 * spans_px, 0)
    towards = np.maximum(COMPASS @ COMPASS[LEFT_TOP_RIGHT_BOTTOM].T, 0).round(6)
    further_px = towards @ short_px
    is_square = towards.max(-1) == 1
    # Where along that side the part lies is not known, so the slanting directions may reach the box's corner.
    corners_px = box_xyxy[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    leeway_px = np.maximum((corners_px @ COMPASS.T).max(0) - reach_px, 0) * (further_px > 0) * ~is_square
    return reach_px + further_px * is_square, leeway_px, (towards * (short_px > 0)).max(-1) > 0.7


def tidy(mask: Mask, box_xyxy: Floats) -> np.ndarray:
    """The mask without specks or spill outside the box. The box itself, where the mask found nothing."""
    margin = 0.03 * (box_xyxy[2:] - box_xyxy[:2]) + 2
    region = np.zeros(mask.shape, np.uint8)
    left, top, right, bottom = np.maximum(np.append(box_xyxy[:2] - margin, box_xyxy[2:] + margin), 0).astype(int)
    region[top:bottom, left:right] = mask[top:bottom, left:right]
    if region.sum() < max(4, 0.02 * np.prod(box_xyxy[2:] - box_xyxy[:2])):
        (left, top), (right, bottom) = np.floor(box_xyxy[:2]).astype(int), np.ceil(box_xyxy[2:]).astype(int)
        region[top:bottom, left:right] = 1
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(region)
    areas = statistics[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    return np.asarray((areas > 0.01 * areas.max()).astype(np.uint8)[labels])


def tips(border: Floats, size_px: float) -> list[Floats]:
    """For each direction of `COMPASS`, some of the pixels of an outline that reach furthest."""
    found = [border[reach > reach.max() - 0.04 * size_px - 1] for reach in COMPASS @ border.T]
    return [tip[:: 1 + len(tip) // 40] for tip in found]


def is_at_frame(tip: Floats, direction: Floats, size: tuple[int, int]) -> bool:
    probe = tip + np.sign(direction.round(3)) * AT_EDGE * max(size)
    return bool(np.mean(((probe < 0) | (probe > size)).any(-1)) > 0.15)


def _hidden_directions(stage: Stage, border: Floats, inside: Floats, size_px: float) -> tuple[Mask, Mask]:
    camera = stage.camera
    step_px = 0.02 * max(camera.size)
    cut, covered = np.zeros((2, len(COMPASS)), bool)
    for index, (direction, tip) in enumerate(zip(COMPASS, tips(border, size_px), strict=True)):
        cut[index] = is_at_frame(tip, direction, camera.size)
        own = stage.depth_at(inside[np.linalg.norm(tip[:, None] - inside[::3], axis=-1).argmin(1) * 3])
        beyond = tip + step_px * direction
        there = stage.depth_at(beyond)
        above_floor = camera.lift(beyond, there)[:, 1] > 0.1 * camera.height_m
        covered[index] = np.mean((there < 0.93 * own) & above_floor) > 0.3
    return cut, cut | covered


def _yaws(stage: Stage, region: np.ndarray, size_px: float) -> Floats:
    """The two likeliest yaws, from the object's own edges and faces and from the room's axes."""
    camera, yaws = stage.camera, np.radians(np.arange(0, 90, 0.5))
    grown = cv2.dilate(region, np.ones((7, 7), np.uint8))
    lines = stage.lines[grown[cells(stage.lines.middles_px, camera.size)] > 0]
    misses = lines.misalignment(yaw_axes(yaws) @ camera.axes, np.array(camera.focal_px), np.array(camera.centre_px))
    agreement = np.exp(-0.5 * (np.abs(misses).min(1) / np.hypot(lines.sigmas, 0.015)) ** 2)
    votes = np.minimum(lines.lengths_px / size_px, 1) * 1.5
    score = np.log(agreement + 0.2) @ votes / max(1, votes.sum() / 6)

    def closeness(angles: Floats, sigma: float) -> Floats:
        return np.asarray(np.exp((np.cos(4 * (yaws[:, None] - angles)) - 1) / (4 * sigma) ** 2))

    normals = stage.patches.normals_world(camera)[region[cells(stage.patches.pixels, camera.size)] > 0]
    faces = unit(normals[np.abs(normals[:, 1]) < 0.5][:, ::2])
    if len(faces):
        facing = closeness(np.arctan2(faces[:, 1], faces[:, 0]), 0.2).mean(-1)
        score = score + min(2, len(faces) / 15) * np.log(facing + 0.15)
    room_sigma = float(np.hypot(stage.room_yaw_sigma, 0.03))
    score = score + np.log(1 + 0.5 / room_sigma * closeness(np.array([stage.room_yaw]), room_sigma)[:, 0])

    found, belief = [], np.exp(score - logsumexp(score))
    for _ in range(2):
        peak = yaws[belief.argmax()]
        offsets = (yaws - peak + np.pi / 4) % (np.pi / 2) - np.pi / 4
        near = np.abs(offsets) < np.pi / 8
        mass = belief[near].sum()
        found.append([peak, np.sqrt(belief[near] @ offsets[near] ** 2 / mass) + 0.01, np.log(mass)])
        belief = belief * ~near
    return np.array(found)
