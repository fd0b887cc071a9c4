"""Joining a Ray cluster, or saying quickly why not. Ray itself keeps trying for minutes."""

import logging
import socket
import threading
import time
from typing import Any
from urllib.parse import urlsplit

from tvp_gpu_tools.background import in_thread
from tvp_gpu_tools.contract.errors import UserError

PORT_S = 5
JOIN_S = 30
RETRY_AFTER_S = 10

_joining = threading.Lock()
"""Ray has one connection for the whole process."""


class Connection:
    def __init__(self, address: str) -> None:
        self._address = address
        self._ray: Any = None
        self._failure: tuple[float, str] | None = None

    def open(self) -> Any:
        """The `ray` module, connected. Callers that queued behind a failed try share its error."""
        with _joining:
            if self._failure and time.monotonic() < self._failure[0]:
                raise UserError("worker_error", self._failure[1])
            try:
                self._ray = self._ray or self._join()
            except UserError:
                raise
            except Exception as error:
                cause = str(error).partition("\n")[0][:200].rstrip(".") or "no answer in time"
                message = (
                    f"The Ray cluster at {self._address} cannot be reached ({cause}); "
                    "check the address that `ray start` printed, or leave out --ray."
                )
                self._failure = time.monotonic() + RETRY_AFTER_S, message
                raise UserError("worker_error", message) from error
            return self._ray

    def _join(self) -> Any:
        try:
            import ray
        except ImportError:
            raise UserError(
                "worker_error", "Ray is not installed; install tvp-mcp with its [ray] extra, or leave out --ray."
            ) from None
        if self._address != "auto":
            socket.create_connection(_host_and_port(self._address), PORT_S).close()
        if not ray.is_initialized():
            # Ray would print the actors' output on ours, which may be an MCP stream.
            in_thread(lambda: ray.init(self._address, log_to_driver=False, logging_level=logging.ERROR)).result(JOIN_S)
        return ray


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(address if "://" in address else f"ray://{address}")
        if parts.scheme == "ray" and parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UserError("bad_input", f"'{address[:80]}' is not a Ray address; write HOST:PORT, ray://HOST:PORT or auto.")
