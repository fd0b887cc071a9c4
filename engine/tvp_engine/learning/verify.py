"""Verifying a candidate tool on the examples that it is meant to serve."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tvp_engine.jobs.job import Job
from tvp_engine.learning.checks import check_rewrite
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Judgements, Rewrites
from tvp_engine.services import Services
from tvp_engine.store.examples import Example
from tvp_engine.values.answers import rounded, same
from tvp_engine.values.definition import Definition, Rejected, called_names
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.errors import UserError


@dataclass(frozen=True)
class Verified:
    rewritten: list[Example]
    record: dict[str, Any]


def verify(
    job: Job,
    step: str,
    tool: Definition,
    members: Sequence[Example],
    unseen: Example | None,
    replacing: set[str],
    fault: str | None,
) -> Verified:
    """Raises `Rejected` unless every rewrite runs, and enough are no worse, among them the one its author never saw."""
    services = job.services
    library = {**services.tools.usable(), tool.name: tool}
    members = [each for each in members if not replacing or called_names(ast.parse(each.program)) & replacing]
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
            after = replay(services, member.model_copy(update={"program": by_program[member.program]}), library)
            if not any(call["tool"] == tool.name for call in after.trace):
                raise Rejected(f"never calls {tool.name}")
        except Rejected as rejection:
            raise Rejected(f"the rewrite of `{member.program}` {rejection}", member.program) from None
        # Measuring may have improved since the example was stored, and that is not the rewrite's doing.
        before = member
        with suppress(Rejected):
            before = replay(services, member, library)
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
    record = {"ran": len(members), "changed": len(changed), "worse": len(worse), "unseen": unseen and unseen.id}
    return Verified([after for before, after in pairs if before not in worse], record)


def replay(services: Services, example: Example, library: Mapping[str, Definition]) -> Example:
    """The example with its program's present answer: on its photo if that is here, else on recorded results."""
    look, known = None, Known(**example.known)
    if photo := services.photos.load(example.photo):
        try:
            look = services.scenes.look(photo, known.model_copy(update={"confirmed": True}))
        except UserError:
            look = None  # Its depth file has gone.
    outcome, trace = services.runner.replay(example, look, library)
    if outcome.error:
        raise Rejected(f"fails: {outcome.error.message.rstrip('.')}")
    return example.model_copy(update={"answer": outcome.value, "trace": trace})
