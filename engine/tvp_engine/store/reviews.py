"""What recall asks of the library: the examples of a form, when each was reviewed, and the objections to them."""

import time
from dataclasses import dataclass

from tvp_engine.questions.form import VERSION, form_of
from tvp_engine.store.database import Store
from tvp_engine.store.examples import RUNNABLE, Examples, key_of
from tvp_engine.values.example import Example

RIGHT_METHOD = 6
"""The least rating that reviewers are told to give a program whose method is right."""


@dataclass(frozen=True)
class Stored:
    example: Example
    reviewed: float | None
    """When a review last accepted it: 0 if before this library's records begin, and None if never."""


@dataclass(frozen=True)
class Objection:
    question: str
    created: float


class Reviews:
    def __init__(self, store: Store, examples: Examples, *, frozen: bool) -> None:
        self._store, self._examples, self._frozen = store, examples, frozen

    def examples_of(self, form: str) -> list[Stored]:
        """Newest first. A frozen library's forms may be out of date, so those are worked out on each call."""
        self._examples.update_forms()
        ids = "SELECT id, question FROM examples WHERE form = ? OR form_version IS NOT ? ORDER BY id DESC"
        rows = [row for row in self._store.rows(ids, form, VERSION) if form_of(row["question"]) == form]
        return [stored for row in rows for stored in self._where("id = ?", row["id"])]

    def about(self, digest: str, question: str) -> Stored | None:
        found = self._where("photo = ? AND question_key = ?", *key_of(digest, question))
        return found[0] if found else None

    def object_to(self, digest: str, question: str) -> None:
        """A review has corrected the program that was recalled for this, or rated its method wrong."""
        if not self._frozen:
            key = key_of(digest, question)
            with self._store.transaction():
                self._store.change("INSERT OR REPLACE INTO objections VALUES (?, ?, ?)", *key, time.time())
                self._store.change("UPDATE examples SET reviewed = NULL WHERE photo = ? AND question_key = ?", *key)

    def objections(self, form: str) -> list[Objection]:
        rows = self._store.rows(
            "SELECT question_key, created FROM objections "
            "UNION SELECT question_key, created FROM ratings WHERE NOT correct"
        )
        return [Objection(row["question_key"], row["created"]) for row in rows if form_of(row["question_key"]) == form]

    def _where(self, condition: str, *parameters: str | int) -> list[Stored]:
        sound = f"{condition} AND {RUNNABLE} AND rating BETWEEN {RIGHT_METHOD} AND 10"
        rows = self._store.rows(f"SELECT id, reviewed FROM examples WHERE {sound}", *parameters)
        return [Stored(example, row["reviewed"]) for row in rows if (example := self._examples.get(row["id"]))]
