"""Running a program on a photo: its value, its trace, and its interval from re-runs on draws."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from tvp_engine.answers import Expected
from tvp_engine.learned.definition import Definition
from tvp_engine.objects import things_in
from tvp_engine.sandbox.monty import Outcome, Sandbox
from tvp_engine.settings import Settings
from tvp_engine.store.examples import Example
from tvp_engine.toolbox import Entry, Toolbox
from tvp_gpu_tools import progress
from tvp_gpu_tools.base_tools import BASE_TOOLS
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.look import Look
from tvp_gpu_tools.reading import interval

LEAST_DRAWS = 20


@dataclass(frozen=True)
class Run:
    program: str
    code: str
    """The program with the learned tools that it called."""
    look: Look
    value: Any
    error: UserError | None
    printed: str
    trace: list[dict[str, Any]]
    draws: list[Any] = field(default_factory=list)
    """The value on each draw. Empty if the answer has no interval."""

    @property
    def measured(self) -> bool:
        return any(call["tool"] in BASE_TOOLS.keys() - {"vqa", "view"} and "result" in call for call in self.trace)

    @property
    def fit(self) -> dict[str, Any] | None:
        """The `will_fit` result that the value is, or is the verdict of."""
        results = [call["result"] for call in self.trace if call["tool"] == "will_fit" and "result" in call]
        return results[-1] if results and self.value in (results[-1]["verdict"], results[-1]) else None

    @property
    def intervals(self) -> dict[str, list[float]] | list[list[float]]:
        """For the numbers in a dict or a list."""
        kind, value = type(self.value), self.value
        if kind not in (dict, list) or self.fit or not self.draws:
            return {}
        if not all(type(each) is kind and len(each) == len(value) for each in self.draws):
            return {}
        keyed: list[Any] = [each if kind is dict else dict(enumerate(each)) for each in (value, *self.draws)]
        columns = {key: [each.get(key) for each in keyed] for key in keyed[0]}
        found = {
            key: interval(rows) for key, rows in columns.items() if {*map(type, rows)} == {float} and len({*rows}) > 1
        }
        return found if kind is dict else list(found.values()) * (len(found) == len(value))

    def spread(self, value: Any) -> dict[str, Any]:
        """`interval` for a number, and `probability` for a count or a choice, where the draws give them."""
        if not self.draws or self.fit or isinstance(value, dict | list):
            return {}
        spread: dict[str, Any] = {}
        if all(type(each) in (int, float) for each in (value, *self.draws)) and len(set(self.draws)) > 1:
            # An answer that was moved towards the eye may be off either way: as it stands, or as it was measured.
            moved = [each + value - self.value for each in self.draws] if isinstance(value, float) else []
            if moved and min(value, self.value, *self.draws) > 0 and value < self.value:
                moved = [each * value / self.value for each in self.draws]  # Shifting could take a size below zero.
            spread["interval"] = interval([value, *self.draws, *moved])
        # Text that holds measurements differs on nearly every draw, and is none the less likely for it.
        if not isinstance(value, float) and len(set(map(str, self.draws))) <= len(self.draws) / 2:
            # Counting one draw each way keeps some dozens of draws from claiming certainty.
            spread["probability"] = (self.draws.count(value) + 1) / (len(self.draws) + 2)
        return spread


class Runner:
    def __init__(self, sandbox: Sandbox, settings: Settings, library: Callable[[], Mapping[str, Definition]]) -> None:
        self._sandbox = sandbox
        self._settings = settings
        self._library = library

    def replay(
        self, example: Example, look: Look | None, library: Mapping[str, Definition]
    ) -> tuple[Outcome, list[Entry]]:
        """Run an example's program once, with no model, and with its recorded results if there is no photo."""
        things = things_in(example.objects, None)
        if look:
            look.introduce(things)
        with closing(Toolbox(self._sandbox, self._settings, example.photo.size, look, library, example.trace)) as tools:
            return self._checked(tools.run(example.program, example.objects), example.expected), tools.trace

    def run(self, look: Look, program: str, objects: dict[str, Any], expected: Expected | None = None) -> Run:
        look.introduce(things_in(objects, look.frame))
        library = self._library()
        with closing(Toolbox(self._sandbox, self._settings, look.frame.size, look, library)) as tools:

            def once() -> Outcome:
                return self._checked(tools.run(program, objects), expected)

            first = once()
            draws = [] if first.error or not tools.has_draws else self._draws(look, tools, once)
        code = "\n".join([program, *(library[name].code for call in tools.trace if (name := call["tool"]) in library)])
        return Run(program, code, look, first.value, first.error, first.printed, tools.trace, draws)

    def _draws(self, look: Look, tools: Toolbox, once: Callable[[], Outcome]) -> list[Any]:
        progress.report("Working out the interval")
        deadline, failures = time.monotonic() + self._settings.interval_seconds, 0
        draws = []
        with look.rehearsal():
            while tools.draw < self._settings.interval_draws and time.monotonic() < deadline:
                tools.draw += 1
                outcome = once()
                failures += bool(outcome.error)
                draws += [] if outcome.error else [outcome.value]
        # Draws that fail are the unusual ones, so leaving out many would make the rest look too sure.
        return [] if len(draws) < LEAST_DRAWS or failures > 0.1 * len(draws) else draws

    def _checked(self, outcome: Outcome, expected: Expected | None) -> Outcome:
        if outcome.error:
            return outcome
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
