"""The caller's end of the worker, which is started by whoever first needs it, and again after it dies or idles out."""

import os
import secrets
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from tvp_gpu_tools.background import in_thread
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks import channel
from tvp_gpu_tools.networks.channel import Door, Request, Working
from tvp_gpu_tools.networks.downloads import download
from tvp_gpu_tools.networks.permission import May, NotAtHand, allowed, refuse_if_cached_only
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.once import once

ATTEMPTS = 3
POLL_S = 0.1
SILENT_POLLS = 1200
"""After which a worker is taken to be stuck. They are counted, because a clock would run on while a laptop sleeps."""


class WorkerProcess:
    def __init__(self, networks: Networks, *, shared: bool = True) -> None:
        """A worker that is not `shared` serves this caller alone, and goes with it."""
        self.calls: Counter[str] = Counter()
        self._networks = networks.with_whole_paths()
        self._shared = shared
        self._stopped = False

    @property
    def pid(self) -> int | None:
        door = Door.read(self._record)
        return door.pid if door else None

    def call(self, task: str, *arguments: Any, photo: str = "") -> Any:
        """Weights are downloaded on this side, where the proxy, the certificates and the offline switch are known."""
        refuse_if_cached_only()
        self.calls[task] += 1
        request, fetched = Request(task, arguments, allowed(), self._networks.idle_s), set()
        while isinstance(answer := self._answer(request), NotAtHand) and request.may == May.DOWNLOAD:
            if (model := str(answer)) in fetched:
                raise UserError("worker_error", f"'{model}' was downloaded, but cannot be found; check HF_HOME.")
            download(model, self._refuse_if_stopped)
            fetched.add(model)
        if isinstance(answer, UserError | NotAtHand):
            raise answer
        return answer

    def stop(self) -> None:
        """For good: this caller's calls in flight fail. A shared worker stays for the others."""
        self._stopped = True
        if not self._shared:
            self._kill(self.pid)

    @once
    def _record(self) -> Path:
        name = channel.identity(self._networks) if self._shared else secrets.token_hex(8)
        return channel.private_folder() / f"{name}.json"

    def _answer(self, request: Request) -> Any:
        for _attempt in range(ATTEMPTS):
            self._refuse_if_stopped()
            channel.private_folder()  # It may have been swept away since, and made again by another user.
            door = Door.read(self._record)
            if door is None and request.may < May.LOAD:
                return NotAtHand()
            if door := door or self._start():
                try:
                    return self._exchange(door, request)
                except (FileNotFoundError, ConnectionRefusedError):
                    self._kill(door.pid)  # It no longer listens, so it is of no use to anybody.
                except channel.BROKEN:
                    pass
        log = self._record.with_suffix(".log")
        raise UserError("worker_error", f"The vision worker keeps dying; free some memory, or see {log}.")

    def _exchange(self, door: Door, request: Request) -> Any:
        with door.knock() as connection:
            self._await(connection, door)
            door.enter(connection)
            connection.send(request)
            while True:
                self._await(connection, door)
                if not isinstance(answer := connection.recv(), Working):
                    return answer
                progress.report(answer.message)

    def _await(self, connection: "Connection[Any, Any]", door: Door) -> None:
        for _poll in range(SILENT_POLLS):
            self._refuse_if_stopped()
            if connection.poll(POLL_S):
                return
        self._kill(door.pid)
        raise TimeoutError

    def _start(self) -> Door | None:
        progress.report("Starting the vision worker")
        with FileLock(self._record.with_name("starting.lock")):
            if door := Door.read(self._record):
                return door
            networks = self._networks.model_dump_json(include=set(Networks.model_fields))
            # It has none of this process's streams or signals, as whoever waits for those would wait for it too.
            with self._record.with_suffix(".log").open("wb") as log:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "tvp_gpu_tools.worker", str(self._record), networks]
                    + ([] if self._shared else ["--own"]),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=os.environ | channel.places_of_weights(),
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            assert process.stdout
            process.stdout.readline()
            in_thread(lambda: _reap(process))
            return Door.read(self._record)

    def _kill(self, pid: int | None) -> None:
        if pid and pid == self.pid:
            with suppress(psutil.Error):
                (process := psutil.Process(pid)).kill()
                process.wait(1)

    def _refuse_if_stopped(self) -> None:
        if self._stopped:
            raise UserError("cancelled", "tvp-mcp is shutting down; ask again.")


def _reap(process: "subprocess.Popen[bytes]") -> None:
    with process:
        process.wait()
