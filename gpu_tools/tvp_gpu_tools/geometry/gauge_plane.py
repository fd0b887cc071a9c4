"""The plane of a gauge, on which the picture is a map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.geometry.camera import straightened, unit


@dataclass(frozen=True)
class GaugePlane:
    """One, or several along the leading axes. Places on it are in metres from the gauge's middle."""

    to_picture: Floats
    """The homography from places to a pinhole's pixels, counted from its axis."""
    focal_px: Floats
    centre_px: Floats
    bend: Floats
    camera_axes: Floats
    eye: Floats

    @cached_property
    def _columns(self) -> Floats:
        """Its two axes and its middle, from the camera, along the world's axes."""
        rays = self.to_picture / np.stack([self.focal_px, self.focal_px, np.ones_like(self.focal_px)], -1)[..., None]
        rays = rays / np.sqrt(np.linalg.norm(rays[..., :2], axis=-2).prod(-1))[..., None, None]
        return np.asarray((self.camera_axes @ rays).swapaxes(-1, -2))

    @cached_property
    def misshapen(self) -> Floats:
        """The stretch and the shear by which no view of the gauge looks like this."""
        first, second = self._columns[..., 0, :], self._columns[..., 1, :]
        return np.stack([np.log((first**2).sum(-1)), (first * second).sum(-1)], -1)

    @cached_property
    def axes(self) -> Floats:
        """Rows along its two sides, and out of it towards the camera."""
        first, second = unit(self._columns[..., 0, :]), unit(self._columns[..., 1, :])
        between, across = unit(first + second), unit(first - second)
        normal = np.cross(between, across)
        normal = normal * -np.sign((normal * self._columns[..., 2, :]).sum(-1, keepdims=True))
        return np.stack([(between + across) / np.sqrt(2), (between - across) / np.sqrt(2), normal], -2)

    @property
    def normal(self) -> Floats:
        return self.axes[..., 2, :]

    @cached_property
    def middle(self) -> Floats:
        return np.asarray(self.eye + self._columns[..., 2, :])

    @cached_property
    def seen_from(self) -> Floats:
        """The place under the camera, and the camera's height above it."""
        return np.asarray((self.axes @ (self.eye - self.middle)[..., None])[..., 0])

    def places(self, pixels: Floats) -> Floats:
        """NaN for a pixel beyond the plane's horizon."""
        offsets = straightened(pixels - self.centre_px[..., None, :], self.bend[..., None, None])
        mapped = np.concatenate([offsets, np.ones_like(offsets[..., :1])], -1) @ np.linalg.inv(self.to_picture).mT
        return np.asarray(mapped[..., :2] / np.where(mapped[..., 2:] > 0, mapped[..., 2:], np.nan))

    def raised(self, places: Floats, heights_m: Floats) -> Floats:
        """What lies under the points that look like these places, but are that far above the plane."""
        under, above_m = self.seen_from[..., None, :2], self.seen_from[..., None, 2:]
        return np.asarray(under + (places - under) * (1 - heights_m[..., None] / above_m))

    def in_world(self, places: Floats) -> Floats:
        return np.asarray(self.middle[..., None, :] + places @ self.axes[..., :2, :])

    def heights_m(self, points_world: Floats) -> Floats:
        return np.asarray(((points_world - self.middle[..., None, :]) @ self.normal[..., None])[..., 0])

    def __getitem__(self, index: int) -> "GaugePlane":
        return GaugePlane(*(np.asarray(getattr(self, name)[index]) for name in self.__dataclass_fields__))
