"""Working copies of the photos behind examples and waiting jobs, and what users have pinned to photos."""

import io
import json
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from tvp_engine.store.database import Store
from tvp_engine.values.example import PhotoFacts
from tvp_gpu_tools.contract.arguments import Known, Reference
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

    def has(self, digest: str) -> bool:
        return self._path(digest).exists()

    def load(self, facts: PhotoFacts) -> Photo | None:
        try:
            with Image.open(self._path(facts.digest)) as image:
                return Photo(np.asarray(image), facts.full_size, facts.exif_focal_px, facts.accelerometer_up)
        except (FileNotFoundError, UnidentifiedImageError):  # A power cut can leave an empty file.
            return None

    def load_all(self, facts: Sequence[PhotoFacts]) -> list[Photo] | None:
        photos = [photo for each in facts if (photo := self.load(each))]
        return photos if len(photos) == len(facts) else None

    def with_pinned(self, digest: str, known: Known, others: Sequence[PhotoFacts] | None = None) -> Known:
        """What this call knows, over the survey that a model made, over what was pinned.

        A stored survey's pixels in other photos hold only if this call's `others` are those same photos.
        """
        if known.clears_pins:
            return known
        given = {name: value for name, value in known if value}
        if known.focal_px:
            given.setdefault("intrinsics", None)
        if known.depth_file:
            given.setdefault("depth_unit_m", None)
        fields, pinned_others = self._stored("pins", "known", digest)
        pinned, wanted = Known.model_validate(fields), _digests(pinned_others if others is None else others)
        if pinned_others:
            given.setdefault("other_photos", [str(self._path(each.digest)) for each in pinned_others])
        fields, kept_others = self._stored("surveys", "survey", digest)
        if (gauge := fields.pop("reference", None)) and not pinned.reference:
            given.setdefault("reference", Reference.model_validate(gauge))
        stored = [(pinned.survey, pinned_others), (Survey.model_validate(fields), kept_others)]
        surveys = [each if _digests(its) == wanted else each.in_one_photo() for each, its in stored if each]
        if surveys := [*surveys, *filter(None, [known.survey])]:
            given["survey"] = reduce(Survey.followed_by, surveys)
        return pinned.model_copy(update=given)

    def pinned_others(self, digest: str) -> list[PhotoFacts]:
        return self._stored("pins", "known", digest)[1]

    def pinned_beside(self) -> list[tuple[str, str]]:
        """The digests of each photo and of an other photo that is pinned to it."""
        rows = self._store.rows(
            "SELECT photo, json_extract(value, '$.digest') AS other FROM pins, json_each(known, '$.other_photos')"
        )
        return [(row["photo"], row["other"]) for row in rows]

    def keep_survey(
        self, digest: str, survey: Survey, others: Sequence[PhotoFacts] = (), gauge: Reference | None = None
    ) -> None:
        marked = {"reference": gauge.model_dump(mode="json", exclude_unset=True)} if gauge else {}
        self._write("surveys", digest, survey.model_dump(mode="json") | marked, others)

    def drop_survey(self, digest: str) -> None:
        self._store.change("DELETE FROM surveys WHERE photo = ?", digest)

    def pinned_depth_files(self) -> dict[str, Path]:
        """By the photo's digest."""
        rows = self._store.rows("SELECT photo, json_extract(known, '$.depth_file') AS file FROM pins")
        return {row["photo"]: Path(row["file"]) for row in rows if row["file"]}

    def pin(self, digest: str, known: Known, others: Sequence[Photo] = ()) -> None:
        """The other photos are copied, so the pin outlasts their files."""
        for photo in others:
            self.keep(photo)
        fields = known.model_dump(mode="json", exclude={"pin", "other_photos"}, exclude_unset=True)
        self._write("pins", digest, fields, [PhotoFacts.of(photo) for photo in others])
        self.drop_survey(digest)  # It is among what has just been pinned, or cleared.

    def forget(self, digest: str) -> None:
        """A photo that it was pinned to keeps the rest of its pin."""
        self._store.change("DELETE FROM pins WHERE photo = ?", digest)
        for first in {photo for photo, other in self.pinned_beside() if other == digest}:
            fields, others = self._stored("pins", "known", first)
            if fields.get("survey"):
                fields["survey"] = Survey.model_validate(fields["survey"]).in_one_photo().as_json()
            self._write("pins", first, fields, [each for each in others if each.digest != digest])
        self._store.change("DELETE FROM surveys WHERE photo = ?1 OR instr(survey, ?1)", digest)
        self.remove_copy(digest)

    def remove_copy(self, digest: str) -> None:
        self._store.ledger.remove(self._path(digest))

    def _stored(self, table: str, column: str, digest: str) -> tuple[dict[str, Any], list[PhotoFacts]]:
        """A pin's or a survey's fields, and the other photos that it goes with."""
        row = self._store.row(f"SELECT {column} FROM {table} WHERE photo = ?", digest)
        fields = json.loads(row[column]) if row else {}
        return fields, [PhotoFacts(**each) for each in fields.pop("other_photos", ())]

    def _write(self, table: str, digest: str, fields: dict[str, Any], others: Sequence[PhotoFacts]) -> None:
        if others:
            fields = fields | {"other_photos": [each.model_dump() for each in others]}
        self._store.change(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", digest, json.dumps(fields))

    def _path(self, digest: str) -> Path:
        return self._store.home / "photos" / f"{digest}.png"


def _digests(photos: Sequence[PhotoFacts]) -> list[str]:
    return [each.digest for each in photos]
