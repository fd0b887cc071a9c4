"""The data folder: private to its user, and bounded."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

FOLDERS = ("cache", "inbox", "locks", "photos", "pictures", "received")
OURS = re.compile(rf"{'|'.join(FOLDERS)}|(library|activity)\.db.*|settings\.toml|token|open\.html|run\.json|\.DS_Store")
LEAST_BYTES = 50_000
"""What a smaller file counts for, so that their number is bounded too."""


def prepare(home: Path) -> None:
    """A folder that holds other things too, as /tmp or a project does, keeps its mode. What is ours in it is closed."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in FOLDERS:
        (home / name).mkdir(mode=0o700, exist_ok=True)
    entries = list(home.iterdir())
    ours = [path for path in entries if OURS.fullmatch(path.name)]
    for path in [home, *ours] if ours == entries else ours:
        if path == home or not path.is_symlink():
            make_private(path)


def make_private(path: Path) -> None:
    with suppress(OSError):  # It is another user's, or on a disk that has no modes.
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o7700)


def trim(folder: Path, pattern: str, before: float, most_bytes: int, needed: Collection[str] = ()) -> None:
    """Remove the files older than `before`, and the oldest beyond `most_bytes`."""
    files = []
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):  # Another process is sweeping too.
            if path.stem not in needed and path.is_file():
                files.append(((status := path.stat()).st_mtime, status.st_size, path))
    for modified, size, path in sorted(files, reverse=True):
        most_bytes -= max(size, LEAST_BYTES)
        if modified < before or most_bytes < 0:
            path.unlink(missing_ok=True)
