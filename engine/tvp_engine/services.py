"""The long-lived parts, wired together for `Engine`. Everything below is handed only the parts that it needs."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from tvp_engine.api import ALL_TOOLS
from tvp_engine.arms.table import ARMS
from tvp_engine.intake.folders import Folders
from tvp_engine.intake.sources import Sources
from tvp_engine.jobs.failures import explained
from tvp_engine.learning.forgetting import forget
from tvp_engine.learning.learner import step_job
from tvp_engine.learning.replay import Replayer
from tvp_engine.models.provider import Provider
from tvp_engine.models.providers import connect
from tvp_engine.programs.runner import Runner
from tvp_engine.programs.sandbox.monty import Sandbox
from tvp_engine.settings import Settings
from tvp_engine.store.activity import ActivityStore
from tvp_engine.store.by_words import vectors
from tvp_engine.store.corrections import Corrections
from tvp_engine.store.earlier_files import enter_earlier_files
from tvp_engine.store.embeddings import Embeddings
from tvp_engine.store.home import prepare
from tvp_engine.store.library import LibraryStore
from tvp_engine.store.quick_reader import STARTER, read
from tvp_engine.store.starter import begin_library
from tvp_engine.store.sweeper import Sweeper
from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.networks.permission import May
from tvp_gpu_tools.scene.scene_cache import SceneCache


class Services:
    def __init__(self, settings: Settings, perception: Perception | None = None) -> None:
        self.settings = settings
        with explained():
            prepare(settings.home)
        if settings.starter:
            begin_library(settings.home)
        # Opened first, so that a folder whose library is refused gains no other database.
        self.library = library = LibraryStore(settings, lambda texts: vectors(self._embeddings, texts), ALL_TOOLS)
        self.examples, self.tools = library.examples, library.tools
        self.reviews, self.verdicts = library.reviews, library.verdicts
        self.store = ActivityStore(settings.home)
        self.jobs, self.calls, self.photos = self.store.jobs, self.store.calls, self.store.photos
        self.corrections = Corrections(self.store)
        with explained():
            enter_earlier_files(self.store)
        self.perception = perception or Perception(settings, settings.home / "cache")
        self.scenes = SceneCache(self.perception)
        self._embeddings: Embeddings = Embeddings(self.store, settings.embedder, self.perception.embed)
        self.sources = Sources(settings, self.store.ledger, self.scenes, partial(library.depth_files, self.photos))
        self.provider: Callable[[str], Provider] = cache(
            partial(connect, settings=settings, worker=self.perception.worker)
        )
        self._sandbox = Sandbox(settings)
        self.runner = Runner(self._sandbox, settings, self.tools.usable)
        self.replayer = Replayer(self.runner, self.photos, self.scenes)
        self.arm = ARMS[settings.arm]
        self.memory = self.arm.memory(library, self.runner)
        self.evolution = self.arm.evolution(library, self.replayer, self.corrections, settings)
        self._sweeper = Sweeper(self.store, self._needed_files)
        self._forgotten, self._forgotten_at = settings.home / "locks" / "forgotten", 0
        self._starter_examples = read(STARTER, "SELECT count(*) AS n FROM examples")[0]["n"]
        self.tidy()

    def tidy(self) -> None:
        """Cheap enough to do before every job."""
        self._sweeper.sweep_if_due()
        with suppress(FileNotFoundError):
            if (forgotten_at := self._forgotten.stat().st_mtime_ns) != self._forgotten_at:
                self._forgotten_at = forgotten_at
                self.scenes.clear()

    def learning_job(self) -> str | None:
        return step_job(self.evolution, self.jobs, self.calls)

    def learning_may(self) -> May:
        """Unasked, learning neither starts the worker nor downloads the embedder until it has examples to work on."""
        own = self.examples.count() - (self._starter_examples if self.settings.starter else 0)
        return May.DOWNLOAD if own >= self.settings.min_cluster - 1 else May.RUN

    def forget(self, digest: str) -> int:
        self.library.refuse_if_frozen()
        self.corrections.forget(digest)
        return forget(self.library, self.store, self._embeddings, Folders(self.settings), self._clear_caches, digest)

    def close(self) -> None:
        self.perception.worker.stop()
        self._sandbox.close()
        self.store.close()
        self.library.close()

    def _clear_caches(self, digest: str) -> None:
        """Other processes drop the photos that they hold at their next job."""
        for owner in (digest, "text"):  # What is cached for labels is not kept by photo.
            self.perception.forget(owner)
        self._forgotten.touch()
        self.scenes.clear()

    def _needed_files(self) -> set[str]:
        pinned = {other for _, other in self.photos.pinned_beside()}
        return (
            self.examples.photos()
            | self.corrections.photos()
            | pinned
            | {path.stem for _, path in self.library.depth_files(self.photos)}
        )
