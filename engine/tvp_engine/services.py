"""The long-lived parts that jobs work with, wired together."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from tvp_engine.models.provider import Provider
from tvp_engine.models.providers import connect
from tvp_engine.programs import Runner
from tvp_engine.sandbox.monty import Sandbox
from tvp_engine.settings import Settings
from tvp_engine.store.calls import Calls
from tvp_engine.store.database import Store
from tvp_engine.store.examples import Examples
from tvp_engine.store.jobs import Jobs
from tvp_engine.store.photos import Photos
from tvp_gpu_tools.perception import Perception
from tvp_gpu_tools.studio import Studio

LOG_SECONDS = 7 * 24 * 3600


class Services:
    def __init__(self, settings: Settings, perception: Perception | None = None) -> None:
        self.settings = settings
        self.store = Store(settings.home)
        self.perception = perception or Perception(settings, settings.home / "cache")
        self.studio = Studio(self.perception)
        self.jobs, self.calls, self.photos = Jobs(self.store), Calls(self.store), Photos(self.store)
        self.examples = Examples(self.store, settings.embedder, self.perception.embed)
        self.provider: Callable[[str], Provider] = cache(
            partial(connect, settings=settings, worker=self.perception.worker)
        )
        self._sandbox = Sandbox(settings)
        self.runner = Runner(self._sandbox, settings)
        with suppress(FileNotFoundError):  # Another process is sweeping too.
            self.jobs.sweep(time.time() - LOG_SECONDS)
            self.photos.sweep(time.time() - LOG_SECONDS)

    def close(self) -> None:
        self.perception.worker.stop()
        self._sandbox.close()
        self.store.close()
