"""Paths as people type, drag and paste them."""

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
    """The file, with its links followed."""
    with suppress(OSError, ValueError):
        if (path := as_on_disk(path)).is_file():
            return path.resolve()
    return None


def as_on_disk(path: Path) -> Path:
    """Names need only look the same: macOS writes an accent after its letter, and a narrow space before "PM"."""
    found = Path(path.anchor)
    for name in path.relative_to(path.anchor).parts:
        with suppress(OSError, ValueError):
            if not (found / name).exists():
                alike = [each.name for each in found.iterdir() if _looks(each.name) == _looks(name)]
                name = alike[0] if len(alike) == 1 else name
        found /= name
    return found


def _looks(name: str) -> str:
    return unicodedata.normalize("NFKC", name)
