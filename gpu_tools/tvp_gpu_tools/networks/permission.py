"""How far a call may go for a network's result. Work that may prove needless goes less far."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum

from tvp_gpu_tools.contract.errors import UserError


class May(IntEnum):
    """Each allows those before it."""

    READ_THE_CACHE = 0
    RUN = 1
    """A network that is in memory already."""
    LOAD = 2
    DOWNLOAD = 3


class NotAtHand(Exception):
    """A network would have to be loaded or downloaded, which the caller did not allow. It holds the model's name."""


_allowed = ContextVar("allowed", default=May.DOWNLOAD)


@contextmanager
def at_most(limit: May) -> Iterator[None]:
    token = _allowed.set(min(limit, _allowed.get()))
    try:
        yield
    finally:
        _allowed.reset(token)


def allowed() -> May:
    return _allowed.get()


def refuse_if_cached_only() -> None:
    if allowed() == May.READ_THE_CACHE:
        raise UserError("bad_input", "This needs a network, which draws may not run.")
