"""Running a program on a photo: its value and trace, then its range and caveats from runs on varied measurements."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace

from tvp_engine.programs.run import Run
from tvp_engine.programs.sandbox.monty import Outcome, Sandbox
from tvp_engine.programs.toolbox import UNDRAWN, Toolbox
from tvp_engine.programs.variations import (
    STRETCH,
    STRETCHES,
    Variation,
    drawn,
    other_judgements,
    stretched,
    upsets,
    without_judgements,
)
from tvp_engine.settings import Settings
from tvp_engine.values.answers import Expected
from tvp_engine.values.definition import Definition
from tvp_engine.values.example import Example
from tvp_engine.values.figures import fields_in
from tvp_engine.values.objects import Objects, things_in
from tvp_engine.values.tool_call import ToolCall
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import Reading
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

MOST_FAILURES = 0.1
"""Draws that fail are the unusual ones, so leaving out many would make the rest look too sure."""
HEAD_START = 5
"""Draws' worth of time that the first few may overspend, as processor time is counted in coarse ticks."""

Rerun = Callable[[Variation | None], Outcome]


class Runner:
    def __init__(self, sandbox: Sandbox, settings: Settings, library: Callable[[], Mapping[str, Definition]]) -> None:
        self._sandbox = sandbox
        self._settings = settings
        self._library = library

    def replay(
        self, example: Example, look: Look | None, library: Mapping[str, Definition]
    ) -> tuple[Outcome, list[ToolCall]]:
        """Run an example's program once, with no model, and with its recorded results if there is no photo."""
        things = things_in(example.objects, None)
        if look:
            look.introduce(things)
        with closing(Toolbox(self._sandbox, self._settings, example.photo.size, look, library, example.trace)) as tools:
            return self._checked(tools.run(example.program, example.objects), example.expected), tools.trace

    def run(
        self, look: Look, program: str, objects: Objects, expected: Expected | None = None, *, once: bool = False
    ) -> Run:
        look.introduce(things_in(objects, look.frame))
        library = self._library()
        with closing(Toolbox(self._sandbox, self._settings, look.frame.size, look, library)) as tools:

            def rerun(variation: Variation | None) -> Outcome:
                return self._checked(tools.run(program, objects, variation), expected)

            first = rerun(None)
            called = [library[call.tool].code for call in tools.trace if call.tool in library]
            run = Run(
                program, "\n".join([program, *called]), look, first.value, first.error, first.printed, tools.trace
            )
            if run.error or once:
                return run
            with look.rehearsal():
                return self._with_draws(_with_grounds(run, tools.readings, rerun), rerun, tools)

    def _with_draws(self, run: Run, rerun: Rerun, tools: Toolbox) -> Run:
        """All of the draws or none, so that the range is the same however busy the machine is."""
        if not run.measured or any(caveat.kind == "undrawn" for caveat in run.caveats) or not run.readings:
            return run
        progress.report("Working out the interval")
        count, draws, spent_s = self._settings.interval_draws, [], 0.0
        for draw in range(1, count + 1):
            outcome = rerun(drawn(draw))
            spent_s += tools.cpu_seconds
            if not outcome.error:
                draws.append(outcome.value)
            if spent_s > self._settings.interval_seconds * min(1, (draw + HEAD_START) / count):
                return replace(run, caveats=(*run.caveats, Caveat("too_slow")))
            if draw - len(draws) > MOST_FAILURES * count:
                return replace(run, caveats=(*run.caveats, Caveat("unsteady")))
        has_words = any(isinstance(part, str | bool) for _, part in fields_in(run.value))
        factors = [factor for each in (STRETCHES if has_words else [STRETCH]) for factor in (1 / each, each)]
        resized = {factor: rerun(stretched(factor)).value for factor in factors}
        return replace(run, draws=tuple(draws), resized=resized)

    def _checked(self, outcome: Outcome, expected: Expected | None) -> Outcome:
        if outcome.error:
            return outcome
        try:
            value = expected.cast(outcome.value) if expected else outcome.value
            text = json.dumps(value, allow_nan=False)
            if value is None or len(text) > self._settings.program_output_chars:
                raise ValueError("it is None" if value is None else "it is too long")
        except (TypeError, ValueError, RecursionError) as error:
            fault = str(error)[:300]
            if expected:
                message = f"final_result is wrong: {fault}."
            else:
                message = f"final_result is not a usable answer ({fault}); assign it a number, text, list or dict."
            return Outcome(error=UserError("program_error", message), printed=outcome.printed)
        return Outcome(json.loads(text), printed=outcome.printed)


def _with_grounds(run: Run, readings: list[Reading], rerun: Rerun) -> Run:
    """Find what the value rests on, by seeing whether it survives changes to each thing that it might."""

    def changes(variations: Iterable[Variation]) -> bool:
        outcomes = map(rerun, variations)
        return any(outcome.error or outcome.value != run.value for outcome in outcomes)

    def bears_on_it(caveat: Caveat) -> bool:
        return changes(upsets(lambda reading, name: caveat in reading.caveats.get(name, ())))

    def is_verdict_used(fit: Reading) -> bool:
        return changes(upsets(lambda reading, name: reading is fit and name in ("verdict", "probability")))

    def rests_on_a_judgement() -> bool:
        is_direct = all(call.tool in BASE_TOOLS for call in run.trace)
        return changes([without_judgements]) and (is_direct or changes(other_judgements()))

    calls = [call for call in run.trace if not call.error]
    undrawn = sorted({call.tool for call in calls} & UNDRAWN)
    detected = dict.fromkeys(str(call.arguments["object_prompt"]) for call in calls if call.tool == "loc")
    if readings and not changes(upsets(lambda *_: True)):
        readings = []
    measured = bool(readings or detected or set(undrawn) - {"vqa"})
    possible = dict.fromkeys(caveat for each in readings for caveats in each.caveats.values() for caveat in caveats)
    caveats = [
        *filter(bears_on_it, possible),
        *(Caveat("detected", label) for label in detected),
        *(Caveat("undrawn", tool) for tool in undrawn if measured),
    ]
    return replace(
        run,
        measured=measured,
        readings=tuple(readings),
        caveats=tuple(caveats),
        fits=tuple(each for each in readings if "verdict" in each.certain and is_verdict_used(each)),
        has_probability=bool(readings) and not detected and not rests_on_a_judgement(),
    )
