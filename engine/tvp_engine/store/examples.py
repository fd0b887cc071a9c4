"""The Example Library: programs that worked, with all that is needed to run them again."""

import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import BaseModel

from tvp_engine.answers import Expected, Value
from tvp_engine.store.database import Row, Store
from tvp_engine.store.photos import PhotoFacts
from tvp_engine.wording import question_shape
from tvp_gpu_tools.arrays import Floats


class Example(BaseModel, frozen=True):
    id: int | None = None
    question: str
    program: str
    rating: float
    objects: dict[str, Any]
    expected: Expected
    answer: Value
    photo: PhotoFacts
    known: dict[str, Any]
    trace: list[dict[str, Any]]


COLUMNS = {"id", "question", "program", "rating"}


class Examples:
    def __init__(self, store: Store, embedder: str, embed: Callable[[str], Floats]) -> None:
        self._store = store
        self._embedder = embedder
        self._embed = embed

    def keep(self, example: Example) -> int | None:
        """Store it, unless one at least as good is there for the same photo and question."""
        key = example.photo.digest, " ".join(example.question.casefold().split())
        with self._store.transaction():
            rival = self._store.row("SELECT id, rating FROM examples WHERE photo = ? AND question_key = ?", *key)
            if rival and rival["rating"] >= example.rating:
                return None
            self._store.change("DELETE FROM examples WHERE id = ?", rival and rival["id"])
            return int(
                self._store.insert(
                    "examples",
                    **example.model_dump(include=COLUMNS),
                    photo=key[0],
                    question_key=key[1],
                    shape=question_shape(example.question),
                    record=example.model_dump_json(exclude=COLUMNS),
                    created=time.time(),
                )
            )

    def similar(self, question: str, count: int, least_similarity: float) -> list[Example]:
        """The best example of each of the nearest question shapes, with no program twice."""
        shapes, vectors = self._shapes()
        if not shapes or not count:
            return []
        similarity = vectors @ self._embed(question_shape(question))
        found: dict[str, Example] = {}
        for index in np.argsort(-similarity, kind="stable")[: 4 * count]:
            if similarity[index] >= least_similarity:
                for example in self._where("shape = ? ORDER BY rating DESC, id DESC LIMIT 1", shapes[index]):
                    found.setdefault(example.program, example)
        return list(found.values())[:count]

    def _shapes(self) -> tuple[list[str], Floats]:
        """Every stored question shape and its embedding, which is made when first needed."""
        rows = self._store.rows(
            "SELECT shape, vector FROM (SELECT DISTINCT shape FROM examples) "
            "LEFT JOIN embeddings ON embedder = ? AND text = shape",
            self._embedder,
        )
        for row in rows:
            if row["vector"] is None:
                row["vector"] = self._embed(row["shape"]).astype("<f4").tobytes()
                self._store.change("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)", self._embedder, *row.values())
        return [row["shape"] for row in rows], np.array([np.frombuffer(row["vector"], "<f4") for row in rows])

    def _where(self, condition: str, *parameters: Any) -> list[Example]:
        return [_example(row) for row in self._store.rows(f"SELECT * FROM examples WHERE {condition}", *parameters)]


def _example(row: Row) -> Example:
    return Example(**json.loads(row["record"]), **{name: row[name] for name in COLUMNS})
