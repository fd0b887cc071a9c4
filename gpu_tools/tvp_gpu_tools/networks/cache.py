"""The perception cache: arrays by photo and key, least recently used out first, in memory and on disk."""

import hashlib
import io
import re
import threading
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from tvp_gpu_tools.background import holding_aloud
from tvp_gpu_tools.contract.arrays import Arrays
from tvp_gpu_tools.files import checksum
from tvp_gpu_tools.ledger import Ledger

MEMORY_BYTES = 24 * 2**20
UNREADABLE = (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError)
NAME = re.compile(r"([0-9a-f]{32}|text)-[0-9a-f]{24}\.npz")
EARLIER_CONTENTS = (
    {"boxes_xyxy", "embeddings", "shift", "scale"},
    {"embeddings"},
    {"0", "1", "2"},
    {"logits"},
    {"depth_m"},
)
"""The arrays in each kind of file that was written before there was a ledger."""


class Cache:
    def __init__(self, folder: Path, disk_bytes: int) -> None:
        self._folder = folder
        self._ledger = Ledger(folder)
        self._disk_bytes = disk_bytes
        self._unswept_bytes = disk_bytes
        self._memory: LRUCache[Path, Arrays] = LRUCache(MEMORY_BYTES, lambda a: sum(v.nbytes for v in a.values()))
        self._lock = threading.Lock()

    def get(self, owner: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
        """The arrays kept for a photo's digest (`owner`) under `repr(key)`, computed at most once."""
        path = self._folder / f"{owner}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.npz"
        if (arrays := self._read(path)) is None:
            with holding_aloud(path):
                if (arrays := self._read(path)) is None:
                    arrays = compute()
                    self._write(path, arrays)
        with self._lock:
            self._memory[path] = arrays
        return arrays

    def forget(self, owner: str) -> None:
        with self._lock:
            for path in [path for path in self._memory if path.name.startswith(f"{owner}-")]:
                del self._memory[path]
        self._enter_earlier_files()
        for path in self._ledger.files(self._folder, f"{owner}-*"):
            self._ledger.remove(path)

    def _read(self, path: Path) -> Arrays | None:
        with self._lock:
            if path in self._memory and path.exists():  # Another process may have been told to forget it.
                return self._memory[path]
        try:
            with np.load(path) as stored:
                arrays = dict(stored)
        except UNREADABLE:
            return None
        self._ledger.touch(path)
        return arrays

    def _write(self, path: Path, arrays: Arrays) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        self._enter_earlier_files()
        path.unlink(missing_ok=True)  # Under the hashes of this very photo and key, it can only be ours, damaged.
        with suppress(FileExistsError):  # Another process has computed it too.
            self._ledger.write(path, buffer.getvalue())
        # Listing the folder costs more than a write, so it waits until a twentieth of the space is newly used.
        self._unswept_bytes += buffer.tell()
        if self._unswept_bytes > self._disk_bytes / 20:
            self._unswept_bytes = 0
            self._ledger.trim(self._folder, "*.npz", 0, self._disk_bytes * 0.9)

    def _enter_earlier_files(self) -> None:
        if self._ledger.is_begun:
            return
        for path in self._folder.glob("*.npz"):
            if NAME.fullmatch(path.name):
                with suppress(*UNREADABLE), zipfile.ZipFile(path) as stored:
                    if {name.removesuffix(".npy") for name in stored.namelist()} in EARLIER_CONTENTS:
                        self._ledger.enter(path, checksum(path))
        self._ledger.begin()
