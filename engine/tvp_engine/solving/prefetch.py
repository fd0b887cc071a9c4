"""Running the networks on a photo while the model is still writing about it.

The model's survey may turn out to need none, so nothing is downloaded for this, and nothing waits for it.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from tvp_engine.jobs.subject import Subject
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.permission import May, NotAtHand, at_most
from tvp_gpu_tools.scene.scene_cache import eyes_for
from tvp_gpu_tools.scene.typical import common_labels

_queue = ThreadPoolExecutor(1)


def prefetch(subject: Subject) -> None:
    job, perception, photo = subject.job, subject.perception, subject.photo.trimmed

    def work() -> None:
        if job.is_forgotten():
            return
        # Whoever needs the result meets the same failure, and reports it.
        with suppress(UserError, NotAtHand), at_most(May.LOAD):
            perception.embed("how tall is X")  # So that it is at hand for the next search.
        with suppress(UserError, NotAtHand), at_most(May.LOAD):
            eyes_for(subject.known, perception).depth_m(photo)
            perception.scored_boxes(photo, common_labels())
            perception.mask(photo, np.array([0.0, 0.0, *photo.size]))
        if job.is_forgotten():
            perception.forget(photo.owner)

    if not needs_no_network(subject.known):
        _queue.submit(work)


def needs_no_network(known: Known) -> bool:
    """Whether what the caller gave places points by itself."""
    return bool(known.survey and known.survey.stands_alone)
