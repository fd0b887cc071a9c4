"""Why recall gives no answer."""

from typing import Literal

from tvp_gpu_tools.scene.detection import Detection

Reason = Literal[
    "not_understood",
    "unclear_word",
    "not_confirmed",
    "disputed",
    "not_found",
    "unsure",
    "ambiguous",
    "same_object",
    "doubtful",
]


class Declined(Exception):
    def __init__(self, reason: Reason, message: str, candidates: tuple[Detection, ...] = ()) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.candidates = candidates
        """The boxes that might have been meant."""
