"""A depth map as small flat patches, and which way is up among them."""

from dataclasses import dataclass

import cv2
import numpy as np

from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.geometry.camera import Camera, level_axes, pixel_grid, unit

PATCHES = 5000
SEED_PATCHES, OFF_SURFACE = 30, 0.025
MEASURED_SHARE = 0.8


@dataclass(frozen=True)
class Patches:
    """Inverse depth is linear in the pixel on any plane, whatever the focal length."""

    pixels: Floats
    inverse_depth: Floats
    slope_per_px: Floats

    def planes(self, camera: Camera) -> Floats:
        """In the camera frame: each patch's normal, pointing away from the camera, over its plane's distance."""
        at_centre = self.inverse_depth + ((camera.centre_px - self.pixels) * self.slope_per_px).sum(-1)
        return np.column_stack([self.slope_per_px * camera.focal_px, at_centre])

    def normals_world(self, camera: Camera) -> Floats:
        return -unit(self.planes(camera)) @ camera.axes.T

    def points_world(self, camera: Camera) -> Floats:
        return camera.lift(self.pixels, 1 / self.inverse_depth)


def find_patches(depth_m: Floats, measured: Mask | None = None) -> Patches:
    """The flatter 70% of a coarse grid, which leaves out the slopes that join one object to the next."""
    height, width = depth_m.shape
    cell = np.sqrt(width * height / PATCHES)
    columns, rows = max(4, round(width / cell)), max(4, round(height / cell))
    inverse = cv2.resize(1 / depth_m, (columns, rows), interpolation=cv2.INTER_AREA).astype(float)
    down, across = np.gradient(inverse, height / rows, width / columns)
    bend = cv2.blur(np.abs(cv2.Laplacian(inverse, cv2.CV_64F, borderType=cv2.BORDER_REPLICATE)) / inverse, (2, 2))
    flat = np.ones(bend.shape, bool)
    if measured is not None:
        shares = cv2.blur(
            cv2.resize(measured.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA), (3, 3)
        )
        flat = shares >= min(MEASURED_SHARE, np.quantile(shares, 0.9))
    flat &= bend <= np.quantile(bend[flat], 0.7)
    return Patches(pixel_grid(inverse.shape, (width, height))[flat], inverse[flat], np.stack([across, down], -1)[flat])


def find_tilt(patches: Patches, camera: Camera) -> tuple[float, float]:
    """The pitch and roll under which most patches are floors or walls, for a photo held roughly upright."""
    normals = -unit(patches.planes(camera))[::4].astype(np.float32)
    best = np.array([0.5, 0.0])
    for reach, steps, tolerance in ((np.array([1.1, 0.45]), (23, 9), 0.16), (np.array([0.12, 0.12]), (13, 13), 0.1)):
        pitch, roll = (g.ravel() for g in np.meshgrid(*map(np.linspace, best - reach, best + reach, steps)))
        rise = level_axes(pitch, roll)[:, 1].astype(np.float32) @ normals.T
        level = np.exp(-(1 - np.abs(rise)) / tolerance**2) * np.where(rise > 0, 1, 0.5)
        upright = np.exp(-(rise**2) / (2 * tolerance**2))
        # A bare wall and a floor seen from above look alike, and walls are photographed more often.
        habit = ((pitch - 0.2) / 0.7) ** 2 + (roll / 0.3) ** 2
        score = np.log((level + 0.7 * upright).mean(-1) + 0.05) - 0.25 * habit
        best = np.array([pitch[score.argmax()], roll[score.argmax()]])
    return float(best[0]), float(best[1])


def surface_round(patches: Patches, outline_px: Floats) -> Floats:
    """The pixels of the patches that are in one plane with those at this outline."""
    apart = np.linalg.norm(patches.pixels - outline_px.mean(0), axis=-1)
    terms = np.column_stack([patches.pixels, np.ones(len(apart))])
    reach = max(np.ptp(outline_px, axis=0).max() / 2, np.sort(apart)[:SEED_PATCHES][-1])
    members = apart <= reach
    for _ in range(5):
        plane = np.linalg.lstsq(terms[members], patches.inverse_depth[members])[0]
        is_near = np.abs(terms @ plane / patches.inverse_depth - 1) < OFF_SURFACE
        turned = (
            np.linalg.norm(patches.slope_per_px - plane[:2], axis=-1) * patches.pixels.max() / patches.inverse_depth
        )
        members, reach = is_near & (turned < 0.35) & (apart <= 2 * reach), 2 * reach
        if members.sum() < 3:
            break
    return np.asarray(patches.pixels[members])


def is_one_surface(patches: Patches, camera: Camera) -> bool:
    """Whether one plane fills the picture, apart from small things on it."""
    normals = unit(patches.planes(camera))
    return bool(np.mean(normals @ unit(np.median(normals, axis=0)) > np.cos(np.radians(25))) > 0.7)
