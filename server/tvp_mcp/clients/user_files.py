"""Changing a file that is the user's: all at once, through its links, and with its permissions."""

import errno
import os
import shutil
import sys
import tempfile
from pathlib import Path


def replace(path: Path, content: bytes) -> None:
    """A new file is private, since the user may put keys in it."""
    path = path.resolve()
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(".partial", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            if sys.platform != "win32":
                os.chown(name, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, name)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
