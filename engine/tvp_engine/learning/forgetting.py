"""Removing all that is stored about a photo."""

from collections.abc import Callable
from pathlib import Path

from filelock import Timeout

from tvp_engine.intake.folders import Folders
from tvp_engine.store.activity import ActivityStore
from tvp_engine.store.embeddings import Embeddings
from tvp_engine.store.jobs import JobRow, Jobs
from tvp_engine.store.library import LibraryStore
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.photo import open_photo

WAIT_S = 60
INTERRUPTED = UserError("cancelled", "A photo that this used was forgotten; ask again.")


def forget(
    library: LibraryStore,
    activity: ActivityStore,
    embeddings: Embeddings,
    folders: Folders,
    clear_caches: Callable[[str], None],
    digest: str,
) -> int:
    """Gives the number of examples. They go last, so that a run which is cut short can be repeated."""
    library.refuse_if_frozen()
    _stop(activity.jobs, digest)
    jobs = activity.jobs.about(digest)
    questions = {each.question for each in library.examples.of_photo(digest)} | {
        question.strip() for job in jobs if isinstance(question := job.arguments.get("question"), str)
    }
    for job_id in activity.jobs.shown(questions):
        activity.jobs.drop_examples(job_id, INTERRUPTED.as_result())
    # No row says which photo an embedded question was about once its job is gone, and any can be made again.
    embeddings.keep_only(library.examples.texts_apart_from(digest))
    library.verdicts.forget_reasons([job.id for job in jobs], digest)
    companions = _companions(library, activity, digest, jobs)
    _remove_copies(activity, folders, library.depth_files(activity.photos), digest, jobs, companions)
    for other in companions:
        activity.jobs.remove_pictures(other)
        activity.photos.remove_copy(other)
        clear_caches(other)
    for job in jobs:
        activity.jobs.remove(job.id)
    activity.jobs.remove_pictures(digest)
    activity.photos.forget(digest)
    activity.measurements.forget(digest)
    clear_caches(digest)
    removed = library.examples.forget(digest)
    library.empty_log()
    activity.empty_log()
    return removed


def _stop(jobs: Jobs, digest: str) -> None:
    """A job that is running, in any process, would store more."""
    for job in jobs.about(digest):
        if job.status == "running":
            jobs.settle(job.id, INTERRUPTED.as_result())
            try:
                with jobs.lock(job.id).acquire(WAIT_S):
                    pass
            except Timeout:
                raise UserError("limit", "The photo is still being worked on; try again in a minute.") from None


def _companions(library: LibraryStore, activity: ActivityStore, digest: str, jobs: list[JobRow]) -> set[str]:
    """The other photos that came with this one, and that nothing else rests on."""
    examples, pins = library.examples.of_photo(digest), activity.photos.pinned_beside()
    found = {other for photo, other in pins if photo == digest}
    found |= {each.digest for example in examples for each in example.other_photos}
    found |= {each.digest for job in jobs for each in job.pinned.other_photos or ()}
    return {
        other
        for other in found - {other for photo, other in pins if photo != digest} - {digest}
        if not (activity.measurements.of(other) or activity.photos.with_pinned(other, Known()) != Known())
        and all(each in examples for each in library.examples.of_photo(other))
        and {job.id for job in activity.jobs.about(other)} <= {job.id for job in jobs}
    }


def _remove_copies(
    activity: ActivityStore,
    folders: Folders,
    in_use: list[tuple[str, Path]],
    digest: str,
    jobs: list[JobRow],
    companions: set[str],
) -> None:
    """Files that were uploaded, came as URLs or were unpacked from a data set. The user's own are not touched."""
    ledger = activity.ledger
    depth_files = {Path((job.pinned.known or {}).get("depth_file") or "").name for job in jobs}
    depth_files |= {path.name for photo, path in in_use if photo == digest}
    for name in depth_files - {path.name for photo, path in in_use if photo != digest}:
        ledger.remove(folders.received / name)
    unpacked = [path for path in ledger.files(activity.home / "photos") if not path.suffix]
    for path in (*ledger.files(folders.inbox), *ledger.files(folders.received), *unpacked):
        if _digest_of(path) in {digest, *companions}:
            ledger.remove(path)


def copies_left(inbox: Path, digest: str) -> list[Path]:
    """Those that the user saved in the inbox, and so has to remove."""
    return [path for path in sorted(inbox.glob("*")) if _digest_of(path) == digest]


def _digest_of(path: Path) -> str | None:
    try:
        return open_photo(path).digest
    except UserError:
        return None
