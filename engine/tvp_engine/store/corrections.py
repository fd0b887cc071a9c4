"""The figures that the person has measured for themselves. They are never exported."""

import json
from dataclasses import dataclass
from statistics import median

from tvp_engine.store.database import Store
from tvp_engine.store.examples import key_of
from tvp_engine.values.correction import TrueFigure
from tvp_engine.values.example import Example


@dataclass(frozen=True)
class RangeRecord:
    figures: int
    """Those that had a range."""
    held: int
    median_error: float | None

    def __str__(self) -> str:
        if self.median_error is None:
            return ""
        return (
            f"The 90% ranges have held {self.held} of the {self.figures} figures that were checked here, "
            f"and the median error is {self.median_error:.0%}."
        )


class Corrections:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, digest: str, question: str, figures: list[TrueFigure], example: Example | None) -> None:
        """A second correction of one question takes the place of the first."""
        self._store.change(
            "INSERT OR REPLACE INTO corrections VALUES (?, ?, ?, ?)",
            *key_of(digest, question),
            json.dumps([each.model_dump() for each in figures]),
            example.model_copy(update={"truth": figures}).model_dump_json() if example else None,
        )

    def examples(self) -> list[Example]:
        """Newest first."""
        rows = self._store.rows("SELECT example FROM corrections WHERE example NOT NULL ORDER BY rowid DESC")
        return [Example.model_validate_json(row["example"]) for row in rows]

    def record(self) -> RangeRecord:
        rows = self._store.rows("SELECT value FROM corrections, json_each(figures)")
        figures = [each for row in rows if (each := TrueFigure.model_validate_json(row["value"])).interval]
        errors = [abs(each.given / each.true - 1) for each in figures]
        return RangeRecord(len(figures), sum(each.held for each in figures), median(errors) if errors else None)

    def photos(self) -> set[str]:
        return {facts.digest for each in self.examples() for facts in (each.photo, *each.other_photos)}

    def forget(self, digest: str) -> None:
        self._store.change("DELETE FROM corrections WHERE photo = ?1 OR instr(example, ?1)", digest)
