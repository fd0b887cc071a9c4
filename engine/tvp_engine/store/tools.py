"""The Tool Library. A published tool never changes, and its name is never used again."""

import json
import time
from collections.abc import Iterable
from typing import Literal, TypedDict, cast

import numpy as np

from tvp_engine.store.database import Store
from tvp_engine.store.embeddings import Embed
from tvp_engine.store.quick_reader import BY_USEFULNESS, FIRST_EXAMPLE
from tvp_engine.values.definition import Definition, define
from tvp_engine.values.tool_call import ToolCall
from tvp_engine.values.usage import usage_of
from tvp_engine.values.words import words_in
from tvp_gpu_tools.contract.declare import did_you_mean
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

Status = Literal["listed", "merged", "retired", "withdrawn"]
"""`listed` tools are offered. `merged` and `retired` ones stay callable. A `withdrawn` one is an error to call."""
MAY_FIT, FITS = 0.3, 0.35
"""Similarities of a query to a tool: enough to show it to a model that can decline it, and to say that it was found.
They were chosen with the starter library, on the questions of stream.jsonl and starter_tools.jsonl."""
MAY_FIT_BY_WORDS = 0.15
MOST_COMPARED = 12


class Verification(TypedDict, total=False):
    """Of how many examples a tool was tried on, and how they fared."""

    ran: int
    changed: int
    worse: int
    unseen: int | None
    """The id of the example that its author was not shown."""
    imported: int


class Lineage(TypedDict):
    members: list[int | None]
    """The examples that it was made from."""
    parents: list[str]
    """The tools that were merged into it."""
    verification: Verification


class ToolRecord(TypedDict):
    name: str
    source: str
    status: Status
    note: str | None
    """For people: why it has that status."""
    successor: str | None
    """The tool that it was merged into."""
    needs_vqa: bool
    lineage: Lineage
    uses: int
    failures: int
    created: float


class Tools:
    def __init__(self, store: Store, embed: Embed, most_failures: int, *, frozen: bool) -> None:
        self._embed = embed
        self._store, self._most_failures, self._frozen = store, most_failures, frozen

    def add(self, tool: Definition, lineage: Lineage) -> None:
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

    def get(self, name: str) -> ToolRecord:
        if (row := self._store.row("SELECT * FROM tools WHERE name = ?", name)) is None:
            advice = did_you_mean(name, names) if (names := self.names()) else "; none has been learned yet"
            raise UserError("not_found", f"There is no learned tool '{name[:60]}'{advice}.")
        return cast(ToolRecord, row | {"lineage": json.loads(row["lineage"]), "needs_vqa": bool(row["needs_vqa"])})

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

    def usage(self, name: str) -> str:
        (row,) = self._store.rows(f"SELECT source, ({FIRST_EXAMPLE}) AS example FROM tools WHERE name = ?", name)
        return usage_of(row["source"], row["example"])

    def find(self, query: str, count: int, least_similarity: float = -1) -> list[Definition]:
        """The listed tools that are nearest in meaning, by what they say and by the questions that they answered."""
        if not (tools := self.listed()) or not count:
            return []
        texts = [self._texts(tool) for tool in tools]
        flat = [text for each in texts for text in each]
        vectors, wanted = dict(zip(flat, self._embed(flat), strict=True)), self._embed([query])[0]
        words, scores = set(words_in(query)), []
        for each in texts:
            # Together they mean the job, where any one question is mostly about its own sofa or chair.
            meaning = np.sum([vectors[text] for text in each], axis=0)
            # A word or two that a tool itself uses are too little for the embedder, and yet a sure sign.
            is_named = bool(words) and words <= set(words_in(each[1]))
            scores.append(float(meaning @ wanted) / (float(np.linalg.norm(meaning)) or 1) + is_named)
        ranked = sorted(zip(scores, tools, strict=True), key=lambda pair: -pair[0])
        return [tool for score, tool in ranked[:count] if score >= least_similarity]

    def _texts(self, tool: Definition) -> list[str]:
        rows = self._store.rows(
            "SELECT question FROM examples JOIN example_tools ON id = example_id WHERE tool = ? ORDER BY id LIMIT ?",
            tool.name,
            MOST_COMPARED,
        )
        name = tool.name.replace("_", " ")
        return [name, f"{name}: {tool.description}", *(row["question"] for row in rows)]

    def with_callers(self, name: str) -> list[str]:
        found = [name]
        for other in self.names():
            if other not in found and define(self.get(other)["source"]).calls & set(found):
                found.append(other)
        return found

    def set_status(self, name: str, status: Status, note: str | None, successor: str | None = None) -> None:
        update = "UPDATE tools SET status = ?, note = ?, successor = ? WHERE name = ?"
        self._store.change(update, status, note, successor, name)

    def merge(self, name: str, into: str) -> None:
        self.set_status(name, "merged", note=into, successor=into)

    def list_again(self, name: str) -> None:
        self.set_status(name, "listed", None)
        self._store.change("UPDATE tools SET failures = 0 WHERE name = ?", name)

    def record_uses(self, trace: Iterable[ToolCall]) -> None:
        """A tool that fails too often in a row, by its own fault, is retired."""
        if self._frozen:
            return
        for call in trace:
            if call.own_fault:
                with self._store.transaction():
                    self._store.change("UPDATE tools SET failures = failures + 1 WHERE name = ?", call.tool)
                    tool = self.get(call.tool)
                    if tool["status"] == "listed" and tool["failures"] >= self._most_failures:
                        self.set_status(call.tool, "retired", "it kept failing")
            elif call.tool not in BASE_TOOLS and not call.error:
                self._store.change("UPDATE tools SET uses = uses + 1, failures = 0 WHERE name = ?", call.tool)
