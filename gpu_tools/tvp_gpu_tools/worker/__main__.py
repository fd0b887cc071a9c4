"""Answers pickled requests on the standard streams, and exits when it has been idle for long or its parent is gone."""

import gc
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from typing import Any

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.settings import Networks


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Libraries print and read at will, so the pipes move off the standard descriptors.
    inbound, outbound = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: queue.Queue[tuple[str, tuple[Any, ...]]] = queue.Queue()
    sending = threading.Lock()

    def receive() -> None:
        try:
            while True:
                requests.put(pickle.load(inbound))
        finally:
            os._exit(0)

    def send(kind: str, value: object) -> None:
        with sending:
            pickle.dump((kind, value), outbound)
            outbound.flush()

    threading.Thread(target=receive, daemon=True).start()
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Huge pages, where torch has them, halve its page faults' cost.
    gc.disable()  # Importing torch makes millions of objects, and no garbage.
    from tvp_gpu_tools.worker.tasks import Tasks

    gc.freeze()
    gc.enable()

    networks = Networks.model_validate_json(sys.argv[1])
    tasks = Tasks(networks)
    with progress.listening(lambda message: send("progress", message)):
        while True:
            try:
                task, arguments = requests.get(timeout=networks.idle_s)
            except queue.Empty:
                os._exit(0)
            try:
                answer = tasks.run(task, arguments)
            except UserError as error:
                answer = error
            except Exception as error:
                traceback.print_exc()
                cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
                answer = UserError(
                    "worker_error", f"A network failed ({cause}); check the model settings, or set TVP_DEVICE=cpu."
                )
            send("answer", answer)


main()
