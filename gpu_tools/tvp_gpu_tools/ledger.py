"""The record of the files that we wrote under a folder. No other file is ever replaced or removed.

A folder that we are given may hold anything, under any name, so a name proves nothing. Each file of ours has an entry
with its checksum, and one that the user has since changed is theirs.
"""

import errno
import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from tvp_gpu_tools.files import checksum, partials, write_whole

LEDGER = "tvp-mcp-ledger"
EMPTY = hashlib.sha256().hexdigest()
"""What a power cut can leave of a file."""
LEAST_BYTES = 50_000
"""What a smaller file counts for, so that their number is bounded too."""


class Ledger:
    def __init__(self, root: Path, mode: int = 0o600) -> None:
        self._root, self._mode = root, mode

    @property
    def is_begun(self) -> bool:
        return (self._root / LEDGER / "begun").exists()

    def begin(self) -> None:
        """Note that every file of ours from before there was a ledger has been entered."""
        self._entry_folder(self._root).joinpath("begun").touch()

    def write(self, path: Path, content: bytes) -> None:
        """Raises `FileExistsError` if a different file of the user's has that name."""
        new = hashlib.sha256(content).hexdigest()
        with suppress(FileNotFoundError):
            if checksum(path) == new:
                self.touch(path)
                return
        if self.is_users(path):
            raise FileExistsError(errno.EEXIST, "a file that tvp-mcp did not write is in the way", str(path))
        self.enter(path, new)  # First, so that a kill leaves no file without its entry.
        write_whole(path, content, self._mode)

    def write_beside(self, path: Path, content: bytes) -> Path:
        """Under that name, or with a number after it if the user has a file of that name."""
        numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
        self.write(free := next(each for each in chain([path], numbered) if not self.is_users(each)), content)
        return free

    def enter(self, path: Path, its_checksum: str) -> None:
        with (self._entry_folder(path.parent) / path.name).open("a", encoding="ascii") as entry:
            entry.write(f"{its_checksum}\n")

    def lists(self, path: Path) -> bool:
        return self._entry(path).is_file()

    def touch(self, path: Path) -> None:
        """Count a file as new."""
        if self.lists(path):
            with suppress(FileNotFoundError):
                os.utime(path)

    def is_users(self, path: Path) -> bool:
        if path.is_symlink() or path.is_dir():
            return True
        try:
            found = checksum(path)
        except FileNotFoundError:
            return False
        try:
            return found not in (EMPTY, *self._entry(path).read_text("ascii", "replace").split())
        except FileNotFoundError:
            return path.exists()  # Another process may just have removed both.

    def files(self, folder: Path, pattern: str = "*") -> Iterator[Path]:
        return (folder / entry.name for entry in self._entry(folder).glob(pattern))

    def remove(self, path: Path) -> None:
        if not self.lists(path):
            return
        if not path.exists():
            for partial in partials(path):
                partial.unlink(missing_ok=True)
        elif not self.is_users(path):
            path.unlink(missing_ok=True)
        self._entry(path).unlink(missing_ok=True)

    def trim(self, folder: Path, pattern: str, before: float, most_bytes: float, needed: Collection[str] = ()) -> None:
        """Remove the files older than `before`, and the oldest beyond `most_bytes`, unless their stems are `needed`."""
        files = []
        for path in self.files(folder, pattern):
            with suppress(FileNotFoundError):  # Another process is sweeping too.
                if path.stem not in needed:
                    status = (path if path.exists() else self._entry(path)).stat()
                    files.append((status.st_mtime_ns, status.st_size, path))
        for modified_ns, size, path in sorted(files, reverse=True):
            most_bytes -= max(size, LEAST_BYTES)
            if modified_ns < before * 1e9 or most_bytes < 0:
                self.remove(path)

    def _entry(self, path: Path) -> Path:
        return self._root / LEDGER / path.relative_to(self._root)

    def _entry_folder(self, folder: Path) -> Path:
        (self._root / LEDGER).mkdir(mode=0o700, parents=True, exist_ok=True)
        (entries := self._entry(folder)).mkdir(parents=True, exist_ok=True)
        return entries
