"""Text embeddings, made once for each embedder."""

from collections.abc import Callable

import numpy as np

from tvp_engine.store.database import Store
from tvp_gpu_tools.arrays import Floats


class Embeddings:
    def __init__(self, store: Store, embedder: str, embed: Callable[[str], Floats]) -> None:
        self._store, self._embedder, self._embed = store, embedder, embed

    def __call__(self, text: str) -> Floats:
        if row := self._store.row(
            "SELECT vector FROM embeddings WHERE embedder = ? AND text = ?", self._embedder, text
        ):
            return np.frombuffer(row["vector"], "<f4")
        vector = self._embed(text).astype("<f4")
        self._store.change("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)", self._embedder, text, vector.tobytes())
        return vector
