"""Ending a process with the one that started it."""

import os

from tvp_gpu_tools.background import in_thread


def exit_with_parent() -> None:
    """The parent holds the other end of standard input, which closes however it dies."""
    # On Windows a library that touches standard input as it loads would hang behind this read, so the pipe moves.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(pipe, 1)
        os._exit(1)

    in_thread(watch)
