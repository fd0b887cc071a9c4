"""The photos that have been opened in the view, and their measurements. Only `forget` and their owner remove those."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tvp_engine.store.database import Store
from tvp_engine.values.measurement import Measurement


@dataclass(frozen=True)
class Opened:
    photo: str
    path: str
    width: int
    height: int
    pin_job: str | None
    """The job that is pinning something to it, or that failed to."""
    opened: float


class Measurements:
    def __init__(self, store: Store) -> None:
        self._store = store

    def open(self, digest: str, path: Path, size: tuple[int, int]) -> None:
        self._store.change(
            "INSERT INTO worksheets VALUES (?1, ?2, ?3, ?4, NULL, ?5) "
            "ON CONFLICT (photo) DO UPDATE SET path = ?2, opened = ?5",
            digest,
            str(path),
            *size,
            time.time(),
        )

    def opened(self, digest: str) -> Opened | None:
        row = self._store.row("SELECT * FROM worksheets WHERE photo = ?", digest)
        return Opened(**row) if row else None

    def counts(self) -> dict[Opened, int]:
        """Of the photos that have any."""
        rows = self._store.rows(
            "SELECT worksheets.*, count(*) AS total FROM worksheets JOIN measurements USING (photo) GROUP BY photo"
        )
        return {Opened(**{name: row[name] for name in row if name != "total"}): row["total"] for row in rows}

    def set_pin_job(self, digest: str, job_id: str | None) -> None:
        self._store.change("UPDATE worksheets SET pin_job = ? WHERE photo = ?", job_id, digest)

    def of(self, digest: str) -> list[Measurement]:
        """Oldest first."""
        rows = self._store.rows("SELECT id, record FROM measurements WHERE photo = ? ORDER BY id", digest)
        return [Measurement.model_validate_json(row["record"]).model_copy(update={"id": row["id"]}) for row in rows]

    def add(self, digest: str, measurement: Measurement) -> int:
        return int(self._store.insert("measurements", photo=digest, record=measurement.model_dump_json(exclude={"id"})))

    def update(self, number: int, change: Callable[[Measurement], Measurement]) -> None:
        """`change` is given the measurement as it is now, which another tab may just have changed or deleted."""
        with self._store.transaction():
            if row := self._store.row("SELECT record FROM measurements WHERE id = ?", number):
                record = change(Measurement.model_validate_json(row["record"])).model_dump_json(exclude={"id"})
                self._store.change("UPDATE measurements SET record = ? WHERE id = ?", record, number)

    def remove(self, number: int) -> None:
        self._store.change("DELETE FROM measurements WHERE id = ?", number)

    def unseen_jobs(self, digest: str, own_prefix: str, since: float) -> list[str]:
        """Others' jobs on this photo that are done and not yet seen, or were under way after `since`. Oldest first."""
        rows = self._store.rows(
            "SELECT id FROM jobs WHERE json_extract(pinned, '$.photo.digest') = ? AND id NOT LIKE ? "
            "AND (+status = 'done' OR (+status != 'error' AND updated > ?)) "
            "AND id NOT IN (SELECT job_id FROM seen_jobs) ORDER BY updated",
            digest,
            f"{own_prefix}%",
            since,
        )
        return [row["id"] for row in rows]

    def see(self, job_id: str) -> bool:
        """Whether nobody had seen it before."""
        return bool(self._store.change("INSERT OR IGNORE INTO seen_jobs SELECT id FROM jobs WHERE id = ?", job_id))

    def needed_files(self) -> set[str]:
        """As stems. A photo that came as a URL has no other copy."""
        return {Path(each.path).stem for each in self.counts()}

    def drop_unused(self, before: float) -> None:
        self._store.change(
            "DELETE FROM worksheets WHERE opened < ? AND photo NOT IN (SELECT photo FROM measurements)", before
        )

    def forget(self, digest: str) -> None:
        self._store.change("DELETE FROM worksheets WHERE photo = ?", digest)

    def preference(self, name: str) -> str | None:
        row = self._store.row("SELECT value FROM preferences WHERE name = ?", name)
        return row["value"] if row else None

    def prefer(self, name: str, value: str) -> None:
        self._store.change("INSERT OR REPLACE INTO preferences VALUES (?, ?)", name, value)
