"""The data folder, which is private to its user."""

import re
from contextlib import suppress
from pathlib import Path

from tvp_gpu_tools.ledger import LEDGER, Ledger

FOLDERS = ("cache", "inbox", "locks", "photos", "pictures", "received")
DATABASES = ("library.db", "activity.db")
BELONGING = re.compile(r"(library|activity)\.db(-wal|-shm)?|settings\.toml|token|open\.html|run\.json|\.DS_Store")


def prepare(home: Path) -> None:
    """A folder that holds other things too, as /tmp or a project does, keeps its mode, and so does all that is in it.

    What we write there is private from the start.
    """
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any((home / name).exists() for name in DATABASES):
        Ledger(home).begin()
    for name in FOLDERS:
        (home / name).mkdir(mode=0o700, exist_ok=True)
    if home.stat().st_mode & 0o077 and all(_belongs(home, path) for path in home.iterdir()):
        make_private(home)


def make_private(path: Path) -> None:
    with suppress(OSError):  # It is another user's, or on a disk that has no modes.
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o7700)


def _belongs(home: Path, path: Path) -> bool:
    ledger = Ledger(path if path.name == "cache" else home)
    if path.name == "locks":
        return not any(each.stat().st_size for each in path.iterdir())
    if path.name in FOLDERS:
        return all(each.name == LEDGER or ledger.lists(each) for each in path.iterdir())
    return path.name == LEDGER or ledger.lists(path) or bool(BELONGING.fullmatch(path.name))
