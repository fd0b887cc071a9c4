"""Jobs as rows, so that any process can report on one or carry it on."""

import json
import secrets
import time
from dataclasses import dataclass
from typing import Any

from tvp_engine.store.database import Store
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.files import write_whole

Result = dict[str, Any]


@dataclass(frozen=True)
class JobRow:
    id: str
    tool: str
    arguments: dict[str, Any]
    pinned: dict[str, Any]
    status: str
    result: Result | None
    updated: float


def no_such_job(job_id: str) -> UserError:
    return UserError("not_found", f"There is no job '{job_id[:40]}'; give a recent result's job_id, or ask again.")


class Jobs:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, tool: str, arguments: dict[str, Any], job_id: str | None = None) -> str:
        job_id = job_id or f"j{secrets.token_hex(5)}"
        self._store.insert(
            "jobs", id=job_id, tool=tool, arguments=json.dumps(arguments), status="running", updated=time.time()
        )
        return job_id

    def ensure(self, job_id: str, tool: str, arguments: dict[str, Any]) -> None:
        """Add the job, or give it another go if it is there and not done."""
        with self._store.transaction():
            if not self._store.row("SELECT 1 FROM jobs WHERE id = ?", job_id):
                self.add(tool, arguments, job_id)
            elif self.get(job_id).status != "done":
                self.reopen(job_id)

    def unfinished(self, tool: str, expiry_s: float) -> str | None:
        row = self._store.row(
            "SELECT id FROM jobs WHERE tool = ? AND (status = 'running' OR (status = 'needs_reply' AND updated > ?))",
            tool,
            time.time() - expiry_s,
        )
        return row["id"] if row else None

    def forget(self, digest: str) -> None:
        """Drop the jobs on a photo, with their calls and pictures."""
        about = "SELECT id FROM jobs WHERE instr(pinned, ?1) OR instr(arguments, ?1)"
        for row in self._store.rows(f"{about} UNION SELECT id FROM calls WHERE job_id IN ({about})", digest):
            self._store.change("DELETE FROM jobs WHERE id = ?", row["id"])
            for path in (self._store.home / "pictures").glob(f"{row['id']}-*"):
                path.unlink(missing_ok=True)

    def get(self, job_id: str) -> JobRow:
        row = self._store.row("SELECT * FROM jobs WHERE id = ?", job_id)
        if row is None:
            raise no_such_job(job_id)
        return JobRow(**row | {name: json.loads(row[name] or "null") for name in ("arguments", "pinned", "result")})

    def pin(self, job_id: str, pinned: dict[str, Any]) -> None:
        self._store.change("UPDATE jobs SET pinned = ? WHERE id = ?", json.dumps(pinned), job_id)

    def settle(self, job_id: str, result: Result) -> None:
        """Record how a run ended, unless the job was cancelled meanwhile."""
        self._store.change(
            "UPDATE jobs SET status = ?, result = ?, updated = ? WHERE id = ? AND status = 'running'",
            result["status"],
            json.dumps({**result, "job_id": job_id}),
            time.time(),
            job_id,
        )

    def reopen(self, job_id: str) -> None:
        self._store.change(
            "UPDATE jobs SET status = 'running', result = NULL, updated = ? WHERE id = ?", time.time(), job_id
        )

    def parked(self, since: float) -> list[Result]:
        rows = self._store.rows(
            "SELECT result FROM jobs WHERE status = 'needs_reply' AND updated > ? ORDER BY updated", since
        )
        return [json.loads(row["result"]) for row in rows]

    def save_pictures(self, owner: str, jpegs: tuple[bytes, ...]) -> list[str]:
        paths = [self._store.home / "pictures" / f"{owner}-{number}.jpg" for number in range(1, len(jpegs) + 1)]
        for path, data in zip(paths, jpegs, strict=True):
            write_whole(path, data)
        return [str(path) for path in paths]

    def sweep(self, before: float) -> None:
        self._store.change("DELETE FROM jobs WHERE updated < ?", before)
        for path in (*(self._store.home / "pictures").glob("*"), *(self._store.home / "locks").glob("job-*")):
            if path.stat().st_mtime < before:
                path.unlink(missing_ok=True)
