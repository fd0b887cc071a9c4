"""The tools as one program sees them. Each distinct call of a base tool is worked out once, for all draws."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from pydantic_core import to_jsonable_python

from tvp_engine.programs.sandbox.budget import Budget, Limits
from tvp_engine.programs.sandbox.monty import DEEPEST_CALL, Outcome, Sandbox
from tvp_engine.programs.variations import Variation
from tvp_engine.settings import Settings
from tvp_engine.values.definition import Definition
from tvp_engine.values.objects import Objects
from tvp_engine.values.tool_call import ToolCall
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.declare import Tool, validate
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import Reading
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

UNDRAWN = frozenset({"vqa", "depth", "get_2D_object_size"})
"""An answer that rests on one of these has errors that no draw shows."""
MOST_PICTURES = 3
NOT_RECORDED = "was not recorded, so it cannot be verified"


class Toolbox:
    """With `recorded` results, `vqa` is answered from them, and so is every base tool if there is no `look`."""

    def __init__(
        self,
        sandbox: Sandbox,
        settings: Settings,
        size: tuple[int, int],
        look: Look | None,
        library: Mapping[str, Definition],
        recorded: Sequence[ToolCall] | None = None,
    ) -> None:
        self._variation: Variation | None = None
        self.trace: list[ToolCall] = []
        self._sandbox, self._settings, self._size = sandbox, settings, size
        self._look, self._library, self._recorded = look, library, recorded
        self._results: dict[str, Any] = {}
        self._entries: dict[str, ToolCall] = {}
        self._untraced: dict[str, ToolCall] = {}
        self._budget = Budget(Limits.light(settings))
        self._is_heavy = False
        self._held = ExitStack()
        self._inside: list[str] = []

    @property
    def readings(self) -> list[Reading]:
        return [result for key, result in self._results.items() if isinstance(result, Reading) and key in self._entries]

    @property
    def cpu_seconds(self) -> float:
        """Of the last run, with its learned tools."""
        return self._budget.own_cpu_seconds

    def run(self, program: str, objects: Objects, variation: Variation | None = None) -> Outcome:
        """A program that outgrows the light limits waits its turn and starts again, with its tools' results kept."""
        self._variation = variation
        outcome = self._attempt(program, objects)
        if self._budget.ran_out and not self._is_heavy:
            self._held.enter_context(self._sandbox.turns.take())
            self._is_heavy = True
            outcome = self._attempt(program, objects)
        if self._look and not variation and self._look.restart():
            self._results, self._entries = {}, {}
            return self.run(program, objects)
        return outcome

    def close(self) -> None:
        self._held.close()

    def _attempt(self, program: str, objects: Objects) -> Outcome:
        self._budget = Budget((Limits.full if self._is_heavy else Limits.light)(self._settings))
        if not self._variation:
            self.trace, self._untraced = [], dict(self._entries)
        try:
            return self._sandboxed(program, objects)
        except UserError as error:
            if not self._budget.ran_out:
                raise
            return Outcome(error=error)

    def _sandboxed(self, program: str, objects: Objects) -> Outcome:
        tools = frozenset({*BASE_TOOLS, *self._library})
        return self._sandbox.run(program, objects, self._size, tools, self._call, self._budget)

    def _call(self, name: str, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self._budget.calls += 1
        if self._budget.calls > (most := self._settings.program_tool_calls):
            raise UserError(
                "program_error",
                f"The program made over {most} tool calls; make fewer, or raise TVP_PROGRAM_TOOL_CALLS.",
            )
        if name in self._library:
            tool = self._library[name]
            arguments = tool.declaration.bind(positional, keywords)
            return self._traced(name, arguments, lambda entry: self._learned(tool, arguments, entry))
        base = BASE_TOOLS[name]
        arguments = base.bind(positional, keywords)
        if (key := repr((name, arguments))) not in self._results:
            with self._budget.in_base_tool():
                self._results[key] = self._traced(name, arguments, lambda _: self._base(base, arguments))
            if not self._variation:
                self._entries[key] = self.trace[-1]
        elif not self._variation and key in self._untraced:
            self.trace.append(self._untraced.pop(key))
        result = self._results[key]
        return (self._variation or Reading.result)(result) if isinstance(result, Reading) else result

    def _traced(self, name: str, arguments: dict[str, Any], work: Callable[[ToolCall], Any]) -> Any:
        entry = ToolCall(tool=name)
        if not self._variation:
            progress.report(f"Running {name}")
            self.trace.append(entry)
            entry.arguments = json.loads(json.dumps(arguments, default=repr, skipkeys=True), parse_constant=str)
        try:
            result = work(entry)
        except UserError as error:
            entry.error, entry.code, entry.candidates = error.message, error.code, error.details.get("candidates")
            raise
        entry.result = result.result() if isinstance(result, Reading) else result
        return result

    def _base(self, tool: Tool, arguments: dict[str, Any]) -> Any:
        if self._variation and tool.name in (*UNDRAWN, "view"):
            raise UserError("bad_input", f"{tool.name} has no draws.")
        if self._look and not (tool.name == "vqa" and self._recorded is not None):
            result = tool.call(self._look, arguments, self._look.frame)
            del self._look.pictures[MOST_PICTURES:]
            return result
        wanted = validate(tool.parameters, arguments, tool.name)
        for call in self._recorded or ():
            if call.tool == tool.name and validate(tool.parameters, call.arguments, tool.name) == wanted:
                if call.error:
                    raise UserError(call.code or "program_error", call.error)
                return call.result
        raise UserError("bad_input", f"This call of {tool.name} {NOT_RECORDED}.")

    def _learned(self, tool: Definition, arguments: dict[str, Any], entry: ToolCall) -> Any:
        """In a sandbox of its own, so that it shares no names with its caller."""
        if tool.name in self._inside:
            raise UserError("program_error", f"{tool.name} calls itself.")
        if len(self._inside) >= DEEPEST_CALL:
            raise UserError("program_error", f"Learned tools are nested over {DEEPEST_CALL} deep; call a simpler one.")
        if self._look and not self._variation:
            values = tool.declaration.call(None, arguments, self._look.frame).values()
            flat = (each for value in values for each in (value if isinstance(value, list) else [value]))
            self._look.introduce(each for each in flat if isinstance(each, Thing))
        plain = to_jsonable_python(tool.declaration.call(None, arguments), exclude_none=True)
        start = len(self.trace)
        self._inside.append(tool.name)
        try:
            outcome = self._sandboxed(f"{tool.code}\nfinal_result = {tool.name}(image, **objects)", plain)
        finally:
            self._inside.pop()
        error = outcome.error
        if error is None:
            self._budget.seconds_left()
            try:
                return json.loads(json.dumps(outcome.value, allow_nan=False))
            except (TypeError, ValueError):
                error = UserError("program_error", "It gave no usable value.")
        if error.code != "program_error":
            raise error
        entry.own_fault = self._is_own_fault(outcome, plain.values(), self.trace[start:])
        if isinstance(outcome.uncaught, ValueError):  # How a tool refuses its arguments.
            raise UserError("bad_input", f"In {tool.name}, {str(outcome.uncaught)[:300].rstrip('.')}.")
        raise UserError("program_error", f"In {tool.name}: {error.message}")

    def _is_own_fault(self, outcome: Outcome, arguments: Iterable[Any], calls: list[ToolCall]) -> bool:
        """Absent objects, bad input and limits are not a tool's fault."""
        found_nothing = any(call.error or call.result == [] for call in calls)
        odd_input = any(value == [] or (type(value) in (int, float) and value <= 0) for value in arguments)
        refused_input = isinstance(outcome.uncaught, ValueError | ZeroDivisionError)
        over_limit = self._budget.ran_out or self._budget.calls > self._settings.program_tool_calls
        return not (found_nothing or odd_input or refused_input or over_limit)
