"""The photo that a job is about, with what is known of it."""

import hashlib
from dataclasses import dataclass
from typing import Any

from tvp_engine.api import PhotoArguments
from tvp_engine.intake.folders import Folders
from tvp_engine.jobs.job import Job
from tvp_engine.programs.toolbox import MOST_PICTURES as MOST_PICTURES
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Text
from tvp_engine.store.photos import PhotoFacts
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.arrays import Pixels
from tvp_gpu_tools.contract.declare import validate
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Frame
from tvp_gpu_tools.photos.photo import Photo, jpeg
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.scene.objections import Claim
from tvp_gpu_tools.scene.scene_cache import frame_for
from tvp_gpu_tools.tools.views import annotated, with_ticks


@dataclass(frozen=True)
class Subject:
    job: Job
    photo: Photo
    frame: Frame
    known: Known
    """In working pixels."""

    @staticmethod
    def open(job: Job, arguments: dict[str, Any]) -> "Subject":
        services, given = job.services, validate(PhotoArguments, arguments | {"known": None}, "the arguments")
        folders = Folders(services.settings)
        stored = "photo" in job.pinned and services.photos.load(PhotoFacts(**job.pinned["photo"]))
        photo = stored or services.scenes.photo(str(folders.file(given.image, "a photo")))
        if job.pin("photo", lambda: PhotoFacts.of(photo).model_dump())["digest"] != photo.digest:
            raise UserError("bad_image", "The photo changed while this was being worked on; ask again.")
        frame = frame_for(photo, given.image_size)

        def settle_known() -> dict[str, Any]:
            stated = validate(Known, arguments.get("known") or {}, "known", frame)
            known = services.photos.with_pinned(photo.digest, stated)
            if known.depth_file:
                known = known.model_copy(update={"depth_file": str(folders.file(known.depth_file, "a depth map"))})
            if not stated.confirmed:
                if known.confirmed and known.reference:
                    # It was the reference that was confirmed, not a known size that may disagree with it.
                    known = known.model_copy(update={"confirmed": False})
                Subject(job, photo, frame, known)._check(stated)
            return known.model_dump(exclude_unset=True)

        return Subject(job, photo, frame, Known(**job.pin("known", settle_known)))

    def _check(self, stated: Known) -> None:
        """Refuse what this call says against the photo, before any model is asked. What is pinned has been accepted."""
        values: dict[Claim, object] = {
            "depth_file": stated.depth_file or stated.depth_unit_m,
            "lens": stated.intrinsics or stated.focal_px,
            "reference": stated.reference,
        }
        if claims := [claim for claim, value in values.items() if value]:
            pinned = None if stated.pin else self.job.services.photos.with_pinned(self.photo.digest, Known()).reference
            try:
                self.look().check(claims, pinned)
            except UserError as error:
                # The tool that needs the reference meets these again, and can show what was found.
                if error.code not in ("ambiguous", "not_found"):
                    raise

    @property
    def known_in_words(self) -> str:
        """What was given or pinned, so that a caller can tell that it was used."""
        given = [
            name.removesuffix("_m").replace("_", " ")
            for name, value in self.known
            if value and name not in ("pin", "confirmed")
        ]
        return f"Used the {' and the '.join(given)}{', now pinned to this photo' * self.known.pin}." if given else ""

    def look(self, frame: Frame | None = None) -> Look:
        return self.job.services.scenes.look(self.photo, self.known, frame or self.frame, self._vqa)

    def save_pictures(self, look: Look) -> list[str]:
        return self.job.services.jobs.save_pictures(self.job.id, pictures(look))

    def _vqa(self, question: str, pixels: Pixels) -> str:
        step = f"vqa {hashlib.sha256(question.encode() + pixels.tobytes()).hexdigest()[:16]}"
        return self.job.ask(step, "vqa", render("vqa", (jpeg(pixels),), question=question), Text).text


def pictures(look: Look, *, enlarge: bool = True) -> tuple[bytes, ...]:
    """The views that were asked for, or else the photo with what was measured.

    A reviewer names pixels in its first picture, so that one is always the photo, at its own size.
    """
    if not enlarge:
        return tuple(map(jpeg, [with_ticks(annotated(look, side_px=0)), *look.pictures][:MOST_PICTURES]))
    drawn = look.pictures or ([annotated(look)] if look.sketch else [])
    return tuple(jpeg(picture) for picture in drawn[:MOST_PICTURES])
