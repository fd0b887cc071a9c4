"""Taking calls from any number of processes: one connection for each call, and one photo at a time."""

import gc
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tvp_gpu_tools.background import in_thread
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.files import write_whole
from tvp_gpu_tools.networks.channel import BROKEN, Door, Request, Working
from tvp_gpu_tools.networks.permission import May, NotAtHand
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.once import once
from tvp_gpu_tools.worker import heap
from tvp_gpu_tools.worker.hub import on_disk

if TYPE_CHECKING:
    from tvp_gpu_tools.worker.tasks import Tasks

BEAT_S, PAUSE_S = 0.2, 2.0
BACKLOG = 128
QUICK_TASKS = ("embed", "describe", "fetch_weights")
"""They have a thread of their own, so that they never wait for a photo."""


class Call:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.message = "Waiting for the vision worker"
        self.is_abandoned = False

    def hear(self, message: str) -> None:
        if self.is_abandoned:
            raise UserError("cancelled", "The caller has gone.")
        self.message = message


class Service:
    def __init__(self, record: Path, networks: Networks) -> None:
        self._record, self._networks = record, networks
        self._door = Door.for_this_process(record.parent)
        self._listener = Listener(self._door.address, backlog=BACKLOG)
        self._quick, self._slow = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._calls: set[Call] = set()
        self._idle_s, self._used_at = networks.idle_s, time.monotonic()
        self._has_embedded = False
        write_whole(record, self._door.model_dump_json().encode(), 0o600)

    def serve_until_idle(self) -> None:
        """A caller that comes just as it leaves starts another."""
        accepting, tidied_at = in_thread(self._accept), 0.0
        while not accepting.done():
            time.sleep(BEAT_S)
            if not self._calls and time.monotonic() > self._used_at + self._idle_s:
                break
            if not self._calls and tidied_at < self._used_at < time.monotonic() - PAUSE_S:
                heap.give_back()
                tidied_at = time.monotonic()
        if Door.read(self._record) == self._door:
            with suppress(OSError):  # Windows keeps a file that is open.
                self._record.unlink()
                self._record.with_suffix(".log").unlink()
        self._door.clear_away()

    def _accept(self) -> None:
        while True:
            threading.Thread(target=partial(self._attend, self._listener.accept()), daemon=True).start()

    def _attend(self, connection: "Connection[Any, Any]") -> None:
        with connection, suppress(*BROKEN):
            self._door.admit(connection)
            self._calls.add(call := Call(connection.recv()))
            try:
                connection.send(self._answer(call, connection))
            finally:
                call.is_abandoned = True
                self._idle_s, self._used_at = call.request.idle_s, time.monotonic()
                self._calls.remove(call)

    def _answer(self, call: Call, connection: "Connection[Any, Any]") -> Any:
        task = call.request.task
        if call.request.may < May.LOAD and not (task == "embed" and self._has_embedded):
            return NotAtHand()  # At once, though torch or the embedder may be loading for another.
        answer = (self._quick if task in QUICK_TASKS else self._slow).submit(self._run, call)
        while not wait([answer], BEAT_S).done:
            connection.send(Working(call.message))
        self._has_embedded |= task == "embed" and not isinstance(answer.result(), Exception)
        return answer.result()

    def _run(self, call: Call) -> Any:
        request = call.request
        try:
            with progress.listening(call.hear):
                progress.report("Getting a network ready")
                # Before torch is imported, so that a worker with nothing to run stays small.
                for model in self._networks.needed_for(request.task, request.arguments):
                    if not on_disk(model):
                        return NotAtHand(model)
                return None if request.task == "fetch_weights" else self._tasks.run(request.task, request.arguments)
        except UserError as error:
            return error.with_traceback(None)
        except Exception as error:
            traceback.print_exc()
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
            return UserError(
                "worker_error", f"A network failed ({cause}); check the model settings, or set TVP_DEVICE=cpu."
            )

    @once
    def _tasks(self) -> "Tasks":
        gc.disable()  # Importing torch makes millions of objects, and no garbage.
        from tvp_gpu_tools.worker.tasks import Tasks

        gc.freeze()
        gc.enable()
        return Tasks(self._networks)
