"""When the library evolves: one step at a time across all processes, under a daily cap."""

from filelock import FileLock

from tvp_engine.learning.evolve import Evolution
from tvp_engine.store.calls import Calls
from tvp_engine.store.jobs import EVOLVE, Jobs

CALLS_PER_STEP = 3


def step_job(evolution: Evolution, jobs: Jobs, calls: Calls) -> str | None:
    """The job of the step under way, else of the next one, or None if there is nothing to learn.

    Whoever waits for that job runs it, so when a process dies another takes over.
    """
    settings = evolution.settings
    evolution.library.refuse_if_frozen()
    with FileLock(settings.home / "locks" / "learner"):
        if under_way := jobs.unfinished(EVOLVE, settings.request_expiry_s):
            return under_way
        if settings.model_for("abstractor") != "relay":
            cap = settings.daily_learning_calls
            calls.refuse_over_learning_cap(min(CALLS_PER_STEP, max(1, cap)), cap)
        step = evolution.next_step()
        return jobs.add(EVOLVE, step.model_dump(mode="json")) if step else None
