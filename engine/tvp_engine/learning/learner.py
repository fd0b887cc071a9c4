"""When the library evolves: one step at a time across all processes, under a daily cap, out of the users' way."""

import logging
import threading
from typing import TYPE_CHECKING

from filelock import FileLock

from tvp_engine.learning.evolve import next_step
from tvp_engine.services import EVOLVE, Services
from tvp_gpu_tools.contract.errors import UserError

if TYPE_CHECKING:
    from tvp_engine.engine import Engine

IDLE_S = 1.0
AFTER_FAILURE_S = 600.0
CALLS_PER_STEP = 3
log = logging.getLogger(__name__)


def step_job(services: Services) -> str | None:
    """The job of the step under way, else of the next one, or None if there is nothing to learn.

    Whoever waits for that job runs it, so when a process dies another takes over.
    """
    settings = services.settings
    services.refuse_if_frozen()
    with FileLock(settings.home / "locks" / "learner"):
        if under_way := services.jobs.unfinished(EVOLVE, settings.request_expiry_s):
            return under_way
        if settings.model_for("abstractor") != "relay":
            services.refuse_over_daily_cap(min(CALLS_PER_STEP, max(1, settings.daily_learning_calls)))
        step = next_step(services)
        return services.jobs.add(EVOLVE, step.model_dump(mode="json")) if step else None


def learn_in_background(engine: "Engine", stop: threading.Event) -> None:
    """On the relay this gets as far as parking a request, which results then mention."""
    pause = IDLE_S
    while not stop.wait(pause):
        pause = IDLE_S
        if engine.is_busy:
            continue
        try:
            job_id = step_job(engine.services)
            if job_id and (result := engine.finish(job_id, give_up=stop.is_set))["status"] == "error":
                raise UserError(result["code"], result["summary"])
        except Exception as error:
            if not stop.is_set():
                log.warning("Learning is paused for %.0f minutes: %s", AFTER_FAILURE_S / 60, error)
            pause = AFTER_FAILURE_S
