"""Reading the library with nothing but sqlite3, for listings that have to be instant."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from tvp_gpu_tools.contract.errors import UserError

# A wheel holds the starter library in this package, and a checkout at its root.
_HERE = Path(__file__).parents[1]
STARTER = _HERE / "library.db" if (_HERE / "library.db").exists() else _HERE.parents[1] / "library.db"
NEWEST_MIGRATION = "m004"
EXAMPLES_OF = "(SELECT {} FROM example_tools WHERE tool = name)"
BY_USEFULNESS = (
    "SELECT source, needs_vqa FROM tools WHERE status = 'listed' "
    f"ORDER BY uses + {EXAMPLES_OF.format('count(*)')} DESC, rowid DESC"
)
CALLS_TODAY = (
    "SELECT count(*) AS total FROM calls JOIN jobs ON jobs.id = job_id "
    "WHERE tool = ? AND model != 'relay' AND created > ? - 24 * 3600"
)


def library_file(home: Path, starter: bool) -> Path:
    """The one that is in use, or will be once it has been copied."""
    return STARTER if starter and not (home / "library.db").exists() else home / "library.db"


def read(path: Path, sql: str, *parameters: Any) -> list[dict[str, Any]]:
    """A database that is not there yet has no rows."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=5)) as db:
            db.row_factory = sqlite3.Row
            return list(map(dict, db.execute(sql, parameters)))
    except sqlite3.DatabaseError as error:
        if not path.exists() or "no such table" in str(error):
            return []
        raise UserError("library_error", f"{path} cannot be used ({error}); check the disk.") from None


def contents(home: Path, starter: bool) -> dict[str, Any]:
    path = library_file(home, starter)
    if read(path, "SELECT 1 FROM _sqlite_migrations WHERE substr(name, 1, 4) > ?", NEWEST_MIGRATION):
        raise UserError("library_error", f"{path} is from a newer tvp-mcp; upgrade to open it.")
    tools = read(path, f"SELECT *, {EXAMPLES_OF.format('json_group_array(example_id)')} AS examples FROM tools")
    calls = read(home / "activity.db", CALLS_TODAY, "evolve_library", time.time())
    return {
        "tools": [
            tool
            | {"needs_vqa": bool(tool["needs_vqa"])}
            | {key: json.loads(tool[key]) for key in ("lineage", "examples")}
            for tool in tools
        ],
        "examples": sum(row["total"] for row in read(path, "SELECT count(*) AS total FROM examples")),
        "verdicts": [json.loads(row["verdict"]) for row in read(path, "SELECT verdict FROM verdicts ORDER BY rowid")],
        "learning_calls": sum(row["total"] for row in calls),
    }
