"""The starter library, which a new data folder begins with."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from tvp_engine.store.quick_reader import STARTER, read
from tvp_engine.values.definition import Definition
from tvp_engine.values.example import Example
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.files import partial_beside


def begin_library(home: Path, source: Path = STARTER) -> None:
    """Whole or not at all, and never over a library that is there."""
    if not (target := home / "library.db").exists():
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(home / "locks" / "migrate"), partial_beside(target, 0o600) as partial:
                if not target.exists():
                    _copy(source, partial)
                    partial.replace(target)
        except (sqlite3.DatabaseError, OSError) as error:
            raise UserError(
                "library_error", f"{source} cannot be copied to {home} ({error}); check it, the disk and TVP_HOME."
            ) from None


def is_shipped(example: Example, library: Mapping[str, Definition]) -> bool:
    """Whether an imported example is one of the starter's, in all that recall uses, its tools included."""
    rows = read(
        STARTER,
        "SELECT record FROM examples WHERE (photo, question, program, rating) = (?, ?, ?, ?)",
        example.photo.digest,
        example.question,
        example.program,
        example.rating,
    )
    if not rows:
        return False
    record = json.loads(rows[0]["record"])
    sources = {row["name"]: row["source"] for row in read(STARTER, "SELECT name, source FROM tools")}
    called = {call.tool for call in example.trace} & library.keys()
    is_same = record["objects"] == example.objects and record["expected"] == example.expected.model_dump()
    return is_same and all(library[name].source == sources.get(name) for name in called)


def _copy(source: Path, target: Path) -> None:
    """Through SQLite, which includes what a library in use has only in its log."""
    with (
        closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as old,
        closing(sqlite3.connect(target)) as new,
    ):
        old.backup(new)
