"""Running a program on a photo: its value, its trace, and its interval from re-runs on draws."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

from tvp_engine.answers import Expected
from tvp_engine.objects import things_in
from tvp_engine.sandbox.monty import Outcome, Sandbox
from tvp_engine.settings import Settings
from tvp_gpu_tools import progress
from tvp_gpu_tools.base_tools import BASE_TOOLS
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.look import Look
from tvp_gpu_tools.reading import Reading, interval

UNDRAWN = frozenset({"vqa", "depth", "get_2D_object_size"})
"""An answer that rests on one of these has errors that no draw shows."""
LEAST_DRAWS = 20


@dataclass(frozen=True)
class Run:
    program: str
    look: Look
    value: Any
    error: UserError | None
    printed: str
    trace: list[dict[str, Any]]
    draws: list[Any] = field(default_factory=list)
    """The value on each draw. Empty if the answer has no interval."""

    @property
    def measured(self) -> bool:
        return any(call["tool"] not in ("vqa", "view") and "result" in call for call in self.trace)

    @property
    def fit(self) -> dict[str, Any] | None:
        """The `will_fit` result that the value is, or is the verdict of."""
        results = [call["result"] for call in self.trace if call["tool"] == "will_fit" and "result" in call]
        return results[-1] if results and self.value in (results[-1]["verdict"], results[-1]) else None

    def spread(self, value: Any) -> dict[str, Any]:
        """`interval` for a number, and `probability` for a count or a choice, where the draws give them."""
        if not self.draws or self.fit or isinstance(value, dict | list):
            return {}
        spread: dict[str, Any] = {}
        if all(type(each) in (int, float) for each in (value, *self.draws)) and len(set(self.draws)) > 1:
            # An answer that was moved towards the eye takes the measurement's range with it.
            moved = value - self.value if isinstance(value, float) else 0
            factor = value / self.value if moved and value * self.value > 0 else None
            spread["interval"] = interval([value, *(each * factor if factor else each + moved for each in self.draws)])
        if not isinstance(value, float):
            # Counting one draw each way keeps some dozens of draws from claiming certainty.
            spread["probability"] = (self.draws.count(value) + 1) / (len(self.draws) + 2)
        return spread


class Runner:
    def __init__(self, sandbox: Sandbox, settings: Settings) -> None:
        self._sandbox = sandbox
        self._settings = settings

    def run(self, look: Look, program: str, objects: dict[str, Any], expected: Expected | None = None) -> Run:
        look.introduce(things_in(objects, look.frame))
        tools = _Tools(look)

        def once() -> Outcome:
            outcome = self._sandbox.run(program, objects, look.frame.size, frozenset(BASE_TOOLS), tools.call)
            return outcome if outcome.error else self._checked(outcome, expected)

        first = once()
        draws = []
        if not first.error and tools.has_draws:
            progress.report("Working out the interval")
            deadline, failures = time.monotonic() + self._settings.interval_seconds, 0
            with look.rehearsal():
                while tools.draw < self._settings.interval_draws and time.monotonic() < deadline:
                    tools.draw += 1
                    outcome = once()
                    failures += bool(outcome.error)
                    draws += [] if outcome.error else [outcome.value]
            # Draws that fail are the unusual ones, so leaving out many would make the rest look too sure.
            if len(draws) < LEAST_DRAWS or failures > 0.1 * len(draws):
                draws = []
        return Run(program, look, first.value, first.error, first.printed, tools.trace, draws)

    def _checked(self, outcome: Outcome, expected: Expected | None) -> Outcome:
        try:
            value = expected.cast(outcome.value) if expected else outcome.value
            text = json.dumps(value, allow_nan=False)
            if value is None or len(text) > self._settings.program_output_chars:
                raise ValueError("it is None" if value is None else "it is too long")
        except (TypeError, ValueError, RecursionError) as error:
            message = (
                f"final_result is not a usable answer ({str(error)[:300]}); assign it a number, text, list or dict."
            )
            message = f"final_result is wrong: {str(error)[:300]}." if expected else message
            return Outcome(error=UserError("program_error", message), printed=outcome.printed)
        return Outcome(json.loads(text), printed=outcome.printed)


class _Tools:
    """The base tools as one program sees them. Each distinct call is worked out once, for all draws."""

    def __init__(self, look: Look) -> None:
        self.draw = 0
        self.trace: list[dict[str, Any]] = []
        self._look = look
        self._results: dict[str, Any] = {}

    @property
    def has_draws(self) -> bool:
        measured = any(isinstance(result, Reading) for result in self._results.values())
        return measured and not any(call["tool"] in UNDRAWN for call in self.trace)

    def call(self, name: str, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        tool = BASE_TOOLS[name]
        arguments = tool.bind(positional, keywords)
        if (key := repr((name, arguments))) not in self._results:
            if self.draw and name in (*UNDRAWN, "view"):
                raise UserError("bad_input", f"{name} has no draws.")
            entry = {
                "tool": name,
                "arguments": json.loads(json.dumps(arguments, default=repr, skipkeys=True), parse_constant=str),
            }
            if not self.draw:
                progress.report(f"Running {name}")
                self.trace.append(entry)
            try:
                result = self._results[key] = tool.call(self._look, arguments, self._look.frame)
            except UserError as error:
                entry |= {"error": error.message, **error.details}
                raise
            entry["result"] = result.result() if isinstance(result, Reading) else result
        result = self._results[key]
        return result.result(self.draw) if isinstance(result, Reading) else result
