"""The starter library, which a new data folder begins with."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from tvp_engine.shelf import STARTER
from tvp_gpu_tools.errors import UserError


def begin_library(home: Path, source: Path = STARTER) -> None:
    """Whole or not at all, and never over a library that is there."""
    if not (target := home / "library.db").exists():
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(home / "locks" / "migrate"), TemporaryDirectory(dir=home) as folder:
                if not target.exists():
                    _copy(source, Path(folder, "library.db"))
                    Path(folder, "library.db").replace(target)
        except (sqlite3.DatabaseError, OSError) as error:
            raise UserError(
                "library_error", f"{source} cannot be copied to {home} ({error}); check it, the disk and TVP_HOME."
            ) from None


def _copy(source: Path, target: Path) -> None:
    """Through SQLite, which includes what a library in use has only in its log."""
    with (
        closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as old,
        closing(sqlite3.connect(target)) as new,
    ):
        old.backup(new)
