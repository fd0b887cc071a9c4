"""Keeping the logs and copies in the data folder bounded, for as long as a process runs."""

import logging
import sys
import time
from collections.abc import Callable

from tvp_engine.store.database import Store
from tvp_engine.store.home import trim
from tvp_gpu_tools.errors import UserError

EVERY_S = 120.0
KEPT_S = 7 * 24 * 3600
MOST_JOBS = 100_000
MOST_EMBEDDINGS = 50_000
MOST_BYTES = 10**9
"""For each folder."""
log = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, store: Store, needed_photos: Callable[[], set[str]]) -> None:
        self._store = store
        self._needed_photos = needed_photos
        self._swept = -float("inf")

    def sweep_if_due(self) -> None:
        if time.monotonic() - self._swept < EVERY_S:
            return
        self._swept = time.monotonic()
        store, before = self._store, time.time() - KEPT_S
        try:
            # Files go first, since that frees a full disk.
            trim(store.home / "pictures", "*", before, MOST_BYTES)
            trim(store.home / "received", "*", before, MOST_BYTES)
            trim(store.home / "photos", "*.png", before, MOST_BYTES, needed := self._needed_photos())
            trim(store.home / "photos", "*", before, sys.maxsize, needed)  # A data set's photos may be in use.
            trim(store.home / "locks", "job-*", before, MOST_BYTES)
            for status in ("running", "needs_reply", "done", "error"):  # By status, the index serves.
                store.change("DELETE FROM jobs WHERE status = ? AND updated < ?", status, before)
            store.change(
                "DELETE FROM jobs WHERE rowid <= (SELECT max(rowid) FROM jobs) - ? AND +status IN ('done', 'error')",
                MOST_JOBS,
            )
            store.change(
                "DELETE FROM embeddings WHERE rowid <= (SELECT max(rowid) FROM embeddings) - ?", MOST_EMBEDDINGS
            )
        except (OSError, UserError) as error:
            log.warning("Old jobs and pictures could not be removed: %s", error)
