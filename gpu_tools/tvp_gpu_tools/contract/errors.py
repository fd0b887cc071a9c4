"""Failures that the user can fix."""

from typing import Any, Literal

Code = Literal[
    "ambiguous",
    "bad_hint",
    "bad_image",
    "bad_input",
    "bad_reply",
    "cancelled",
    "expired",
    "frozen",
    "internal",
    "library_error",
    "limit",
    "needs_model",
    "not_found",
    "program_error",
    "provider_error",
    "withdrawn",
    "worker_error",
]
LONGEST_MESSAGE = 2000


class UserError(Exception):
    """One sentence that names the cause and the fix, under a stable code."""

    def __init__(self, code: Code, message: str, details: dict[str, Any] | None = None) -> None:
        if len(message) > LONGEST_MESSAGE:  # It quotes something huge, and the fix is at its end.
            message = f"{message[:300]}...{message[-300:]}"
        super().__init__(code, message, details)
        self.code = code
        self.message = message
        self.details = details or {}

    def __str__(self) -> str:
        return self.message

    def as_result(self) -> dict[str, Any]:
        return {"status": "error", "code": self.code, "summary": self.message, **self.details}
