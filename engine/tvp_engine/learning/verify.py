"""Verifying a candidate tool on the examples that it is meant to serve."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tvp_engine.jobs.job import Job
from tvp_engine.learning.checks import check_rewrite
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Judgements, Rewrites
from tvp_engine.store.tools import Verification
from tvp_engine.values.answers import rounded, same
from tvp_engine.values.definition import Definition, Rejected, calls_in
from tvp_engine.values.example import Example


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
    """Raises `Rejected` unless every rewrite runs, and enough are no worse, among them the one its author never saw."""
    members = [each for each in members if not replacing or calls_in(each.program) & replacing]
    if not members:
        return Verified([], {"ran": 0})
    programs = list({each.program: each for each in members}.values())
    prompt = render("rewrite", (), tool=tool, examples=programs, fault=fault)
    rewrites = job.ask(f"{step}: rewrite", "abstractor", prompt, Rewrites, count=len(programs)).programs
    by_program = dict(zip((each.program for each in programs), rewrites, strict=True))

    pairs = []
    for member in members:
        try:
            check_rewrite(by_program[member.program], tool.name)
            after = replay(member.model_copy(update={"program": by_program[member.program]}))
            if not after.has_called(tool.name):
                raise Rejected(f"never calls {tool.name}")
        except Rejected as rejection:
            raise Rejected(f"the rewrite of `{member.program}` {rejection}", member.program) from None
        # Measuring may have improved since the example was stored, and that is not the rewrite's doing.
        before = member
        with suppress(Rejected):
            before = replay(member)
        pairs.append((before, after))

    changed = [(before, after) for before, after in pairs if not same(before.answer, after.answer)]
    worse = []
    if changed:
        prompt = render("judge", (), tool=tool, changed=changed, rounded=rounded)
        verdicts = job.ask(f"{step}: judge", "reviewer", prompt, Judgements, count=len(changed)).verdicts
        worse = [before for (before, _), verdict in zip(changed, verdicts, strict=True) if verdict == "worse"]
    if 1 - len(worse) / len(members) < job.settings.min_correct:
        quoted = worse[0].program
        raise Rejected(f"it makes {len(worse)} of {len(members)} answers worse, such as that of `{quoted}`", quoted)
    if unseen and unseen.id in [each.id for each in worse]:
        raise Rejected("it makes the answer worse on an example that its author was not shown")
    record = Verification(
        ran=len(members), changed=len(changed), worse=len(worse), unseen=unseen.id if unseen else None
    )
    return Verified([after for before, after in pairs if before not in worse], record)
