"""Text embeddings, made once for each embedder."""

import json
from collections.abc import Callable, Sequence

import numpy as np

from tvp_engine.store.database import Store
from tvp_gpu_tools.contract.arrays import Floats

Embed = Callable[[Sequence[str]], Floats]


class Embeddings:
    def __init__(self, store: Store, embedder: str, embed: Callable[[str], Floats]) -> None:
        self._store, self._embedder, self._embed = store, embedder, embed

    def __call__(self, texts: Sequence[str]) -> Floats:
        """A row for each text."""
        rows = self._store.rows(
            "SELECT text, vector FROM embeddings WHERE embedder = ? AND text IN (SELECT value FROM json_each(?))",
            self._embedder,
            json.dumps(list(texts)),
        )
        vectors = {row["text"]: row["vector"] for row in rows}
        if new := {text: self._embed(text).astype("<f4").tobytes() for text in set(texts) - set(vectors)}:
            with self._store.transaction() as db:
                db.conn.executemany(
                    "INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)",
                    [(self._embedder, *pair) for pair in new.items()],
                )
        vectors |= new
        return np.frombuffer(b"".join(vectors[text] for text in texts), "<f4").reshape(len(texts), -1)

    def keep_only(self, texts: Sequence[str]) -> None:
        """For every embedder."""
        self._store.change(
            "DELETE FROM embeddings WHERE text NOT IN (SELECT value FROM json_each(?))", json.dumps(texts)
        )
