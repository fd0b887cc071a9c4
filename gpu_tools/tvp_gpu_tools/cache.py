"""The perception cache: arrays by photo and key, least recently used out first, in memory and on disk."""

import hashlib
import io
import threading
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from tvp_gpu_tools.arrays import Arrays
from tvp_gpu_tools.files import write_whole
from tvp_gpu_tools.once import lock_for

MEMORY_BYTES = 128 * 2**20


class Cache:
    def __init__(self, folder: Path, disk_bytes: int) -> None:
        self._folder = folder
        self._disk_bytes = disk_bytes
        self._unswept_bytes = disk_bytes
        self._memory: LRUCache[Path, Arrays] = LRUCache(MEMORY_BYTES, lambda a: sum(v.nbytes for v in a.values()))
        self._lock = threading.Lock()

    def get(self, owner: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
        """The arrays kept for a photo's digest (`owner`) under `repr(key)`, computed at most once."""
        path = self._folder / f"{owner}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.npz"
        if (arrays := self._read(path)) is None:
            with lock_for(path):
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
        for path in self._folder.glob(f"{owner}-*"):
            path.unlink(missing_ok=True)

    def _read(self, path: Path) -> Arrays | None:
        with self._lock:
            if path in self._memory and path.exists():  # Another process may have been told to forget it.
                return self._memory[path]
        try:
            with np.load(path) as stored:
                arrays = dict(stored)
        except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
            return None
        path.touch()
        return arrays

    def _write(self, path: Path, arrays: Arrays) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        write_whole(path, buffer.getvalue())
        # Listing the folder costs more than a write, so it waits until a twentieth of the space is newly used.
        self._unswept_bytes += buffer.tell()
        if self._unswept_bytes > self._disk_bytes / 20:
            self._unswept_bytes = 0
            self._sweep()

    def _sweep(self) -> None:
        files = []
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        room = self._disk_bytes * 0.9
        for _, size, path in sorted(files, reverse=True):
            room -= size
            if room < 0:
                path.unlink(missing_ok=True)
