"""The learned tools on offer, read with nothing heavy imported, so that listing them is quick."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tvp_engine.learned.definition import Definition, define

BY_USEFULNESS = (
    "SELECT source, needs_vqa FROM tools WHERE status = 'listed' "
    "ORDER BY uses + (SELECT count(*) FROM example_tools WHERE tool = name) DESC, rowid DESC"
)


@dataclass(frozen=True)
class Offer:
    source: str
    needs_vqa: bool

    @property
    def tool(self) -> Definition:
        return define(self.source)

    @property
    def description(self) -> str:
        asks = " It uses vqa, so it needs a language model and may answer needs_reply." * self.needs_vqa
        return f"Learned tool. {self.tool.description}{asks} Example: {self.tool.usage}"


def offers(home: Path, most: int) -> list[Offer]:
    """The most useful first. A library that cannot be read offers none, and says why at the first call."""
    try:
        with closing(sqlite3.connect(f"{(home / 'library.db').as_uri()}?mode=rw", uri=True, timeout=5)) as db:
            return [Offer(source, bool(vqa)) for source, vqa in db.execute(f"{BY_USEFULNESS} LIMIT ?", [most])]
    except sqlite3.DatabaseError:
        return []
