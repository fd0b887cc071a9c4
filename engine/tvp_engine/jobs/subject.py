"""The photo that a job is about, with what is known of it."""

import hashlib
from collections.abc import Collection
from itertools import zip_longest
from typing import Any

from tvp_engine.intake.folders import Folders
from tvp_engine.jobs.drawing import strokes
from tvp_engine.jobs.job import Job
from tvp_engine.programs.toolbox import MOST_PICTURES
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Text
from tvp_engine.store.photos import Photos
from tvp_engine.values.example import PhotoFacts
from tvp_engine.values.inputs import PhotoArguments
from tvp_engine.values.pinned import Pinned
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.arguments import Known, Reference
from tvp_gpu_tools.contract.arrays import Pixels
from tvp_gpu_tools.contract.declare import validate
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Frame
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.photos.photo import Photo, jpeg
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.scene.objections import Claim, Contradicted
from tvp_gpu_tools.scene.scene_cache import SceneCache, frame_for
from tvp_gpu_tools.tools.other_views import as_found
from tvp_gpu_tools.tools.views import annotated

MOST_KEPT_POINTS = 60


class Subject:
    """Making one opens the photo, and checks what is said of it. `known` is in the pixels of the working copy."""

    def __init__(
        self, job: Job, arguments: dict[str, Any], photos: Photos, scenes: SceneCache, perception: Perception
    ) -> None:
        self.job, self.perception = job, perception
        self._photos, self._scenes, self._folders = photos, scenes, Folders(job.settings)
        given = validate(PhotoArguments, arguments | {"known": None}, "the arguments")
        self.wants_pictures, self._image = given.pictures, given.image
        self._unused_gauge = ""
        stated = arguments.get("known") or {}
        self.photo = self._open(given.image, job.pinned.photo)
        if job.pinned.photo is None:
            job.pin(Pinned(photo=PhotoFacts.of(self.photo)))
        self.other_photos = self._open_others(validate(Known, stated, "known"))
        self.frame = frame_for(self.photo, given.image_size, self.other_photos)
        if job.pinned.known is None:
            self._settle_known(validate(Known, stated, "known", self.frame))
        self.known = Known.model_validate(job.pinned.known)
        self._was_given_a_reference = bool(validate(Known, stated, "known").reference)

    @property
    def other_facts(self) -> list[PhotoFacts]:
        return [PhotoFacts.of(photo) for photo in self.other_photos]

    def _open(self, image: str, earlier: PhotoFacts | None) -> Photo:
        stored = self._photos.load(earlier) if earlier else None
        photo = stored or self._scenes.photo(str(self._folders.file(image, "a photo")))
        if earlier and earlier.digest != photo.digest:
            raise UserError("bad_image", "The photo changed while this was being worked on; ask again.")
        return photo

    def _open_others(self, stated: Known) -> list[Photo]:
        earlier = self.job.pinned.other_photos
        if stated.other_photos:
            photos = [self._open(*each) for each in zip_longest(stated.other_photos, earlier or ())]
        else:
            pinned = [] if stated.clears_pins else self._photos.pinned_others(self.photo.digest)
            if (kept := self._photos.load_all(pinned if earlier is None else earlier)) is None:
                raise UserError("not_found", "A pinned other photo is no longer stored; give known.other_photos again.")
            photos = kept
        if earlier is None:
            self.job.pin(Pinned(other_photos=[PhotoFacts.of(photo) for photo in photos]))
        return photos

    def _settle_known(self, stated: Known) -> None:
        known = self._photos.with_pinned(self.photo.digest, stated, self.other_facts)
        if known.depth_file:
            known = known.model_copy(update={"depth_file": str(self._folders.file(known.depth_file, "a depth map"))})
        known = self._scenes.traced(self.photo, known, self.frame)
        if not stated.confirmed:
            if known.confirmed and known.reference:
                # It was the reference that was confirmed, not a known size that may disagree with it.
                known = known.model_copy(update={"confirmed": False})
            self.known = known
            self._check(stated)
        self.job.pin(Pinned(known=known.model_dump(exclude_unset=True)))

    def _check(self, stated: Known) -> None:
        """Refuse what this call says against the photo, before any model is asked. What is pinned has been accepted."""
        values: dict[Claim, object] = {
            "depth_file": stated.depth_file or stated.depth_unit_m,
            "lens": stated.intrinsics or stated.focal_px,
            "reference": stated.reference,
        }
        if claims := [claim for claim, value in values.items() if value]:
            pinned = None if stated.pin else self._photos.with_pinned(self.photo.digest, Known()).reference
            try:
                self.look().check(claims, pinned)
            except UserError as error:
                # The tool that needs the reference meets these again, and can show what was found.
                # A reference that is too vague for the depth map alone may yet be placed by a survey.
                if error.code not in ("ambiguous", "not_found", "bad_hint") or isinstance(error, Contradicted):
                    raise

    @property
    def known_in_words(self) -> str:
        """What was given or pinned, so that a caller can tell that it was used."""
        given = [
            name.removesuffix("_m").replace("_", " ")
            for name, value in self.known
            if value and name not in ("pin", "confirmed")
        ]
        pinned = ", now pinned to this photo" if self.known.pin else ""
        used = f"Used the {' and the '.join(given)}{pinned}." if given else ""
        return f"{used} {self._unused_gauge}".strip()

    def look(self, frame: Frame | None = None) -> Look:
        return self._scenes.look(self.photo, self.known, frame or self.frame, self._vqa, self.other_photos)

    def resurvey(self, more: Survey | None, removed: Collection[str] = ()) -> None:
        """For the rest of this job."""
        if more or removed:
            earlier = Survey() | (self.known.survey or Survey())
            survey = (earlier.without(set(removed)) if removed else earlier) | (more or Survey())
            self.known = self.known.model_copy(update={"survey": survey})

    def take_gauge(self, reference: Reference | None) -> None:
        """For the rest of this job: one that the question speaks of, as a model marked it."""
        if not (reference and reference.gauge) or self.known.reference:
            return
        earlier = self.known
        try:
            marked = earlier.model_copy(update={"reference": reference})
            self.known = self._scenes.traced(self._original(), marked, self.frame)
            self.look().check(["reference"])
        except UserError as error:
            self.known, self._unused_gauge = earlier, f"The {reference.label or 'reference'} was not used. {error}"

    def _original(self) -> Photo:
        """A job that was resumed has only the working copy, and edges are sharper in the file."""
        try:
            photo = self._open(self._image, None)
        except UserError:
            return self.photo
        return photo if photo.digest == self.photo.digest else self.photo

    def keep_survey(self) -> None:
        """With the gauge that a model marked. One that has grown long is dropped, as every prompt would hold it."""
        survey, reference = self.known.survey or Survey(), self.known.reference
        gauge = reference if reference and reference.trace and not self._was_given_a_reference else None
        if (survey or gauge) and len(survey.points) <= MOST_KEPT_POINTS:
            self._photos.keep_survey(self.photo.digest, survey.without(set()), self.other_facts, gauge)
        else:
            self._photos.drop_survey(self.photo.digest)

    def keep_photo(self) -> None:
        for photo in (self.photo, *self.other_photos):
            self._photos.keep(photo)

    def pin(self) -> None:
        progress.report("Pinning")  # Which stops a job that was cancelled.
        self._photos.pin(self.photo.digest, self.known, self.other_photos)

    def save_pictures(self, look: Look) -> list[str]:
        self.job.pin(Pinned(strokes=strokes(look)))
        return self.job.save_pictures(pictures(look)) if self.wants_pictures else []

    def _vqa(self, question: str, pixels: Pixels) -> str:
        step = f"vqa {hashlib.sha256(question.encode() + pixels.tobytes()).hexdigest()[:16]}"
        return self.job.ask(step, "vqa", render("vqa", (jpeg(pixels),), question=question), Text).text


def pictures(look: Look) -> tuple[bytes, ...]:
    """The views that were asked for, or else the photo with what was measured."""
    drawn = look.pictures or ([annotated(look), *as_found(look)] if look.sketch else [])
    return tuple(jpeg(picture) for picture in drawn[:MOST_PICTURES])
