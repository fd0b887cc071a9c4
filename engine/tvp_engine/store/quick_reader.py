"""Reading the library with nothing but sqlite3, so that listing tools needs no numpy."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tvp_gpu_tools.contract.errors import UserError

# A wheel holds the starter library in this package, and a checkout at its root.
_HERE = Path(__file__).parents[1]
STARTER = _HERE / "library.db" if (_HERE / "library.db").exists() else _HERE.parents[1] / "library.db"
NEWEST_MIGRATION = "m005"
FIRST_EXAMPLE = (
    "SELECT record FROM examples JOIN example_tools ON id = example_id WHERE tool = name ORDER BY id LIMIT 1"
)
"""Of a row of `tools`. Its call is the tool's usage example, which so goes when its photo is forgotten."""
BY_USEFULNESS = (
    f"SELECT source, needs_vqa, ({FIRST_EXAMPLE}) AS example FROM tools WHERE status = 'listed' "
    "ORDER BY uses + (SELECT count(*) FROM example_tools WHERE tool = name) DESC, rowid DESC"
)


def read(path: Path, sql: str, *parameters: object) -> list[sqlite3.Row]:
    """A database that is not there yet has no rows."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=5)) as db:
            db.row_factory = sqlite3.Row
            return db.execute(sql, parameters).fetchall()
    except sqlite3.DatabaseError as error:
        if not path.exists() or "no such table" in str(error):
            return []
        raise UserError("library_error", f"{path} cannot be used ({error}); check the disk.") from None


def most_useful(home: Path, starter: bool, count: int) -> list[sqlite3.Row]:
    """Of the library that is in use, or will be once it has been copied. One from a newer tvp-mcp has none."""
    path = STARTER if starter and not (home / "library.db").exists() else home / "library.db"
    if read(path, "SELECT 1 FROM _sqlite_migrations WHERE substr(name, 1, 4) > ?", NEWEST_MIGRATION):
        return []
    return read(path, f"{BY_USEFULNESS} LIMIT ?", count)
