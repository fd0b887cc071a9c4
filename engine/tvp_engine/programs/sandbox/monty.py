"""One run of a program in pydantic-monty, within limits."""

import re
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

from pydantic_monty import (
    CollectString,
    FunctionSnapshot,
    Monty,
    MontyComplete,
    MontyCrashedError,
    MontyError,
    MontyRuntimeError,
    NameLookupSnapshot,
    ResourceLimits,
)

from tvp_engine.programs.sandbox.budget import Budget, Turns
from tvp_engine.programs.sandbox.rewrite import TOOL_PREFIX, Rewritten, rewrite
from tvp_engine.settings import Settings
from tvp_engine.values.bulk import is_small
from tvp_engine.values.objects import Objects
from tvp_gpu_tools.contract.declare import did_you_mean
from tvp_gpu_tools.contract.errors import UserError

PRELUDE = (files(__package__) / "prelude.txt").read_text("utf-8")
HEAVY_AT_ONCE = 2
DEEPEST_CALL = 8
"""Learned tools inside one another, each of which holds a process."""
LARGEST_VALUE = 50_000
PROGRAM_FILE = "<python-input-1>"
CATCHABLE = ("not_found", "ambiguous", "bad_hint")
"""Failures that depend on the photo, which a program may catch as `ValueError`. Any other stops it."""
EXHAUSTED = (TimeoutError, MemoryError)
ADVICE = {
    "name 'final_result' is not defined": "assign the answer to final_result, outside any function",
    "No module named": "use plain Python, with math, statistics, itertools or collections",
    "cannot suspend": "call the tool in a for loop or a list comprehension, not in a callback",
    "yield": "build a list and return it",
    "'del'": "use .pop()",
    "TimeoutError": "do less work, or raise TVP_PROGRAM_SECONDS",
    "MemoryError": "hold and print less, or raise TVP_PROGRAM_MEMORY_MB or TVP_PROGRAM_OUTPUT_CHARS",
    "NotImplementedError": "write it with plain functions, lists and dicts",
    "has no attribute": "write it with plain functions, lists and dicts",
}

Host = Callable[[str, tuple[Any, ...], dict[str, Any]], Any]
"""Runs a tool, given its name and the arguments after `image`."""


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    error: UserError | None = None
    printed: str = ""
    uncaught: BaseException | None = None
    """What the program raised, if that is how it ended."""


class Sandbox:
    def __init__(self, settings: Settings) -> None:
        self.turns = Turns(HEAVY_AT_ONCE)
        self._settings = settings
        self._stack = ExitStack()
        self._pool: Monty | None = None
        self._lock = threading.Lock()

    def run(
        self,
        program: str,
        objects: Objects,
        size: tuple[int, int],
        tools: frozenset[str],
        host: Host,
        budget: Budget,
    ) -> Outcome:
        """A program's own failure is data in the outcome. Whatever else `host` raises passes through."""
        try:
            rewritten = rewrite(program, tools)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return Outcome(error=UserError("program_error", f"The program is not valid Python: {error}; correct it."))
        settings = self._settings
        limits = ResourceLimits(
            max_feed_duration_secs=budget.seconds_left(),
            max_memory=budget.limits.memory_mb * 2**20,
            max_suspensions=2 * settings.program_tool_calls + 100,
        )
        printed = CollectString(max_bytes=settings.program_output_chars)
        failures: list[UserError] = []
        try:
            with (
                self._started().checkout(
                    limits=limits, os_policy={"sleep": "zero", "random_start": {"seed": 0}}
                ) as session,
                budget.in_sandbox(session.worker_pid),
            ):
                session.feed_run(PRELUDE, inputs={"_size": size, "objects": objects})
                state = session.feed_start(f"{rewritten.code}\nfinal_result", print_callback=printed)
                outcome = self._drive(state, tools, host, failures)
        except MontyError as error:
            budget.ran_out |= isinstance(error, MontyCrashedError) or isinstance(error.exception(), EXHAUSTED)
            # A tool's failure crosses the sandbox as a ValueError, which carries nothing but its text.
            caused = [failure for failure in failures if failure.message in str(error)]
            cause = caused[-1] if caused else _explain(error, program, rewritten, tools)
            outcome = Outcome(error=cause, uncaught=error.exception())
        return replace(outcome, printed=printed.output)

    def close(self) -> None:
        self._stack.close()

    def _started(self) -> Monty:
        with self._lock:
            if self._pool is None:
                most = self._settings.max_jobs * (DEEPEST_CALL + 1)  # So that none waits for another's process.
                self._pool = self._stack.enter_context(Monty(max_processes=most))
            return self._pool

    def _drive(self, state: Any, tools: frozenset[str], host: Host, failures: list[UserError]) -> Outcome:
        """Answer the program's calls until it ends. Not resuming is the one stop that it cannot catch."""
        while not isinstance(state, MontyComplete):
            if isinstance(state, NameLookupSnapshot):
                state = state.resume()
            elif isinstance(state, FunctionSnapshot) and state.is_os_function and "import" in state.function_name:
                state = state.resume_not_handled()
            elif not isinstance(state, FunctionSnapshot) or state.is_os_function:
                return _stop("Programs have no files, environment or network; use only the tools.")
            elif (name := state.function_name.removeprefix(TOOL_PREFIX)) not in tools:
                return _stop(f"There is no function '{name[:60]}'{did_you_mean(name[:60], sorted(tools))}.")
            else:
                arguments, keywords = state.args, dict(state.kwargs)
                if not is_small((arguments, keywords), LARGEST_VALUE):
                    return _stop(f"The arguments of {name} are too long or too deeply nested; pass less.")
                if keywords.pop("image", None) is None:
                    if not arguments or getattr(arguments[0], "_type_name", "") != "Image":
                        return _stop(f"Every tool takes the photo first; write {name}(image, ...).")
                    arguments = arguments[1:]
                try:
                    state = state.resume({"return_value": host(name, arguments, keywords)})
                except UserError as error:
                    if error.code not in (*CATCHABLE, "bad_input", "program_error"):
                        raise
                    if error.code not in CATCHABLE:
                        return Outcome(error=error)
                    failures.append(error)
                    state = state.resume({"exception": ValueError(error.message)})
        if not is_small(output := state.output, max(LARGEST_VALUE, self._settings.program_output_chars)):
            return _stop("final_result is too long or too deeply nested; assign it a number, text, list or dict.")
        return Outcome(output)


def _stop(message: str) -> Outcome:
    return Outcome(error=UserError("program_error", message))


def _explain(error: MontyError, program: str, rewritten: Rewritten, tools: frozenset[str]) -> UserError:
    cause = str(error).partition("\n")[0][:300].rstrip(".")
    advice = next((advice for sign, advice in ADVICE.items() if sign in cause), "correct the program")
    if (unbound := re.search(r"name '(\w+)' is not defined", cause)) and unbound[1] in tools:
        advice = f"call it by name, as in lambda x: {unbound[1]}(image, x)"
    frames = error.traceback() if isinstance(error, MontyRuntimeError) else []
    lines = [rewritten.original_lines.get(frame.line) for frame in frames if frame.filename == PROGRAM_FILE]
    where = "The program"
    if lines and (number := lines[-1]):
        line = program.split("\n")[number - 1]
        where = f"Line {number} ({line.strip()[:120]})"
    return UserError("program_error", f"{where} failed with {cause}; {advice}.")
