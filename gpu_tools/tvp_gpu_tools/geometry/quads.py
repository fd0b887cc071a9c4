"""Four-sided shapes in a photo, with no network."""

import itertools

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask, Pixels
from tvp_gpu_tools.geometry.tracing import SQUARE

LEVELS = np.arange(24, 256, 12)
LEAST_AREA_PX, THINNEST_PX = 150, 5
LEAST_FILL = 0.93
"""Of the quadrilateral round a region, for the region to be taken for one."""


def find_quads(pixels: Pixels) -> list[Floats]:
    """Rough corners of each region that is lighter or darker than all round it, or that an edge encloses."""
    red, green, blue = cv2.split(cv2.GaussianBlur(pixels, (0, 0), 1))
    whiteness = cv2.min(cv2.min(red, green), blue)
    edges = cv2.dilate(cv2.Canny(pixels, 20, 50), np.ones((3, 3), np.uint8))
    found: list[Floats] = []
    for region in (*(whiteness > level for level in LEVELS), edges == 0):
        for contour in cv2.findContours(region.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if len(contour) < 4 or (area := cv2.contourArea(contour)) < LEAST_AREA_PX:
                continue
            quad = _quad_round(contour, area)
            if quad is not None and _is_inside(quad, pixels) and not any(is_same(quad, other) for other in found):
                found.append(quad)
    return found


def quad_of(mask: Mask) -> Floats | None:
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        return None
    hull = cv2.convexHull(np.concatenate(contours))
    return _quad_round(hull, cv2.contourArea(hull))


def square_to(quad: Floats) -> Floats:
    """The homography from the square of side 2 round the origin."""
    return np.asarray(cv2.getPerspectiveTransform(SQUARE.astype(np.float32), quad.astype(np.float32)), float)


def area_of(outline: Floats) -> float:
    return cv2.contourArea(outline.astype(np.float32))


def holds(outline: Floats, pixel: Floats, margin_px: float = 0.0) -> bool:
    return cv2.pointPolygonTest(outline.astype(np.float32), pixel.tolist(), True) > -margin_px


def is_same(a: Floats, b: Floats) -> bool:
    apart = np.abs(a[:, None] - b).max(-1).min(-1).max()
    return bool(apart < 2 + 0.015 * np.ptp(a, axis=0).max())


def brightness_in_and_out(pixels: Pixels, quad: Floats) -> tuple[Floats, Floats]:
    """The darkest colour channel just inside each side, and just outside it."""
    to_pixels = square_to(quad)
    along, medians = np.linspace(-0.8, 0.8, 15), []
    for out, turn in itertools.product((0.93, 1.15), range(4)):
        places = (along - 1j * out) * 1j**turn
        x, y = cv2.perspectiveTransform(np.column_stack([places.real, places.imag])[None], to_pixels)[0].T.astype(int)
        medians.append(np.median(pixels[y.clip(0, len(pixels) - 1), x.clip(0, pixels.shape[1] - 1)].min(-1)))
    return np.array(medians[:4]), np.array(medians[4:])


def _quad_round(contour: np.ndarray, area: float) -> Floats | None:
    hull = cv2.convexHull(contour)
    if len(hull) < 4 or area < 0.85 * cv2.contourArea(hull):
        return None
    quad = cv2.approxPolyN(hull.astype(np.float32), 4, ensure_convex=True).reshape(-1, 2)
    if len(quad) != 4 or cv2.contourArea(hull) < LEAST_FILL * cv2.contourArea(quad):
        return None
    sides = np.linalg.norm(quad - np.roll(quad, 1, 0), axis=-1)
    return quad.astype(float) + 0.5 if min(sides.min(), area / sides.max()) > THINNEST_PX else None


def _is_inside(quad: Floats, pixels: Pixels) -> bool:
    """No side runs along the frame."""
    middles = (quad + np.roll(quad, 1, 0)) / 2
    return bool((middles > 2).all() and (middles < np.subtract(pixels.shape[1::-1], 2)).all())
