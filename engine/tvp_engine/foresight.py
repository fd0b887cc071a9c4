"""Running the networks on a photo while the model is still writing about it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tvp_engine.subject import Subject
from tvp_gpu_tools.errors import UserError

_queue = ThreadPoolExecutor(1)


def prepare(subject: Subject) -> None:
    services, scene = subject.job.services, subject.look().scene

    def is_forgotten() -> bool:
        return not services.store.row("SELECT 1 FROM jobs WHERE id = ?", subject.job.id)

    def work() -> None:
        if not is_forgotten():
            with suppress(UserError):  # Whoever needs the result meets the same failure, and reports it.
                _ = scene.scale
            if is_forgotten():
                services.perception.forget(subject.photo.digest)

    if "scale" not in vars(scene):
        _queue.submit(work)
