"""From what a caller gave as a photo or a depth map to a file, before anything is written to the database."""

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from tvp_engine.intake.folders import Folders
from tvp_engine.settings import Settings
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.declare import validate
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.files import checksum
from tvp_gpu_tools.ledger import Ledger
from tvp_gpu_tools.photos.paths import unwrapped
from tvp_gpu_tools.photos.photo import MOST_BYTES, too_big
from tvp_gpu_tools.scene.scene_cache import SceneCache

URL_STARTS = ("data:", "http://", "https://")


class Sources:
    def __init__(
        self, settings: Settings, ledger: Ledger, scenes: SceneCache, depth_files: Callable[[], list[tuple[str, Path]]]
    ) -> None:
        self._folders, self._private_urls = Folders(settings), settings.private_urls
        self._ledger, self._scenes, self._depth_files = ledger, scenes, depth_files

    def with_files(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """What is not text is left for validation to refuse."""
        arguments = dict(arguments)
        if isinstance(image := arguments.get("image"), str) and image:
            arguments["image"] = str(self.photo_file(image))
        known = arguments.get("known")
        if isinstance(known, dict) and isinstance(depth := known.get("depth_file"), str) and depth:
            arguments["known"] = known = known | {"depth_file": str(self._file(depth, "a depth map"))}
        if isinstance(known, dict) and isinstance(others := known.get("other_photos"), list):
            validate(Known, {"other_photos": others}, "known")  # Too many are refused before any is fetched.
            arguments["known"] = known | {"other_photos": [str(self.photo_file(each)) for each in others]}
        return arguments

    def photo_file(self, source: str) -> Path:
        path = self._file(source, "a photo")
        if _is_url(source):
            try:
                self._scenes.photo(str(path), "What the URL gave")
            except UserError:
                if path.name not in {file.name for _, file in self._depth_files()}:
                    self._ledger.remove(self._folders.received / path.name)
                raise
        return path

    def photo_checksum(self, source: str) -> str | None:
        """Of what is under that name now, or None if there is nothing."""
        try:
            return checksum(self.photo_file(source))
        except (UserError, OSError):
            return None

    def _file(self, source: str, what: str) -> Path:
        if not _is_url(source):
            return self._folders.file(source, what)
        if "data:" in source[:8].lower():
            content = _decoded(source)
        else:
            from tvp_engine.intake.web import fetch

            content = fetch(unwrapped(source), private=self._private_urls)
        path = self._folders.received / hashlib.sha256(content).hexdigest()[:32]
        self._ledger.write(path, content)
        return path.resolve()


def _is_url(source: str) -> bool:
    return unwrapped(source[:20]).lower().startswith(URL_STARTS)


def _decoded(url: str) -> bytes:
    if len(url) > MOST_BYTES * 4 / 3 + 100:
        raise too_big("The data URL")
    header, _, payload = url.partition(",")
    content = unquote_to_bytes(payload)
    try:
        # Either alphabet, with or without padding and line breaks.
        return base64.urlsafe_b64decode(content + b"==") if header.lower().endswith("base64") else content
    except ValueError:
        raise UserError("bad_image", "The data URL is cut short or damaged; give the photo's path instead.") from None
