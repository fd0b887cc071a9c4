"""The Tool Library. A published tool never changes, and its name is never used again."""

import json
import re
import time
from typing import Any

from tvp_engine.store.database import Row, Store
from tvp_engine.store.quick_reader import BY_USEFULNESS
from tvp_engine.values.definition import Definition, define
from tvp_gpu_tools.contract.declare import did_you_mean
from tvp_gpu_tools.contract.errors import UserError

FILLER = {"the", "a", "an", "of", "is", "in", "to", "and", "or", "what", "how", "if"}
SYNONYMS = {
    "tall": "height",
    "high": "height",
    "wide": "width",
    "long": "length",
    "far": "distance",
    "closer": "closest",
}


class Tools:
    """`listed` tools are offered. `merged` and `retired` ones stay callable. A `withdrawn` one is an error to call."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, tool: Definition, lineage: dict[str, Any]) -> None:
        asking = {row["name"] for row in self._store.rows("SELECT name FROM tools WHERE needs_vqa")} | {"vqa"}
        self._store.insert(
            "tools",
            name=tool.name,
            source=tool.source,
            status="listed",
            needs_vqa=bool(tool.calls & asking),
            lineage=json.dumps(lineage),
            created=time.time(),
        )

    def get(self, name: str) -> Row:
        if (row := self._store.row("SELECT * FROM tools WHERE name = ?", name)) is None:
            advice = did_you_mean(name, names) if (names := self.names()) else "; none has been learned yet"
            raise UserError("not_found", f"There is no learned tool '{name[:60]}'{advice}.")
        return row | {"lineage": json.loads(row["lineage"]), "needs_vqa": bool(row["needs_vqa"])}

    def names(self) -> list[str]:
        """Oldest first, so that each comes after those that it calls."""
        return [row["name"] for row in self._store.rows("SELECT name FROM tools ORDER BY rowid")]

    def usable(self) -> dict[str, Definition]:
        return {
            row["name"]: define(row["source"])
            for row in self._store.rows("SELECT * FROM tools WHERE status != 'withdrawn'")
        }

    def listed(self) -> list[Definition]:
        return [define(row["source"]) for row in self._store.rows(BY_USEFULNESS)]

    def find(self, query: str, count: int) -> list[Definition]:
        """The listed tools that share most words with the query, and among equals the most useful."""
        wanted = _stems(query)
        return sorted(self.listed(), key=lambda tool: -len(wanted & _stems(f"{tool.header} {tool.description}")))[
            :count
        ]

    def with_callers(self, name: str) -> list[str]:
        found = [name]
        for other in self.names():
            if other not in found and define(self.get(other)["source"]).calls & set(found):
                found.append(other)
        return found

    def set_status(self, name: str, status: str, note: str | None) -> None:
        self._store.change("UPDATE tools SET status = ?, note = ? WHERE name = ?", status, note, name)

    def list_again(self, name: str) -> None:
        self._store.change("UPDATE tools SET status = 'listed', note = NULL, failures = 0 WHERE name = ?", name)

    def record_use(self, name: str, *, failed: bool, most_failures: int) -> None:
        with self._store.transaction():
            self._store.change(
                "UPDATE tools SET uses = uses + ?, failures = (failures + 1) * ? WHERE name = ?",
                not failed,
                failed,
                name,
            )
            self._store.change(
                "UPDATE tools SET status = 'retired', note = 'it kept failing' "
                "WHERE name = ? AND status = 'listed' AND failures >= ?",
                name,
                most_failures,
            )


def _stems(text: str) -> set[str]:
    return {SYNONYMS.get(word, word)[:5] for word in re.findall(r"[a-z]+", text.casefold()) if word not in FILLER}
