"""Removing all that is stored about a photo."""

import json
from pathlib import Path

from filelock import Timeout

from tvp_engine.intake.folders import Folders
from tvp_engine.services import EVOLVE, Services
from tvp_engine.store.jobs import JobRow
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.photo import open_photo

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
    # No row says which photo an embedded question was about once its job is gone, and any can be made again.
    others = services.library.rows("SELECT question, shape FROM examples WHERE photo != ?", digest)
    services.embeddings.keep_only([text for row in others for text in row.values()])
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
    """Files that were uploaded, came as URLs or were unpacked from a data set. The user's own are not touched."""
    folders, ledger = Folders(services.settings), services.store.ledger
    in_use = services.depth_files()
    depth_files = {Path(job.pinned.get("known", {}).get("depth_file") or "").name for job in jobs}
    depth_files |= {path.name for photo, path in in_use if photo == digest}
    for name in depth_files - {path.name for photo, path in in_use if photo != digest}:
        ledger.remove(folders.received / name)
    unpacked = [path for path in ledger.files(services.settings.home / "photos") if not path.suffix]
    for path in (*ledger.files(folders.inbox), *ledger.files(folders.received), *unpacked):
        if _shows(path, digest):
            ledger.remove(path)


def copies_left(services: Services, digest: str) -> list[Path]:
    """Those that the user saved in the inbox, and so has to remove."""
    return [path for path in sorted(services.settings.inbox.glob("*")) if _shows(path, digest)]


def _shows(path: Path, digest: str) -> bool:
    try:
        return open_photo(path).digest == digest
    except UserError:
        return False
