"""Opening looks at photos, and keeping the last few scenes so that a follow-up costs nothing."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tvp_gpu_tools.contract.arguments import Known, Trace
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Frame
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.networks.perception import Eyes
from tvp_gpu_tools.once import Memory
from tvp_gpu_tools.photos.photo import Photo, existing_file, open_photo
from tvp_gpu_tools.scene.gauge_finding import trace_of
from tvp_gpu_tools.scene.gauged_space import GaugedSpace, SpannedSpace
from tvp_gpu_tools.scene.look import Look, Vqa
from tvp_gpu_tools.scene.other_photos import OtherPhotos
from tvp_gpu_tools.scene.pairing import Pairing
from tvp_gpu_tools.scene.scene import Scene
from tvp_gpu_tools.scene.space import Space
from tvp_gpu_tools.scene.stepped_space import MatchedSpace, SteppedSpace
from tvp_gpu_tools.scene.suitability import Vouched
from tvp_gpu_tools.scene.surveyed_space import SurveyedSpace
from tvp_gpu_tools.solve.evidence.lens import Lens

SCENES = 4
"""Each holds about 20 MB, and is worked out again from the networks' cached results in half a second."""


class SceneCache:
    def __init__(self, eyes: Eyes) -> None:
        self._eyes = eyes
        self._photos: Memory[Photo] = Memory(12)
        self._scenes: Memory[Scene] = Memory(SCENES)
        self._spaces: Memory[Space] = Memory(SCENES)
        self._surveyed: Memory[Space] = Memory(3 * SCENES)
        self._traces: Memory[Trace] = Memory(16)
        self._stepped: Memory[SteppedSpace] = Memory(SCENES)
        self._pairings: Memory[Pairing] = Memory(4)
        self._others: Memory[OtherPhotos] = Memory(4)

    def photo(self, source: str, name: str = "") -> Photo:
        path = existing_file(source, "a photo")
        return self._photos.get(_version(path), lambda: open_photo(path, name))

    def clear(self) -> None:
        of_others = self._pairings, self._others, self._stepped
        for memory in (self._photos, self._scenes, self._spaces, self._surveyed, self._traces, *of_others):
            memory.clear()

    def look(
        self,
        photo: Photo,
        known: Known,
        frame: Frame | None = None,
        vqa: Vqa | None = None,
        other_photos: Sequence[Photo] | None = None,
    ) -> Look:
        """`known` is in working pixels, and so is the look unless it has a `frame`.

        `other_photos` are those that `known` names, if they are open already.
        """
        frame = frame or Frame(photo.size, photo.size)
        known = self.traced(photo, known, frame)
        others = [*map(self.photo, known.other_photos)] if other_photos is None else other_photos
        return Look(self._space(photo, known, others), frame, known.reference, vqa, confirmed=known.confirmed)

    def traced(self, photo: Photo, known: Known, frame: Frame) -> Known:
        """With the exact edges of its gauge, so that later work needs only the working copy."""
        reference = known.reference
        if not reference or reference.trace or not (gauge := reference.gauge):
            return known
        work = partial(trace_of, self._scene(photo, known), photo, reference, gauge, frame)
        trace = self._traces.get((photo.digest, photo.file, repr(reference)), work)
        return known.model_copy(update={"reference": reference.model_copy(update={"trace": trace})})

    def _scene(self, photo: Photo, known: Known) -> Scene:
        lens = Lens(known.focal_px) if known.focal_px else None
        if known.intrinsics:
            fx, fy, cx, cy = known.intrinsics
            lens = Lens((fx + fy) / 2, (cx, cy))
        depth_file = existing_file(known.depth_file, "a depth map") if known.depth_file else None
        sensor = depth_file and (_version(depth_file), known.depth_unit_m)
        key = photo.digest, photo.exif_focal_px, photo.accelerometer_up, lens, sensor, _is_scaled(known)
        eyes = eyes_for(known, self._eyes)
        return self._scenes.get(key, lambda: Scene(photo, eyes, lens, depth_file, known.depth_unit_m))

    def _matched(self, scene: Scene, survey: Survey, photos: Sequence[Photo]) -> OtherPhotos:
        marks = {
            tuple((point.pixel - scene.trim.origin).tolist()): point.other_pixels
            for point in survey.points.values()
            if point.other_pixels
        }
        pairing = self._pairings.get(scene, partial(Pairing, scene.photo, scene.lens))
        key = pairing, repr(marks), *((photo.digest, photo.exif_focal_px) for photo in photos)
        return self._others.get(key, partial(OtherPhotos, pairing, photos, marks))

    def _space(self, photo: Photo, known: Known, other_photos: Sequence[Photo]) -> Space:
        scene, vouched = self._scene(photo, known), Vouched.by(known)
        survey, reference = known.survey or Survey(), known.reference
        others = self._matched(scene, survey, other_photos) if other_photos else None
        has_views = bool(others and others.views)
        space = self._spaces.get((scene, vouched, others), partial(Space, scene, vouched, others))
        if has_views:
            space = self._surveyed.get(space, partial(MatchedSpace, space))
        if survey or (has_views and not (reference and (reference.points or reference.trace))):
            space = self._surveyed.get((space, repr(survey)), partial(SurveyedSpace, space, survey))
        if reference and reference.trace and (gauge := reference.gauge):
            gauged = partial(GaugedSpace, space, survey, reference, gauge, reference.trace)
            return self._surveyed.get((space, repr(reference)), gauged)
        if reference and reference.points and not scene.sensor:
            space = self._surveyed.get((space, repr(reference)), partial(SpannedSpace, space, survey, reference))
            if has_views and reference.length_m:
                stepped = self._stepped.get(space, partial(SteppedSpace, space, survey, reference))
                return stepped if stepped.is_sound else space
        return space


def eyes_for(known: Known, eyes: Eyes) -> Eyes:
    return eyes.in_detail() if _is_scaled(known) else eyes


def _is_scaled(known: Known) -> bool:
    """Whether the network's depths are all that stands between the caller and a close figure."""
    return bool(known.reference and not known.depth_file)


def frame_for(photo: Photo, image_size: list[int] | None, others: Sequence[Photo] = ()) -> Frame:
    """`image_size` is taken to scale the other photos as it does the first."""
    width, height = image_size or photo.full_size
    if abs(width / height * photo.full_size[1] / photo.full_size[0] - 1) > 0.03:
        raise UserError(
            "bad_input",
            f"image_size {width} x {height} is not the shape of the {photo.full_size[0]} x {photo.full_size[1]} photo; "
            "give [width, height] of an upright, uncropped copy.",
        )
    sizes = (np.round(np.multiply(other.full_size, width / photo.full_size[0])).astype(int) for other in others)
    frames = (Frame((int(x), int(y)), other.size) for (x, y), other in zip(sizes, others, strict=True))
    return Frame((width, height), photo.size, others=tuple(frames))


def _version(path: Path) -> tuple[object, ...]:
    status = path.stat()
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns
