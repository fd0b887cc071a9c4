"""Which files may be read, and where people's newest photos are."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_desktop_path, user_downloads_path

from tvp_engine.settings import Settings
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.paths import as_on_disk, meanings, real_file, unwrapped
from tvp_gpu_tools.photos.photo import SUFFIXES

CLOUD_SANDBOX = re.compile(
    r"(file://)?/(mnt/(user-data|data|uploads|outputs)|home/(claude|oai|sandbox)|sessions)/|(sandbox|attachment|blob):"
)
LONGEST_PATH = 4096


@dataclass(frozen=True)
class Found:
    path: Path
    arrived: float


class Folders:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.inbox = settings.inbox
        self.received = settings.home / "received"
        """Copies of what came as a URL."""
        self._roots = [as_on_disk(root.expanduser().absolute()) for root in settings.roots or ()]

    def file(self, text: str, what: str) -> Path:
        """The refusal is the same whether a file outside the roots exists or not."""
        if len(text) > LONGEST_PATH:
            raise UserError("bad_input", f"That is too long for the path of {what}; base64 must be a data: URL.")
        paths = list(meanings(text))
        for path in (*paths, *(self.inbox / path for path in paths if not path.is_absolute())):
            if self._allows(path) and (found := real_file(path)) and self._allows(found):
                return found
        if Path(text).parent in (self.received, self.received.resolve()):
            raise UserError(
                "not_found",
                f"The copy of {what} that came as a URL is gone; give the URL again, "
                'or if it was pinned clear the pin with known={"pin": true}.',
            )
        if CLOUD_SANDBOX.match(unwrapped(text)):
            raise UserError(
                "not_found",
                f"'{text[:300]}' is in the chat's own sandbox, which this server cannot read; "
                f"call find_photos, and if it is not there ask the person to {self.how_to_add}.",
            )
        if self._settings.roots is None:
            where, fix = "", f"give the full path of {what} on this computer, or call find_photos"
        else:
            where = f" in the folders that may be read ({', '.join(map(str, [self.inbox, *self._roots]))})"
            fix = f"{self.how_to_add}, or give a URL"
        raise UserError("not_found", f"There is no file at '{text[:300]}'{where}; {fix}.")

    @property
    def how_to_add(self) -> str:
        return "drop it on the server's page" if self._settings.shared else f"save it in {self.inbox}"

    def searched(self) -> list[Path]:
        personal = [user_downloads_path(), user_desktop_path()]
        folders = {folder.resolve(): folder for folder in (self.inbox, *personal, *self._roots) if self._allows(folder)}
        for folder in personal if self._settings.shared else ():
            folders.pop(folder.resolve(), None)
        return list(folders.values())

    def photos_in(self, folder: Path) -> list[Found]:
        """Raises `OSError`. A copied photo keeps its old modification time, so its change time counts too."""
        found = []
        for path in folder.iterdir():
            if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and self._allows(path):
                with suppress(OSError, UnicodeError):
                    path.name.encode()  # A name that is not text cannot be sent to a client.
                    if path.is_file():
                        status = path.stat()
                        found.append(Found(path, max(status.st_mtime, status.st_ctime)))
        return found

    def _allows(self, path: Path) -> bool:
        if self._settings.roots is None:
            return True
        roots = [self.inbox, self.received, *self._roots]
        # On Windows, even resolving \\host\share would call that host.
        if path.drive.startswith("\\\\") and all(path.drive != each.drive for r in roots for each in (r, r.resolve())):
            return False
        try:
            real = Path(os.path.realpath(as_on_disk(path)))
        except (OSError, ValueError):
            return False
        return any(real.is_relative_to(root.resolve()) for root in roots)
