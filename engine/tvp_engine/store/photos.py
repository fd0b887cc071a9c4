"""Working copies of the photos behind examples and waiting jobs, and what users have pinned to photos."""

import io
from functools import reduce
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from tvp_engine.store.database import Store
from tvp_engine.values.example import PhotoFacts
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.photos.photo import Photo


def png(photo: Photo) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(photo.pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


class Photos:
    def __init__(self, store: Store) -> None:
        self._store = store

    def keep(self, photo: Photo) -> None:
        """Losslessly, so that the copy has the same digest and measures the same."""
        if not (path := self._path(photo.digest)).exists() or not path.stat().st_size:
            self._store.ledger.write(path, png(photo))
        self._store.ledger.touch(path)

    def load(self, facts: PhotoFacts) -> Photo | None:
        try:
            with Image.open(self._path(facts.digest)) as image:
                return Photo(np.asarray(image), facts.full_size, facts.exif_focal_px, facts.accelerometer_up)
        except (FileNotFoundError, UnidentifiedImageError):  # A power cut can leave an empty file.
            return None

    def with_pinned(self, digest: str, known: Known) -> Known:
        """What this call knows, over the survey that a model made, over what was pinned."""
        given = {name: value for name, value in known if value}
        if given == {"pin": True}:
            return known
        if known.focal_px:
            given.setdefault("intrinsics", None)
        if known.depth_file:
            given.setdefault("depth_unit_m", None)
        row = self._store.row("SELECT known FROM pins WHERE photo = ?", digest)
        pinned = Known.model_validate_json(row["known"]) if row else Known()
        row = self._store.row("SELECT survey FROM surveys WHERE photo = ?", digest)
        kept = Survey.model_validate_json(row["survey"]) if row else None
        if surveys := [each for each in (pinned.survey, kept, known.survey) if each]:
            given["survey"] = reduce(Survey.followed_by, surveys)
        return pinned.model_copy(update=given)

    def keep_survey(self, digest: str, survey: Survey) -> None:
        self._store.change("INSERT OR REPLACE INTO surveys VALUES (?, ?)", digest, survey.model_dump_json())

    def drop_survey(self, digest: str) -> None:
        self._store.change("DELETE FROM surveys WHERE photo = ?", digest)

    def pinned_depth_files(self) -> dict[str, Path]:
        """By the photo's digest."""
        rows = self._store.rows("SELECT photo, json_extract(known, '$.depth_file') AS file FROM pins")
        return {row["photo"]: Path(row["file"]) for row in rows if row["file"]}

    def pin(self, digest: str, known: Known) -> None:
        stored = known.model_dump_json(exclude={"pin"}, exclude_unset=True)
        self._store.change("INSERT OR REPLACE INTO pins VALUES (?, ?)", digest, stored)
        self.drop_survey(digest)  # It is among what has just been pinned, or cleared.

    def forget(self, digest: str) -> None:
        self._store.change("DELETE FROM pins WHERE photo = ?", digest)
        self.drop_survey(digest)
        self._store.ledger.remove(self._path(digest))

    def _path(self, digest: str) -> Path:
        return self._store.home / "photos" / f"{digest}.png"
