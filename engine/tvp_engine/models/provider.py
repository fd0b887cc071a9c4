"""What every provider of a model does, and the failures that they share."""

import os
from typing import Protocol

from tvp_engine.values.prompt import Completion, Prompt
from tvp_gpu_tools.contract.errors import UserError


class Provider(Protocol):
    def complete(self, prompt: Prompt) -> Completion | None:
        """The reply, or None if it will come later, through `reply`."""


def key_in(variable: str) -> str | None:
    """A key that no header can carry would be quoted by the HTTP library's error."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UserError("provider_error", f"{variable} holds a character that no key has; paste the key again.")
    return key or None


def no_key(provider: str, key_variable: str) -> UserError:
    return UserError(
        "provider_error", f"There is no key for {provider}; set {key_variable}, or set TVP_MODEL to relay."
    )


REFUSED = "The model declined to answer; reword the question, or use another photo."
CUT_SHORT = "The model's reply was cut short; raise TVP_MAX_REPLY_TOKENS."
TOO_LONG = "The prompt and its reply do not fit in the model's context; give it a larger one, or use another model."
