"""The engine of a running server."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from tvp_engine.settings import Settings

if TYPE_CHECKING:
    from tvp_engine.engine import Engine

GetEngine = Callable[[], "Engine"]


class LazyEngine:
    """Built at the first call, so that listing tools imports no numpy. Learning starts with it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._engine: Engine | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def __call__(self) -> "Engine":
        with self._lock:
            if self._engine is None:
                from tvp_engine.engine import Engine, learn_in_background

                self._engine = Engine.open(self._settings)
                if not self._settings.frozen:
                    threading.Thread(target=learn_in_background, args=(self._engine, self._closed), daemon=True).start()
            return self._engine

    def close(self) -> None:
        self._closed.set()
        if self._engine:
            self._engine.close()
