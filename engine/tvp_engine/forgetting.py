"""Removing all that is stored about a photo."""

import json
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from tvp_engine.intake.folders import Folders
from tvp_engine.services import EVOLVE, Services
from tvp_engine.store.jobs import JobRow
from tvp_engine.wording import question_shape
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.photo import open_photo

WAIT_S = 60
INTERRUPTED = UserError("cancelled", "A photo that this used was forgotten; ask again.")


def forget(services: Services, digest: str) -> int:
    """Gives the number of examples. They go last, so that a run which is cut short can be repeated."""
    services.refuse_if_frozen()
    _stop(services, services.jobs.holding(digest))
    jobs, examples = services.jobs.holding(digest), services.examples.where("photo = ?", digest)
    questions = {each.question for each in examples} | {
        question.strip() for job in jobs if isinstance(question := job.arguments.get("question"), str)
    }
    for question in questions:
        for job in services.jobs.holding(f'{{"question": {json.dumps(question)}, "program"'):
            if job.pinned.get("examples"):  # Another photo's job, whose model was shown this example.
                services.jobs.drop_examples(job.id, INTERRUPTED.as_result())
        services.store.change("DELETE FROM embeddings WHERE text = ?", question_shape(question))
    # A model's reason for a verdict may quote the examples.
    services.library.change(
        "UPDATE verdicts SET verdict = json_set(verdict, '$.reason', 'forgotten', '$.earlier_faults', json('[]')) "
        "WHERE job_id IN (SELECT value FROM json_each(?)) OR EXISTS "
        "(SELECT 1 FROM json_each(cluster) WHERE value IN (SELECT id FROM examples WHERE photo = ?))",
        json.dumps([job.id for job in jobs if job.tool == EVOLVE]),
        digest,
    )
    _remove_copies(services, digest, jobs)
    for job in jobs:
        services.jobs.remove(job.id)
    services.jobs.remove_pictures(digest)
    services.photos.forget(digest)
    for owner in (digest, "text"):  # What is cached for labels is not kept by photo.
        services.perception.forget(owner)
    services.clear_memory()
    removed = services.examples.forget(digest)
    for store in (services.library, services.store):
        store.empty_log()
    return removed


def _stop(services: Services, jobs: list[JobRow]) -> None:
    """A job that is running, in any process, would store more."""
    for job in jobs:
        if job.status == "running":
            services.jobs.settle(job.id, INTERRUPTED.as_result())
            try:
                with services.jobs.lock(job.id).acquire(WAIT_S):
                    pass
            except Timeout:
                raise UserError("limit", "The photo is still being worked on; try again in a minute.") from None


def _remove_copies(services: Services, digest: str, jobs: list[JobRow]) -> None:
    """Files that were dropped in the inbox, came as URLs or were unpacked from a data set. No other is touched."""
    folders = Folders(services.settings)
    for job in jobs:
        depth_file = Path(job.pinned.get("known", {}).get("depth_file") or "")
        if depth_file.parent == folders.received.resolve():
            depth_file.unlink(missing_ok=True)
    unpacked = [path for path in (services.settings.home / "photos").glob("*") if not path.suffix]
    for path in (*folders.inbox.glob("*"), *folders.received.glob("*"), *unpacked):
        with suppress(UserError):
            if open_photo(path).digest == digest:
                path.unlink(missing_ok=True)
