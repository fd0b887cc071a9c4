"""Paths as people type, drag and paste them."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

# Quotes of any kind, PowerShell's "& ", and the direction marks that Windows puts round a copied path.
WRAPPING = " \t\r\n&\"'`<>\u2018\u2019\u201c\u201d\u202a\u202c"
HOME = re.compile(r"^(\$HOME|\$\{HOME\}|%USERPROFILE%)(?=[/\\])")


def unwrapped(text: str) -> str:
    return text.strip(WRAPPING)


def meanings(text: str) -> Iterator[Path]:
    """The paths that the text may stand for, the literal one first. The disk is not touched."""
    bare = HOME.sub("~", unwrapped(text))
    spellings = [text, bare, re.sub(r"\\(.)", r"\1", bare.replace("'\\''", "'"))]
    if bare.lower().startswith("file:"):
        with suppress(ValueError, OSError):
            url = urlsplit(bare, allow_fragments=False)
            spellings = [url2pathname(url.path)] if url.netloc in ("", "localhost") else []
    for spelling in dict.fromkeys(spellings):
        with suppress(RuntimeError, ValueError):  # There is no such user as ~name.
            yield Path(spelling).expanduser()


def real_file(path: Path) -> Path | None:
    """The file, with its links followed. Its name need only look the same: macOS writes a narrow space before "PM"."""
    with suppress(OSError, ValueError):
        if not path.exists():
            alike = [name for name in os.listdir(path.parent) if _looks(name) == _looks(path.name)]  # noqa: PTH208
            path = path.with_name(alike[0]) if len(alike) == 1 else path
        if path.is_file():
            return path.resolve()
    return None


def _looks(name: str) -> str:
    return unicodedata.normalize("NFKC", name)
