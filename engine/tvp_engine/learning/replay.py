"""Running a stored example again, with no model."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from tvp_engine.programs.runner import Runner
from tvp_engine.store.photos import Photos
from tvp_engine.values.definition import Definition, Rejected
from tvp_engine.values.example import Example
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.scene.scene_cache import SceneCache


@dataclass
class Replayer:
    runner: Runner
    photos: Photos
    scenes: SceneCache

    def replay(self, example: Example, tools: Mapping[str, Definition]) -> Example:
        """The example with its program's present answer: on its photo if that is here, else on recorded results."""
        look, known = None, Known(**example.known)
        if photos := self.photos.load_all([example.photo, *example.other_photos]):
            with suppress(UserError):  # Its depth file has gone.
                look = self.scenes.look(photos[0], known.model_copy(update={"confirmed": True}), None, None, photos[1:])
        outcome, trace = self.runner.replay(example, look, tools)
        if outcome.error:
            raise Rejected(f"fails: {outcome.error.message.rstrip('.')}")
        return example.model_copy(update={"answer": outcome.value, "trace": trace})
