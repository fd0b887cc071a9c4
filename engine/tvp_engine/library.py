"""All that the command line, the MCP resources and the page may see of the library, or do to it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tvp_engine.intake.folders import Folders
from tvp_engine.learning import feedback, forgetting, import_export
from tvp_engine.learning.records import example_record, tool_record
from tvp_engine.services import Services
from tvp_engine.store import example_search
from tvp_engine.store.corrections import RangeRecord
from tvp_engine.store.jobs import EVOLVE
from tvp_engine.store.verdicts import Verdict
from tvp_engine.values.example import Example
from tvp_gpu_tools.photos.photo import Photo


@dataclass(frozen=True)
class Forgotten:
    examples: int
    copies_left: list[Path]
    """Those that the user saved, and so has to remove."""


class Library:
    def __init__(self, services: Services) -> None:
        self._services = services

    def listed(self) -> list[str]:
        """The names of the tools on offer, the most useful first."""
        return [tool.name for tool in self._services.tools.listed()]

    def tools(self) -> list[dict[str, Any]]:
        """Whatever their status, the oldest first."""
        return [self.tool(name) for name in self._services.tools.names()]

    def tool(self, name: str) -> dict[str, Any]:
        return tool_record(self._services.library, name)

    def example(self, example_id: int) -> dict[str, Any]:
        return example_record(self._services.library, example_id)

    def example_count(self) -> int:
        return self._services.examples.count()

    def newest_examples(self, count: int) -> list[Example]:
        return self._services.examples.newest(count)

    def examples_calling(self, name: str) -> list[Example]:
        return self._services.examples.calling(name)

    def search_examples(
        self, words: str, is_right: bool | None, start: int, count: int
    ) -> tuple[list[example_search.Listed], int]:
        return example_search.search(self._services.library, words, is_right, start, count)

    def verdicts(self) -> list[Verdict]:
        return self._services.verdicts.all()

    def range_record(self) -> RangeRecord:
        """How often ranges have held the figures that the person measured afterwards."""
        return self._services.corrections.record()

    def learning_calls_today(self) -> int:
        return self._services.calls.today(EVOLVE)

    def retire(self, name: str) -> None:
        feedback.retire(self._services.library, name)

    def roll_back(self, name: str) -> list[str]:
        return feedback.withdraw(self._services.library, name, "rolled back by the user")

    def restore(self, name: str) -> list[str]:
        return feedback.restore(self._services.library, name)

    def forget(self, photo: str | int) -> Forgotten:
        """By its file, or by the number of one of its examples."""
        if isinstance(photo, int):
            digest = self.example(photo)["photo"]["digest"]
        else:
            digest = self.photo(Folders(self._services.settings).file(photo, "a photo")).digest
        return self.forget_digest(digest)

    def forget_digest(self, digest: str) -> Forgotten:
        return Forgotten(self._services.forget(digest), forgetting.copies_left(self._services.settings.inbox, digest))

    def export(self, path: Path, *, with_photos: bool) -> import_export.Bundle:
        return import_export.export(self._services.library, self._services.photos, path, with_photos=with_photos)

    def import_(self, path: Path) -> import_export.ImportReport:
        return import_export.import_(self._services.library, self._services.replayer, path)

    def photo(self, path: Path, name: str = "") -> Photo:
        return self._services.scenes.photo(str(path), name)

    def preference(self, name: str) -> str | None:
        return self._services.store.measurements.preference(name)

    def prefer(self, name: str, value: str) -> None:
        self._services.store.measurements.prefer(name, value)
