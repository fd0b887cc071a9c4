"""Where a user's worker is found, and what passes between it and its callers.

It listens on a Unix socket, or on Windows a named pipe. Its address and a secret are in a folder that only the user can
open, and each side proves that it knows the secret before it reads anything else.
"""

import hashlib
import os
import secrets
import stat
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, answer_challenge, deliver_challenge
from pathlib import Path
from typing import Any, Self

import psutil
from platformdirs import user_runtime_path
from pydantic import BaseModel

from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.permission import May
from tvp_gpu_tools.networks.settings import Networks

PLACES_OF_WEIGHTS = ("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME")
LIMITS_ON_HARDWARE = ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "ATEN_CPU_CAPABILITY", "ONEDNN_MAX_CPU_ISA")
LIBRARIES = ("torch", "transformers", "numpy")
BROKEN = (EOFError, OSError, AuthenticationError)


@dataclass(frozen=True)
class Request:
    task: str
    arguments: tuple[Any, ...]
    may: May
    idle_s: float


@dataclass(frozen=True)
class Working:
    """Sent every so often until the answer is, which also shows that the worker is alive."""

    message: str


class Door(BaseModel, frozen=True):
    """How to reach one worker."""

    address: str
    secret: str
    pid: int

    @classmethod
    def for_this_process(cls, folder: Path) -> Self:
        name = f"{secrets.token_hex(8)}.socket"
        address = rf"\\.\pipe\tvp-mcp-{name}" if sys.platform == "win32" else str(folder / name)
        return cls(address=address, secret=secrets.token_hex(), pid=os.getpid())

    @classmethod
    def read(cls, record: Path) -> Self | None:
        """None unless its worker lives: a dead one's number and pipe may since have gone to somebody else."""
        try:
            door = cls.model_validate_json(record.read_bytes())
        except (OSError, ValueError):
            return None
        with suppress(psutil.Error):
            if str(record) in psutil.Process(door.pid).cmdline():
                return door
        door.clear_away()
        return None

    def knock(self) -> "Connection[Any, Any]":
        return Client(self.address)

    def enter(self, connection: "Connection[Any, Any]") -> None:
        answer_challenge(connection, self.secret.encode())
        deliver_challenge(connection, self.secret.encode())

    def admit(self, connection: "Connection[Any, Any]") -> None:
        deliver_challenge(connection, self.secret.encode())
        answer_challenge(connection, self.secret.encode())

    def clear_away(self) -> None:
        if sys.platform != "win32":
            Path(self.address).unlink(missing_ok=True)


def private_folder() -> Path:
    """Not named by a variable, since a desktop client gives its servers none of a shell's."""
    if sys.platform == "win32":
        return user_runtime_path("tvp-mcp", appauthor=False, ensure_exists=True)
    return checked(Path(f"/tmp/tvp-mcp-{os.getuid()}"), os.getuid())


def checked(folder: Path, user: int) -> Path:
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise UserError("worker_error", f"{folder} cannot be made ({error.strerror}); the worker needs it.") from None
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != user or status.st_mode & 0o077:
        raise UserError("worker_error", f"{folder} is not a folder that only you can open; remove it, and try again.")
    return folder


def places_of_weights() -> dict[str, str]:
    named = {name: value for name in PLACES_OF_WEIGHTS if (value := os.environ.get(name))}
    return {name: str(Path(value).expanduser().absolute()) for name, value in named.items()}


def identity(networks: Networks) -> str:
    """Callers share a worker only if its code, its libraries, its weights and its device would all be their own."""
    package = Path(__file__).parents[1]
    sources = sorted(path for part in ("contract", "networks", "worker") for path in (package / part).rglob("*.py"))
    facts = (
        [path.read_bytes() for path in sources],
        [sys.version, *map(version, LIBRARIES)],
        [networks.models, networks.device, networks.precision],
        [places_of_weights(), *map(os.environ.get, LIMITS_ON_HARDWARE)],
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
