"""The long-lived parts that jobs work with, wired together."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from tvp_engine.jobs.failures import explained
from tvp_engine.models.provider import Provider
from tvp_engine.models.providers import connect
from tvp_engine.programs.runner import Runner
from tvp_engine.programs.sandbox.monty import Sandbox
from tvp_engine.settings import Settings
from tvp_engine.store import migrations
from tvp_engine.store.calls import Calls
from tvp_engine.store.database import Store
from tvp_engine.store.earlier_files import enter_earlier_files
from tvp_engine.store.embeddings import Embeddings
from tvp_engine.store.examples import Examples
from tvp_engine.store.home import prepare
from tvp_engine.store.jobs import Jobs
from tvp_engine.store.photos import Photos
from tvp_engine.store.reviews import Reviews
from tvp_engine.store.starter import begin_library
from tvp_engine.store.sweeper import Sweeper
from tvp_engine.store.tools import Tools
from tvp_engine.store.verdicts import Verdicts
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.scene.scene_cache import SceneCache
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

EVOLVE = "evolve_library"
"""The tool name of the jobs that learn."""


class Services:
    def __init__(self, settings: Settings, perception: Perception | None = None) -> None:
        self.settings = settings
        with explained():
            prepare(settings.home)
        if settings.starter:
            begin_library(settings.home)
        self.library = Store(settings.home / "library.db", migrations.library, check_whole=True)
        self.store = Store(settings.home / "activity.db", migrations.activity)
        with explained():
            enter_earlier_files(self.store)
        self.perception = perception or Perception(settings, settings.home / "cache")
        self.scenes = SceneCache(self.perception)
        self.jobs, self.calls, self.photos = Jobs(self.store), Calls(self.store), Photos(self.store)
        self.embeddings = Embeddings(self.store, settings.embedder, self.perception.embed)
        self.examples = Examples(self.library, self.embeddings)
        self.reviews = Reviews(self.library, self.examples, frozen=settings.frozen)
        self.tools, self.verdicts = Tools(self.library), Verdicts(self.library)
        self.provider: Callable[[str], Provider] = cache(
            partial(connect, settings=settings, worker=self.perception.worker)
        )
        self._sandbox = Sandbox(settings)
        self.runner = Runner(self._sandbox, settings, self.tools.usable)
        self._sweeper = Sweeper(self.store, self._needed_files)
        self._forgotten, self._forgotten_at = settings.home / "locks" / "forgotten", 0
        self.tidy()

    def tidy(self) -> None:
        """Cheap enough to do before every job."""
        self._sweeper.sweep_if_due()
        with suppress(FileNotFoundError):
            if (forgotten_at := self._forgotten.stat().st_mtime_ns) != self._forgotten_at:
                self._forgotten_at = forgotten_at
                self.scenes.clear()

    def depth_files(self) -> list[tuple[str, Path]]:
        """Those that pins and examples rest on, each with its photo's digest."""
        rows = self.library.rows("SELECT photo, json_extract(record, '$.known.depth_file') AS file FROM examples")
        of_examples = [(row["photo"], Path(row["file"])) for row in rows if row["file"]]
        return [*self.photos.pinned_depth_files().items(), *of_examples]

    def clear_memory(self) -> None:
        """Drop the photos that this process holds, and have the others do so at their next job."""
        self._forgotten.touch()
        self.scenes.clear()

    def refuse_if_frozen(self) -> None:
        if self.settings.frozen:
            raise UserError("frozen", "The library is frozen; start without --frozen or TVP_FROZEN to change it.")

    def refuse_over_daily_cap(self, calls: int) -> None:
        if self.calls.today(EVOLVE) + calls > (cap := self.settings.daily_learning_calls):
            raise UserError(
                "limit", f"Learning has used its {cap} model calls for today; wait, or raise TVP_DAILY_LEARNING_CALLS."
            )

    def record_uses(self, trace: list[dict[str, Any]]) -> None:
        for call in [] if self.settings.frozen else trace:
            if call["tool"] not in BASE_TOOLS and ("result" in call or call.get("own_fault")):
                self.tools.record_use(
                    call["tool"], failed="error" in call, most_failures=self.settings.max_tool_failures
                )

    def close(self) -> None:
        self.perception.worker.stop()
        self._sandbox.close()
        self.store.close()
        self.library.close()

    def _needed_files(self) -> set[str]:
        return self.examples.photos() | {path.stem for _, path in self.depth_files()}
