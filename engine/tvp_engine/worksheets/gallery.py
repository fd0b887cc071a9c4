"""Every photo that the view can reach: those in the inbox, and any other that has measurements."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tvp_engine.engine import Engine
from tvp_engine.intake.folders import Folders
from tvp_engine.library import Forgotten
from tvp_engine.settings import Settings
from tvp_gpu_tools.contract.errors import UserError


@dataclass(frozen=True)
class Listed:
    path: Path
    arrived: float
    measurements: int
    is_missing: bool = False


def photos(engine: Engine) -> list[Listed]:
    """Newest first."""
    folders, listed = Folders(engine.settings), {}
    for found in folders.photos_in(folders.inbox):
        listed[found.path.resolve()] = Listed(found.path, found.arrived, 0)
    for opened, count in engine.services.store.measurements.counts().items():
        path = Path(opened.path)
        if path in listed:
            listed[path] = Listed(listed[path].path, listed[path].arrived, count)
        elif _is_missing(engine.settings, path):
            listed[path] = Listed(path, opened.opened, count, is_missing=True)
        else:
            with suppress(UserError):  # It is outside the folders that this server may read.
                listed[path] = Listed(folders.file(opened.path, "a photo"), opened.opened, count)
    return sorted(listed.values(), key=lambda each: -each.arrived)


def file(engine: Engine, image: str) -> Path:
    return Folders(engine.settings).file(image, "a photo")


def forget(engine: Engine, image: str) -> Forgotten:
    """With any photo that had this path before its file was changed or removed."""
    earlier = [each.photo for each in engine.services.store.measurements.counts() if each.path == image]
    if earlier and _is_missing(engine.settings, Path(image)):
        forgotten = engine.library.forget_digest(earlier.pop())
    else:
        forgotten = engine.library.forget(image)
    for opened in engine.services.store.measurements.counts():
        if opened.photo in earlier:
            engine.library.forget_digest(opened.photo)
    return forgotten


def _is_missing(settings: Settings, path: Path) -> bool:
    may_be_named = settings.roots is None or path.parent == settings.inbox.resolve()
    return may_be_named and not path.exists()
