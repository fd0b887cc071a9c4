"""Running the networks on a photo while the model is still writing about it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from tvp_engine.jobs.subject import Subject
from tvp_gpu_tools.background import wait_aloud
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.scene.scene import Scene

_queue = ThreadPoolExecutor(1)
_doing: dict[Scene, str] = {}


def prefetch(subject: Subject) -> None:
    job, scene = subject.job, subject.look().scene

    def work() -> None:
        if not job.is_forgotten():
            # Whoever needs the result meets the same failure, and reports it.
            with suppress(UserError), progress.listening(partial(_doing.__setitem__, scene)):
                try:
                    _ = scene.scale
                finally:
                    _doing.pop(scene, None)
            if job.is_forgotten():
                subject.perception.forget(subject.photo.digest)

    if "scale" not in vars(scene):
        _queue.submit(work)


def catch_up(subject: Subject) -> None:
    """Wait for that work aloud, as it may be the first download."""
    scene = subject.look().scene
    wait_aloud(lambda: _doing.get(scene))
