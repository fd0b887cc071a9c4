"""A provider's refusal of a request, and its true cause. Servers share no error codes, so their words decide."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from tvp_engine.models.provider import key_in
from tvp_gpu_tools.contract.errors import UserError

if TYPE_CHECKING:
    from httpx2 import Response

NO_QUOTA = re.compile(
    r"insufficient.(quota|credit|balance|funds)|exceeded your current quota|credit balance|billing_|usage limit"
    r"|(spend|spending|budget).*(limit|exceeded)",
    re.IGNORECASE,
)
NO_ROOM = re.compile(
    r"context.(length|window|size|limit)|max_model_len|model length|prompt is too long|max_(completion_)?tokens",
    re.IGNORECASE,
)
PASSING = re.compile(r"overloaded|rate.limit", re.IGNORECASE)
MAKE_ROOM = "give the model a larger context, lower TVP_MAX_REPLY_TOKENS, or use another model"
TIMED_OUT = (408, 504, 524)
"""A gateway gave up waiting, and the model may be working on the request, and charging for it, still."""


class Fault(BaseModel, frozen=True):
    message: str = ""
    type: str | None = None
    code: int | str | None = None


class _Body(Fault, frozen=True):
    """vLLM has put the fault at the top, and the others put it in `error`."""

    error: Fault | str | None = None


@dataclass(frozen=True)
class Service:
    name: str
    key_variable: str
    url_variable: str

    def unreachable(self) -> UserError:
        fix = f"check the network, any proxy and {self.url_variable}"
        return UserError("provider_error", f"The connection to {self.name} failed; {fix}.")

    def not_a_reply(self) -> UserError:
        fix = f"check {self.url_variable} and the network"
        return UserError("provider_error", f"The server's answer is not a model's reply; {fix}.")


class Rejection(Exception):
    def __init__(self, service: Service, response: "Response", fault: Fault | None = None) -> None:
        self._service = service
        self._fault = fault or fault_in(response) or Fault(message=response.text)
        self._words = f"{self._fault.type} {self._fault.code} {self._fault.message}"
        # A gateway that has already sent 200 puts the real status in the body.
        code = str(self._fault.code)
        self._status = int(code) if response.is_success and code.isdecimal() else response.status_code
        self.wait_s = _retry_after_s(response)

    @property
    def is_out_of_quota(self) -> bool:
        return self._status == 402 or bool(NO_QUOTA.search(self._words))

    @property
    def is_passing(self) -> bool:
        if self.is_out_of_quota or self._status in TIMED_OUT:
            return False
        return self._status == 429 or self._status >= 500 or bool(PASSING.search(self._words))

    @property
    def is_out_of_room(self) -> bool:
        return not (self.is_out_of_quota or self.is_passing) and bool(NO_ROOM.search(self._words))

    def explained(self) -> UserError:
        name, key_variable = self._service.name, self._service.key_variable
        if self.is_out_of_quota:
            message = f"The account's quota or credit with {name} is spent; add to it, or set TVP_MODEL to relay."
        elif self._status in (401, 403):  # Its words may quote part of the key.
            message = f"{name} refused the credentials (HTTP {self._status}); check {key_variable}."
        elif self.is_out_of_room:
            message = f"{name} has no room for this request ({self._quoted()}); {MAKE_ROOM}."
        else:
            what = "an error" if self._status < 300 else f"HTTP {self._status}"
            may_pass = self.is_passing or self._status in TIMED_OUT
            fix = "try again in a minute" if may_pass else "check TVP_MODEL and your account"
            message = f"{name} answered {what} ({self._quoted()}); {fix}."
        return UserError("provider_error", message)

    def _quoted(self) -> str:
        message = self._fault.message or self._fault.type or "no reason given"
        for variable in (self._service.key_variable, "ANTHROPIC_AUTH_TOKEN"):
            if key := key_in(variable):
                message = message.replace(key, variable)
        return " ".join(message.split())[:200].rstrip(".")


def fault_in(response: "Response") -> Fault | None:
    try:
        body = _Body.model_validate_json(response.content)
    except ValidationError:
        return None
    if isinstance(body.error, str):
        return Fault(message=body.error) if body.error else None
    return body.error or (body if body.message else None)


def _retry_after_s(response: "Response") -> float | None:
    for header, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if (value := response.headers.get(header, "")).isdecimal():
            return int(value) / per_second
    return None
