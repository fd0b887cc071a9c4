"""Verifying a candidate tool on the examples that it is meant to serve."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tvp_engine.jobs.job import Job
from tvp_engine.learning.checks import check_result, check_rewrite, is_harder_to_read
from tvp_engine.programs.toolbox import NOT_RECORDED
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Judgements, Rewrites
from tvp_engine.store.tools import Verification
from tvp_engine.values.answers import Expected, rounded, same
from tvp_engine.values.definition import Definition, Rejected, calls_in
from tvp_engine.values.example import Example
from tvp_engine.values.figures import fields_in, unit_of_field
from tvp_engine.values.usage import usage_in
from tvp_gpu_tools.contract.units import UNIT_M

TAPE_ERROR = 0.01


@dataclass(frozen=True)
class Verified:
    rewritten: list[Example]
    record: Verification


def verify(
    job: Job,
    step: str,
    replay: Callable[[Example], Example],
    tool: Definition,
    members: Sequence[Example],
    unseen: Example | None,
    replacing: set[str],
    fault: str | None,
) -> Verified:
    """Raises `Rejected` unless every rewrite runs, and enough are no worse, among them the one held back."""
    members = [each for each in members if not replacing or calls_in(each.program) & replacing]
    if all(each.truth for each in members):
        return Verified([], {"ran": 0})
    programs = list({each.program: each for each in members}.values())
    prompt = render("rewrite", (), tool=tool, examples=programs, fault=fault, may_leave=not replacing)
    rewrites = job.ask(f"{step}: rewrite", "abstractor", prompt, Rewrites, count=len(programs)).programs
    by_program = dict(zip((each.program for each in programs), rewrites, strict=True))

    pairs, left = [], []
    for member in members:
        rewritten = by_program[member.program]
        if member.truth:
            _check_against_truth(replay, member, rewritten)
            continue
        if rewritten is None:
            left.append((member, f"it cannot serve `{member.program}`"))
            continue
        try:
            check_rewrite(rewritten, tool.name)
            after = replay(member.model_copy(update={"program": rewritten}))
            if not after.has_called(tool.name):
                raise Rejected(f"never calls {tool.name}")
        except Rejected as rejection:
            raise Rejected(f"the rewrite of `{member.program}` {rejection}", member.program) from None
        if is_harder_to_read(rewritten, member.program):
            left.append((member, f"the rewrite `{rewritten}` is harder to read than `{member.program}`"))
            continue
        # Measuring may have improved since the example was stored, and that is not the rewrite's doing.
        before = member
        with suppress(Rejected):
            before = replay(member)
        pairs.append((before, after))
    # An example that marked other points than the rest may keep its program, but a merge must serve them all.
    for member, why in left:
        if replacing or member is unseen or len(pairs) <= len(left):
            raise Rejected(why, member.program)
    for call in (call for _, after in pairs for call in after.trace if call.tool == tool.name):
        check_result(tool, call.result)

    changed = [(before, after) for before, after in pairs if not _still_gives(before.answer, after.answer)]
    worse = []
    if changed:
        prompt = render("judge", (), tool=tool, changed=changed, rounded=rounded)
        verdicts = job.ask(f"{step}: judge", "reviewer", prompt, Judgements, count=len(changed)).verdicts
        worse = [before for (before, _), verdict in zip(changed, verdicts, strict=True) if verdict == "worse"]
    if 1 - len(worse) / len(pairs) < job.settings.min_correct:
        quoted = worse[0].program
        raise Rejected(f"it makes {len(worse)} of {len(pairs)} answers worse, such as that of `{quoted}`", quoted)
    if unseen and unseen.id in [each.id for each in worse]:
        raise Rejected("it makes the answer worse on an example that its author was not shown")
    record = Verification(ran=len(pairs), changed=len(changed), worse=len(worse), unseen=unseen.id if unseen else None)
    rewritten_examples = [after for before, after in pairs if before not in worse]
    if rewritten_examples:
        _run_usage(replay, tool, min(rewritten_examples, key=lambda each: each.id or 0))
    return Verified(rewritten_examples, record)


def _check_against_truth(replay: Callable[[Example], Example], corrected: Example, rewritten: str | None) -> None:
    """No model is asked here: the person has measured it."""
    try:
        before = replay(corrected).answer
    except Rejected:  # A tool that it calls has been withdrawn.
        return
    if rewritten is None:
        return
    after = replay(corrected.model_copy(update={"program": rewritten})).answer
    for figure in corrected.truth:
        old, new = figure.part_of(before), figure.part_of(after)
        if old is None or _still_gives(before, after):
            continue
        if new is None or abs(new - figure.true) > abs(old - figure.true) + TAPE_ERROR * figure.true:
            said = f"the rewrite `{rewritten}` is further from what the person measured ({figure.true:g})"
            raise Rejected(said, corrected.program)


def _still_gives(before: object, after: object) -> bool:
    """A tool may give more figures than were asked for, under its own names."""
    if isinstance(before, dict) and isinstance(after, dict):
        old, new = ([_in_metres(*field) for field in fields_in(each)] for each in (before, after))
        return all(any(same(figure, each) for each in new) for figure in old)
    return same(before, after)


def _in_metres(name: str, value: object) -> object:
    return value * UNIT_M.get(unit_of_field(name) or "", 1) if isinstance(value, float) else value


def _run_usage(replay: Callable[[Example], Example], tool: Definition, example: Example) -> None:
    """The call that clients will be shown, exactly as they will be shown it."""
    if usage := usage_in(example.model_dump(mode="json"), tool.name):
        program = f"final_result = {{'result': {tool.name}(image, **{usage.arguments!r})}}"
        try:
            replay(example.model_copy(update={"program": program, "expected": Expected(answer_type="figures")}))
        except Rejected as rejection:
            if NOT_RECORDED not in str(rejection):
                raise Rejected(f"its usage example, with pixels for points, {rejection}") from None
