"""Searching the library without waiting for the embedder: by meaning if it is at hand, and else by shared words."""

import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

import numpy as np

from tvp_engine.store.embeddings import Embed
from tvp_engine.values.words import ARTICLES
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.networks.permission import May, NotAtHand, at_most

DIMENSIONS = 1024
STEM_LETTERS = 5
CONNECTIVES = ARTICLES | {"of", "is", "in", "to", "and", "or", "what", "how", "if"}
SYNONYMS = {"tall": "height", "high": "height", "wide": "width", "long": "length", "far": "distance"}
Found = TypeVar("Found")

_by_words = ContextVar("by_words", default=False)


def without_waiting(search: Callable[[], Found], may: May = May.RUN) -> Found:
    """The whole search is made again, since the two kinds of vector cannot be compared."""
    with suppress(NotAtHand), at_most(may):
        return search()
    token = _by_words.set(True)
    try:
        return search()
    finally:
        _by_words.reset(token)


def is_by_words() -> bool:
    return _by_words.get()


def vectors(embed: Embed, texts: Sequence[str]) -> Floats:
    if not _by_words.get():
        return embed(texts)
    rows = np.zeros((len(texts), DIMENSIONS), np.float32)
    for row, text in zip(rows, texts, strict=True):
        row[[zlib.crc32(word.encode()) % DIMENSIONS for word in _stems(text)]] = 1
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]+", text.casefold())) - CONNECTIVES
    return {SYNONYMS.get(word, word)[:STEM_LETTERS] for word in words}
