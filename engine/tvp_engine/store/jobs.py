"""Jobs as rows, so that any process can report on one or carry it on."""

import json
import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from tvp_engine.store.database import Row, Store
from tvp_engine.values.outcome import Result
from tvp_engine.values.pinned import Pinned
from tvp_gpu_tools.contract.errors import UserError

EVOLVE = "evolve_library"
"""The tool name of the jobs that learn."""


@dataclass(frozen=True)
class JobRow:
    id: str
    tool: str
    arguments: dict[str, Any]
    pinned: Pinned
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
            if not self.exists(job_id):
                self.add(tool, arguments, job_id)
            elif not self.is_done(job_id):
                self._store.change("UPDATE jobs SET arguments = ? WHERE id = ?", json.dumps(arguments), job_id)
                self.reopen(job_id)

    def exists(self, job_id: str) -> bool:
        return bool(self._store.row("SELECT 1 FROM jobs WHERE id = ?", job_id))

    def is_done(self, job_id: str) -> bool:
        return bool(self._store.row("SELECT 1 FROM jobs WHERE id = ? AND status = 'done'", job_id))

    def unfinished(self, tool: str, expiry_s: float) -> str | None:
        row = self._store.row(
            "SELECT id FROM jobs WHERE tool = ? AND (status = 'running' OR (status = 'needs_reply' AND updated > ?))",
            tool,
            time.time() - expiry_s,
        )
        return row["id"] if row else None

    def lock(self, job_id: str) -> FileLock:
        """Held while the job runs. The operating system frees it when its process dies."""
        return FileLock(self._lock_file(job_id), thread_local=False)

    def ids_of(self, tool: str) -> list[str]:
        return [row["id"] for row in self._store.rows("SELECT id FROM jobs WHERE tool = ?", tool)]

    def about(self, digest: str) -> list[JobRow]:
        """Those on this photo, first or other, and those that learn from an example of it."""
        rows = self._store.rows(
            "SELECT * FROM jobs WHERE CASE tool WHEN ?2 "
            "THEN ?1 IN (SELECT atom FROM json_tree(arguments, '$.members') WHERE key = 'digest') "
            "ELSE ?1 = json_extract(pinned, '$.photo.digest') "
            "OR ?1 IN (SELECT json_extract(value, '$.digest') FROM json_each(pinned, '$.other_photos')) END",
            digest,
            EVOLVE,
        )
        return [_job(row) for row in rows]

    def shown(self, questions: set[str]) -> list[str]:
        """The ids of those whose model was shown an example with one of these questions."""
        rows = self._store.rows("SELECT jobs.id, value FROM jobs, json_each(pinned, '$.examples')")
        return list({row["id"] for row in rows if json.loads(row["value"])["question"] in questions})

    def remove(self, job_id: str) -> None:
        """With its calls and pictures."""
        for row in self._store.rows("SELECT id FROM calls WHERE job_id = ?1 UNION SELECT ?1", job_id):
            self.remove_pictures(row["id"])
        self.remove_where("id = ?", job_id)

    def remove_where(self, condition: str, *parameters: Any) -> None:
        """With their calls and lock files."""
        for row in self._store.rows(f"SELECT id FROM jobs WHERE {condition}", *parameters):
            self._lock_file(row["id"]).unlink(missing_ok=True)
        self._store.change(f"DELETE FROM jobs WHERE {condition}", *parameters)

    def drop_examples(self, job_id: str, interrupted: Result) -> None:
        """Remove the examples that a job was shown. If it is not finished, it ends as `interrupted`."""
        with self._store.transaction():
            self._store.change("UPDATE calls SET prompt = '' WHERE job_id = ?", job_id)
            self._store.change("UPDATE jobs SET pinned = json_remove(pinned, '$.examples') WHERE id = ?", job_id)
            if self.get(job_id).status == "needs_reply":
                self.reopen(job_id)
            self.settle(job_id, interrupted)

    def get(self, job_id: str) -> JobRow:
        row = self._store.row("SELECT * FROM jobs WHERE id = ?", job_id)
        if row is None:
            raise no_such_job(job_id)
        return _job(row)

    def pin(self, job_id: str, pinned: Pinned) -> None:
        stored = json.dumps(pinned.model_dump(mode="json", exclude_unset=True))
        self._store.change("UPDATE jobs SET pinned = ? WHERE id = ? AND status = 'running'", stored, job_id)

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

    def save_pictures(self, owner: str, jpegs: tuple[bytes, ...], suffix: str = "jpg") -> list[str]:
        paths = [self._store.home / "pictures" / f"{owner}-{number}.{suffix}" for number in range(1, len(jpegs) + 1)]
        for path, data in zip(paths, jpegs, strict=True):
            self._store.ledger.write(path, data)
        return [str(path) for path in paths]

    def remove_pictures(self, owner: str) -> None:
        for path in self._store.ledger.files(self._store.home / "pictures", f"{owner}-*"):
            self._store.ledger.remove(path)

    def _lock_file(self, job_id: str) -> Path:
        return self._store.home / "locks" / f"job-{job_id}"


def _job(row: Row) -> JobRow:
    parsed = {name: json.loads(row[name] or "null") for name in ("arguments", "pinned", "result")}
    parsed["pinned"] = Pinned(**parsed["pinned"])
    return JobRow(**row | parsed)
