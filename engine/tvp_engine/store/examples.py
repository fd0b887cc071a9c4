"""The Example Library: programs that worked, with all that is needed to run them again."""

import json
import time
from typing import Any, Literal

import numpy as np

from tvp_engine.questions.form import VERSION, form_of
from tvp_engine.questions.wording import question_shape
from tvp_engine.store.database import Row, Store
from tvp_engine.store.embeddings import Embed
from tvp_engine.values.definition import calls_in
from tvp_engine.values.example import Example

Origin = Literal["review", "starter", "file"]
"""Who vouches for an example: a review here, one of those behind the starter library, or only an imported file."""
COLUMNS = {"id", "question", "program", "rating"}
RUNNABLE = "id NOT IN (SELECT example_id FROM example_tools JOIN tools ON name = tool WHERE status = 'withdrawn')"
"""An example that calls a withdrawn tool is kept, unused, in case that tool is restored."""
NEWEST_NAMED = 100
USES = "(photo = ?1 OR ?1 IN (SELECT json_extract(value, '$.digest') FROM json_each(record, '$.other_photos')))"
"""An example rests on its photo and on any others that came with it."""


class Examples:
    def __init__(self, store: Store, embed: Embed, *, frozen: bool) -> None:
        self.embed = embed
        self._store, self._frozen = store, frozen

    def keep(self, example: Example, origin: Origin = "review") -> int | None:
        """Store it, unless its photo and question have one at least as good, or had an answer that was called wrong."""
        key = key_of(example.photo.digest, example.question)
        with self._store.transaction():
            rival = self.about(example.photo.digest, example.question)
            reviewed = {"review": time.time(), "starter": 0.0, "file": None}[origin]
            if self.is_refuted(*key):
                return None
            if rival and self._outranks(rival, example, origin):
                if origin == "review" and rival.program == example.program:
                    self._store.change("UPDATE examples SET reviewed = ? WHERE id = ?", reviewed, rival.id)
                return None
            self.remove(rival.id if rival else None)
            example_id = self._store.insert(
                "examples",
                **example.model_dump(include=COLUMNS),
                photo=key[0],
                question_key=key[1],
                shape=question_shape(example.question),
                reviewed=reviewed,
                record="",
                created=time.time(),
            )
            self._write(example.model_copy(update={"id": example_id}))
            return int(example_id)

    def rewrite(self, example: Example, tool: str) -> None:
        """Give an example a program that calls `tool`, remembering the one that it had."""
        with self._store.transaction():
            if earlier := self.get(example.id):
                self._store.insert("rewrites", example_id=example.id, tool=tool, earlier=earlier.model_dump_json())
                self._write(example)

    def undo_rewrites(self, tool: str) -> None:
        for example in self.calling(tool):
            for row in self._store.rows(
                "SELECT * FROM rewrites WHERE example_id = ? AND tool = ? ORDER BY id LIMIT 1", example.id, tool
            ):
                self._write(earlier := Example.model_validate_json(row["earlier"]))
                self._store.insert(
                    "undone_rewrites",
                    example_id=example.id,
                    tool=tool,
                    earlier_program=earlier.program,
                    later=example.model_dump_json(),
                )
                self._store.change("DELETE FROM rewrites WHERE example_id = ? AND id >= ?", example.id, row["id"])

    def redo_rewrites(self, tool: str) -> None:
        """For the examples that have not been rewritten in another way since."""
        for row in self._store.rows("SELECT * FROM undone_rewrites WHERE tool = ?", tool):
            if self.where("id = ? AND program = ?", row["example_id"], row["earlier_program"]):
                self.rewrite(Example.model_validate_json(row["later"]), tool)
        self._store.change("DELETE FROM undone_rewrites WHERE tool = ?", tool)

    def program_before(self, tool: str, program: str) -> str | None:
        """What some example's program was, before it was rewritten into this one to call `tool`."""
        row = self._store.row(
            "SELECT earlier FROM rewrites JOIN examples ON examples.id = example_id WHERE tool = ? AND program = ?",
            tool,
            program,
        )
        return Example.model_validate_json(row["earlier"]).program if row else None

    def remove(self, example_id: int | None) -> None:
        self._store.change("DELETE FROM examples WHERE id = ?", example_id)

    def forget(self, digest: str) -> int:
        self._store.change("DELETE FROM ratings WHERE photo = ?", digest)
        self._store.change("DELETE FROM objections WHERE photo = ?", digest)
        return self._store.change(f"DELETE FROM examples WHERE {USES}", digest)

    def record_rating(self, digest: str, question: str, *, correct: bool, correction: str | None) -> None:
        self._store.change(
            "INSERT OR REPLACE INTO ratings VALUES (?, ?, ?, ?, ?)",
            *key_of(digest, question),
            correct,
            correction,
            time.time(),
        )

    def is_refuted(self, digest: str, question: str) -> bool:
        wrong = "SELECT 1 FROM ratings WHERE photo = ? AND question_key = ? AND NOT correct"
        return bool(self._store.row(wrong, *key_of(digest, question)))

    def is_confirmed(self, example: Example) -> bool:
        right = "SELECT 1 FROM ratings WHERE photo = ? AND question_key = ? AND correct"
        return bool(self._store.row(right, *key_of(example.photo.digest, example.question)))

    def recalled_from(self, example: Example) -> list[Example]:
        return self.where("json_extract(record, '$.recalled_from') = ?", example.id)

    def runnable(self) -> list[Example]:
        return self.where(f"{RUNNABLE} ORDER BY id")

    def get(self, example_id: int | None) -> Example | None:
        return next(iter(self.where("id = ?", example_id)), None)

    def about(self, digest: str, question: str) -> Example | None:
        return next(iter(self.where("photo = ? AND question_key = ?", *key_of(digest, question))), None)

    def newest(self, count: int) -> list[Example]:
        return self.where("1 ORDER BY id DESC LIMIT ?", count)

    def of_photo(self, digest: str) -> list[Example]:
        return self.where(USES, digest)

    def texts_apart_from(self, digest: str) -> list[str]:
        """The questions and shapes of all other photos."""
        rows = self._store.rows(f"SELECT question, shape FROM examples WHERE NOT {USES}", digest)
        return [text for row in rows for text in row.values()]

    def update_forms(self) -> None:
        """Work out the forms and shapes that are missing, or were made by another version."""
        outdated = "SELECT id, question FROM examples WHERE form_version IS NOT ?"
        if not self._frozen and (rows := self._store.rows(outdated, VERSION)):
            update = "UPDATE examples SET form = ?, shape = ?, form_version = ? WHERE id = ?"
            with self._store.transaction():
                for row in rows:
                    self._store.change(
                        update, form_of(row["question"]), question_shape(row["question"]), VERSION, row["id"]
                    )

    def count(self) -> int:
        return int(self._store.rows("SELECT count(*) AS total FROM examples")[0]["total"])

    def photos(self) -> set[str]:
        others = "SELECT json_extract(value, '$.digest') FROM examples, json_each(record, '$.other_photos')"
        return {row["photo"] for row in self._store.rows(f"SELECT photo FROM examples UNION {others}")}

    def ids_calling(self, tool: str) -> list[int]:
        return [
            row["example_id"] for row in self._store.rows("SELECT example_id FROM example_tools WHERE tool = ?", tool)
        ]

    def calling(self, *tools: str, runnable: bool = False) -> list[Example]:
        calls = f"id IN (SELECT example_id FROM example_tools WHERE tool IN ({', '.join('?' * len(tools))}))"
        return self.where(f"{calls} AND {RUNNABLE if runnable else 1} ORDER BY id", *tools)

    def without_learned_tools(self, most: int) -> list[Example]:
        """The newest that measure something, oldest first."""
        return self.where(
            "id NOT IN (SELECT example_id FROM example_tools) "
            "AND json_array_length(record, '$.trace') > 0 ORDER BY id DESC LIMIT ?",
            most,
        )[::-1]

    def reviewed_beforehand(self) -> set[int]:
        """The ids of the starter's, and of those from before reviews were dated."""
        return {row["id"] for row in self._store.rows("SELECT id FROM examples WHERE reviewed = 0")}

    def similar(self, question: str, count: int, least_similarity: float, *, masked: bool = True) -> list[Example]:
        """The best example of each of the nearest question shapes, or whole questions, with no program twice."""
        self.update_forms()
        column, wanted = ("shape", question_shape(question)) if masked else ("question", question)
        shapes = [row[column] for row in self._store.rows(f"SELECT DISTINCT {column} FROM examples")] if count else []
        if not shapes:
            return []
        similarity = self.embed(shapes) @ self.embed([wanted])[0]
        found: dict[str, Example] = {}
        for index in np.argsort(-similarity, kind="stable")[: 4 * count]:
            if similarity[index] >= least_similarity:
                for example in self.where(
                    f"{column} = ? AND {RUNNABLE} ORDER BY rating DESC, id DESC LIMIT 1", shapes[index]
                ):
                    found.setdefault(example.program, example)
        return list(found.values())[:count]

    def alike_in_meaning(self, question: str, least_similarity: float) -> list[Example]:
        """The one whose question is nearest, of the newest that have a named job and no learned tool yet."""
        if not (named := [each for each in self.without_learned_tools(NEWEST_NAMED) if each.job]):
            return []
        similarity = self.embed([each.question for each in named]) @ self.embed([question])[0]
        return [named[int(similarity.argmax())]] if similarity.max() >= least_similarity else []

    def where(self, condition: str, *parameters: Any) -> list[Example]:
        return [_example(row) for row in self._store.rows(f"SELECT * FROM examples WHERE {condition}", *parameters)]

    def _outranks(self, kept: Example, new: Example, origin: Origin) -> bool:
        if self.is_confirmed(kept):
            return True
        is_reviewed = bool(self.where("id = ? AND reviewed IS NOT NULL", kept.id))
        if is_reviewed != (origin != "file"):
            return is_reviewed
        return kept.rating >= new.rating and bool(self.where(f"id = ? AND {RUNNABLE}", kept.id))

    def _write(self, example: Example) -> None:
        record = example.model_dump_json(exclude=COLUMNS)
        self._store.change(
            "UPDATE examples SET program = ?, record = ? WHERE id = ?", example.program, record, example.id
        )
        self._store.change("DELETE FROM example_tools WHERE example_id = ?", example.id)
        for name in calls_in(example.program):
            self._store.change("INSERT INTO example_tools SELECT ?, name FROM tools WHERE name = ?", example.id, name)


def key_of(digest: str, question: str) -> tuple[str, str]:
    return digest, " ".join(question.casefold().split())


def _example(row: Row) -> Example:
    return Example(**json.loads(row["record"]), **{name: row[name] for name in COLUMNS})
