"""Keeping the logs and copies in the data folder bounded, for as long as a process runs."""

import logging
import math
import time
from collections.abc import Callable

from tvp_engine.store.database import Store
from tvp_engine.store.jobs import Jobs
from tvp_engine.store.measurements import Measurements
from tvp_gpu_tools.contract.errors import UserError

EVERY_S = 120.0
KEPT_S = 7 * 24 * 3600
MOST_JOBS = 100_000
MOST_EMBEDDINGS = 50_000
MOST_BYTES = 10**9
"""For each folder."""
log = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, store: Store, needed_files: Callable[[], set[str]]) -> None:
        """`needed_files` gives the stems of those that are kept however old they are."""
        self._store = store
        self._needed_files = needed_files
        self._swept = -float("inf")

    def sweep_if_due(self) -> None:
        if time.monotonic() - self._swept < EVERY_S:
            return
        self._swept = time.monotonic()
        store, before = self._store, time.time() - KEPT_S
        try:
            # Files go first, since that frees a full disk.
            measurements = Measurements(store)
            trim, needed = store.ledger.trim, self._needed_files() | measurements.needed_files()
            trim(store.home / "pictures", "*", before, MOST_BYTES)
            trim(store.home / "received", "*", before, MOST_BYTES, needed)
            trim(store.home / "photos", "*.png", before, MOST_BYTES, needed)
            trim(store.home / "photos", "*", before, math.inf, needed)  # A data set's photos may be in use.
            measurements.drop_unused(before)
            jobs = Jobs(store)
            for status in ("running", "needs_reply", "done", "error"):  # By status, the index serves.
                jobs.remove_where("status = ? AND updated < ?", status, before)
            jobs.remove_where("rowid <= (SELECT max(rowid) FROM jobs) - ? AND +status IN ('done', 'error')", MOST_JOBS)
            store.change(
                "DELETE FROM embeddings WHERE rowid <= (SELECT max(rowid) FROM embeddings) - ?", MOST_EMBEDDINGS
            )
        except (OSError, UserError) as error:
            log.warning("Old jobs and pictures could not be removed: %s", error)
