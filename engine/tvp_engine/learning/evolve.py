"""The paper's Phase II and maintenance: cluster, rate, abstract, verify, publish; then merge similar tools.

A job takes one step, on one cluster or one pair. Its verdict is remembered, so an unchanged library costs nothing.
"""

from itertools import chain
from typing import Any

from pydantic import BaseModel

from tvp_engine.jobs.job import Job
from tvp_engine.learning.checks import check_tool
from tvp_engine.learning.clusters import clusters, similar_pairs
from tvp_engine.learning.induce import induce
from tvp_engine.learning.verify import Verified, verify
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Proposal
from tvp_engine.services import Services
from tvp_engine.store.examples import Example
from tvp_engine.values.arms import ARMS
from tvp_engine.values.definition import Definition, Rejected, define
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.errors import UserError

NEWEST_EXAMPLES = 500
MOST_MEMBERS = 30
MOST_SHOWN = 8


class Step(BaseModel, frozen=True):
    members: list[Example]
    merging: list[str] = []
    """Two tools, or none for a new abstraction."""
    cluster: list[int] = []
    questions: list[str] = []
    """For the inductive arm, in place of members."""


def next_step(services: Services) -> Step | None:
    settings, embed, additions = services.settings, services.examples.embed, services.verdicts.additions()
    if not (arm := ARMS[settings.arm]).evolves:
        return None
    # A search is named by its thresholds, so that changing one searches again.
    abstracting = f"abstract {settings.min_cluster} {settings.cluster_similarity}"
    merging = f"merge {settings.merge_similarity}"
    if services.verdicts.is_due(abstracting, settings.abstraction_interval):
        loose = services.examples.without_learned_tools(NEWEST_EXAMPLES)
        # A cluster that was declined as a mixture may hold a tighter one that is a tool.
        levels = [settings.cluster_similarity, (1 + settings.cluster_similarity) / 2][: 1 if arm.is_paper else 2]
        found = (clusters(loose, embed, level, as_published=arm.is_paper) for level in levels)
        for cluster in chain.from_iterable(found) if len(loose) >= settings.min_cluster else []:
            ids = [each.id for each in cluster if each.id]
            if len(cluster) >= settings.min_cluster and services.verdicts.is_new_or_doubled(ids):
                return Step(members=cluster[:MOST_MEMBERS], cluster=ids)
        services.verdicts.mark_done(abstracting, additions)

    if services.verdicts.is_due(merging, settings.merge_interval):
        tools = services.tools.listed()
        for pair in similar_pairs(tools, embed, settings.merge_similarity) if len(tools) > 1 else []:
            if services.verdicts.is_new_pair(pair) and (members := services.examples.calling(*pair, runnable=True)):
                return Step(members=members, merging=list(pair))
        services.verdicts.mark_done(merging, additions)
    return None


def evolve(job: Job, step: Step) -> Result:
    services = job.services
    if step.questions:
        return induce(job, step.questions)
    if earlier := services.verdicts.of_job(job.id):
        return _result(earlier)
    faults: list[dict[str, str]] = []
    exposed: list[Example] = []
    for attempt in range(1, job.settings.attempts + 1):
        unseen = None if ARMS[job.settings.arm].is_paper else held_out(step.members, exposed)
        shown = [each for each in step.members if each is not unseen][:MOST_SHOWN]
        try:
            proposal = propose(job, f"attempt {attempt}", step, shown, faults)
            if proposal.potential < job.settings.min_potential:
                return conclude(job, step, "declined", f"rated {proposal.potential:g} of 10: {proposal.reason}", faults)
            tool = candidate(services, step, proposal)
            verified = verify(
                job,
                f"attempt {attempt}",
                tool,
                step.members,
                unseen,
                set(step.merging) - {tool.name},
                faults[-1]["fault"] if faults else None,
            )
            return publish(job, step, tool, verified, faults)
        except Rejected as rejection:
            faults.append({"source": proposal.source or str(proposal.existing), "fault": str(rejection)})
            exposed += filter(None, [unseen, *(each for each in step.members if each.program == rejection.program)])
        except UserError as error:
            if error.code != "bad_reply":
                raise
            return conclude(job, step, "rejected", error.message, faults)
    return conclude(job, step, "rejected", faults[-1]["fault"], faults[:-1])


def held_out(members: list[Example], exposed: list[Example]) -> Example | None:
    """The hardest test: the member whose program is least like the others', of those that no fault has given away."""
    programs = [each.program for each in members]
    if len(members) < 2:
        return None
    return min(reversed(members), key=lambda each: (exposed.count(each), programs.count(each.program)))


def propose(job: Job, name: str, step: Step, shown: list[Example], faults: list[dict[str, str]]) -> Proposal:
    """Rate the step and, if it rates well, write its function, in one call."""
    tools, arm = job.services.tools, ARMS[job.settings.arm]
    prompt = render(
        "abstract",
        (),
        examples=shown,
        merging=[tools.get(name)["source"] for name in step.merging],
        existing=tools.find(" ".join(each.question for each in shown), job.settings.writer_tools),
        tools=arm.base_tools,
        paper=arm.is_paper,
        faults=faults,
        least=job.settings.min_potential,
    )
    return job.ask(name, "abstractor", prompt, Proposal, least=job.settings.min_potential)


def candidate(services: Services, step: Step, proposal: Proposal) -> Definition:
    """A new tool that passes the checks, or a listed one that already does the job."""
    if proposal.source is None:
        if not (found := [tool for tool in services.tools.listed() if tool.name == proposal.existing]):
            raise Rejected(f"there is no listed tool {proposal.existing}")
        return found[0]
    tool = define(proposal.source)
    check_tool(tool, services.tools.names(), services.tools.usable(), step.members)
    return tool


def publish(job: Job, step: Step, tool: Definition, verified: Verified, faults: list[dict[str, str]]) -> Result:
    """One transaction adds the tool, rewrites its examples and unlists what it replaces."""
    services = job.services
    with services.library.transaction():
        names = services.tools.names()
        needed = {*step.merging, *tool.calls.intersection(names)}
        members_now = [services.examples.get(each.id) for each in step.members]
        if members_now != step.members or not needed.issubset(services.tools.usable()):
            return {
                "status": "done",
                "outcome": "stale",
                "summary": "The library changed meanwhile, so nothing was published.",
            }
        is_new = tool.name not in names
        if is_new:
            lineage = {
                "members": [each.id for each in step.members],
                "parents": step.merging,
                "verification": verified.record,
            }
            services.tools.add(tool, lineage)
        for example in verified.rewritten:
            services.examples.rewrite(example, tool.name)
        for name in set(step.merging) - {tool.name}:
            services.tools.set_status(name, "merged", tool.name)
        outcome = "merged" if step.merging else "learned" if is_new else "reused"
        return conclude(job, step, outcome, f"{len(verified.rewritten)} examples now call {tool.name}", faults)


def conclude(job: Job, step: Step, outcome: str, reason: str, faults: list[dict[str, str]]) -> Result:
    verdict = {"outcome": outcome, "reason": reason, "earlier_faults": [each["fault"] for each in faults]}
    job.services.verdicts.record(job.id, step.cluster, step.merging, verdict)
    return _result(verdict)


def _result(verdict: dict[str, Any]) -> Result:
    summary = (
        f"{verdict['outcome'].capitalize()}: {verdict['reason'].rstrip('.')}; call evolve_library again for any more."
    )
    return {"status": "done", "answer": verdict["outcome"], "summary": summary, **verdict}
