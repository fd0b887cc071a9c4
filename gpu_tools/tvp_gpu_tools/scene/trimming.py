"""Between a screenshot's pixels, which callers name, and those of the photo in it, which is what gets measured."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from tvp_gpu_tools.contract.arguments import Corner, Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.geometry.camera import Camera
from tvp_gpu_tools.geometry.evidence import Stage
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.hints import SurveyedPoint
from tvp_gpu_tools.solve.evidence.lens import Lens

OVERSHOOT = 0.02
"""Of the photo's long side: how far on to a bar a point may stray."""


class Trim:
    """For a photo with no bars, it changes nothing."""

    def __init__(self, photo: Photo) -> None:
        self._whole_size, self._content = photo.size, photo.content
        self.origin = photo.content.origin

    def camera_out(self, camera: Camera) -> Camera:
        return _moved_camera(camera, self.origin, self._whole_size)

    def stage_out(self, stage: Stage) -> Stage:
        margins = self._content.margins(self._whole_size)
        return _moved_stage(stage, self.origin, lambda array: np.pad(array, margins, "edge"))

    def stage_in(self, stage: Stage) -> Stage:
        return _moved_stage(stage, -self.origin, lambda array: array[self._content.cells])

    def lens_in(self, lens: Lens) -> Lens:
        return replace(lens, centre_px=lens.centre_px and _moved(lens.centre_px, -self.origin))

    def box_in(self, box_xyxy: Floats) -> Floats:
        box = np.clip(box_xyxy - np.tile(self.origin, 2), 0, self._content.size * 2)
        if (box[2:] <= box[:2]).any():
            raise _on_a_bar("That box")
        return box

    def box_out(self, box_xyxy: Floats) -> Floats:
        return box_xyxy + np.tile(self.origin, 2)

    def thing_in(self, thing: Thing) -> Thing:
        def moved(corners: list[Corner]) -> list[Corner]:
            return [(each - self.origin).tolist() if isinstance(each, list) else each for each in corners]

        return thing.model_copy(
            update={
                "bbox": self.box_in(np.array(thing.bbox)).tolist(),
                "floor_contacts": moved(thing.floor_contacts),
                "top_corners": moved(thing.top_corners),
            }
        )

    def surveyed_in(self, surveyed: Mapping[str, SurveyedPoint]) -> dict[str, SurveyedPoint]:
        return {name: replace(each, pixel=(each.pixel - self.origin).tolist()) for name, each in surveyed.items()}

    def check(self, pixel: Floats) -> None:
        inside, size = pixel - self.origin, self._content.size
        if np.abs(inside - np.clip(inside, 0, size)).max() > OVERSHOOT * max(size):
            raise _on_a_bar("That point")


def _on_a_bar(what: str) -> UserError:
    return UserError("bad_hint", f"{what} is on the border round the photo; give pixels of the whole picture.")


def _moved(pixel: tuple[float, float], by: Floats) -> tuple[float, float]:
    return pixel[0] + float(by[0]), pixel[1] + float(by[1])


def _moved_camera(camera: Camera, by: Floats, size: tuple[int, int]) -> Camera:
    return replace(camera, size=size, centre_px=_moved(camera.centre_px, by))


def _moved_stage(stage: Stage, by: Floats, reframed: Callable[[Floats], Floats]) -> Stage:
    depth_m = reframed(stage.depth_m)
    return replace(
        stage,
        camera=_moved_camera(stage.camera, by, (depth_m.shape[1], depth_m.shape[0])),
        depth_m=depth_m,
        gaps=None if stage.gaps is None else reframed(stage.gaps),
        patches=replace(stage.patches, pixels=stage.patches.pixels + by),
        lines=replace(stage.lines, middles_px=stage.lines.middles_px + by),
    )
