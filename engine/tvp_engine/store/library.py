"""library.db: all that has been learned."""

from collections.abc import Collection
from pathlib import Path

from tvp_engine.settings import Settings
from tvp_engine.store import migrations
from tvp_engine.store.database import Store
from tvp_engine.store.embeddings import Embed
from tvp_engine.store.examples import Examples
from tvp_engine.store.photos import Photos
from tvp_engine.store.reviews import Reviews
from tvp_engine.store.tools import Tools
from tvp_engine.store.verdicts import Verdicts
from tvp_gpu_tools.contract.errors import UserError


class LibraryStore(Store):
    def __init__(self, settings: Settings, embed: Embed, reserved_names: Collection[str]) -> None:
        """`reserved_names` are those of the tools that are not learned."""
        super().__init__(settings.home / "library.db", migrations.library, check_whole=True)
        self._frozen = settings.frozen
        self.reserved_names = reserved_names
        self.examples = Examples(self, embed, frozen=settings.frozen)
        self.reviews = Reviews(self, self.examples, frozen=settings.frozen)
        self.tools = Tools(self, embed, settings.max_tool_failures, frozen=settings.frozen)
        self.verdicts = Verdicts(self)

    def refuse_if_frozen(self) -> None:
        if self._frozen:
            raise UserError("frozen", "The library is frozen; start without --frozen or TVP_FROZEN to change it.")

    def depth_files(self, photos: Photos) -> list[tuple[str, Path]]:
        """Those that examples and the pins of `photos` rest on, each with its photo's digest."""
        rows = self.rows("SELECT photo, json_extract(record, '$.known.depth_file') AS file FROM examples")
        of_examples = [(row["photo"], Path(row["file"])) for row in rows if row["file"]]
        return [*photos.pinned_depth_files().items(), *of_examples]
