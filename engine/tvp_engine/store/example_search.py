"""Browsing the examples, with the user's verdicts. A question that was called wrong has a verdict and no example."""

from dataclasses import dataclass

from tvp_engine.store.library import LibraryStore
from tvp_engine.values.example import Example

LISTED = """
    SELECT id, question, program, correct, correction, examples.created AS created
    FROM examples LEFT JOIN ratings USING (photo, question_key)
    UNION ALL
    SELECT NULL, question_key, '', correct, correction, created FROM ratings
    WHERE (photo, question_key) NOT IN (SELECT photo, question_key FROM examples)
    ORDER BY created DESC, id DESC
"""


@dataclass(frozen=True)
class Listed:
    question: str
    example: Example | None
    is_right: bool | None
    correction: str | None


def search(
    library: LibraryStore, words: str, is_right: bool | None, start: int, count: int
) -> tuple[list[Listed], int]:
    """A page of those with every word in their question or program, newest first, and the number of them all."""
    rows = [
        row
        for row in library.rows(LISTED)
        if is_right in (None, row["correct"])
        and all(word in f"{row['question']} {row['program']}".casefold() for word in words.casefold().split())
    ]
    found = [
        Listed(
            row["question"],
            library.examples.get(row["id"]),
            None if row["correct"] is None else bool(row["correct"]),
            row["correction"],
        )
        for row in rows[start : start + count]
    ]
    return found, len(rows)
