"""The starter library, which a new data folder begins with."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

# A wheel holds it in this package, and a checkout at its root.
_HERE = Path(__file__).parent
STARTER = _HERE / "library.db" if (_HERE / "library.db").exists() else _HERE.parents[1] / "library.db"


def begin_library(home: Path, source: Path = STARTER) -> None:
    """Whole or not at all, and never over a library that is there."""
    if not (target := home / "library.db").exists():
        from filelock import FileLock

        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "locks" / "migrate"), TemporaryDirectory(dir=home) as folder:
            if not target.exists():
                Path(shutil.copyfile(source, Path(folder, "library.db"))).replace(target)
