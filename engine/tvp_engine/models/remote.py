"""One deadline for a call to a provider, and the only retries: the SDKs' own would resend a call that timed out."""

import time
from dataclasses import dataclass

from tvp_engine.intake.deadline import within
from tvp_engine.models.provider import Provider
from tvp_engine.models.rejection import Rejection
from tvp_engine.values.prompt import Completion, Prompt
from tvp_gpu_tools.background import wait_aloud
from tvp_gpu_tools.contract.errors import UserError

PAUSES_S = (0.5, 1.5)
"""Before each retry, unless the server says how long to wait."""
LONGEST_PAUSE_S = 60


@dataclass(frozen=True)
class Remote:
    provider: Provider
    seconds: float

    def complete(self, prompt: Prompt) -> Completion | None:
        deadline, pauses_s = time.monotonic() + self.seconds, list(PAUSES_S)
        too_late = UserError(
            "provider_error", f"The model gave no reply in {self.seconds:g} s; try again, or raise TVP_MODEL_TIMEOUT_S."
        )
        while True:
            try:
                left_s = deadline - time.monotonic()
                return within(left_s, lambda: self.provider.complete(prompt), "Waiting for the model", too_late)
            except Rejection as rejection:
                if not (rejection.is_passing and pauses_s):
                    raise rejection.explained() from None
                usual_s = pauses_s.pop(0)
                pause_s = rejection.wait_s or usual_s
                # A retry with next to no time left would be paid for and never read.
                if pause_s > min(LONGEST_PAUSE_S, (deadline - time.monotonic()) / 2):
                    raise rejection.explained() from None
                _pause(pause_s)


def _pause(seconds: float) -> None:
    end = time.monotonic() + seconds
    wait_aloud(lambda: "Waiting to ask the model again" if time.monotonic() < end else None)
