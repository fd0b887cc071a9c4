"""The paper's Phase II and maintenance: cluster, rate, abstract, verify, publish; then merge similar tools.

A job takes one step, on one cluster or one pair. Its verdict is remembered, so an unchanged library costs nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from pydantic import BaseModel, Field

from tvp_engine.jobs.job import Job
from tvp_engine.learning.checks import RULES, check_tool
from tvp_engine.learning.clusters import by_job, clusters, similar_pairs
from tvp_engine.learning.replay import Replayer
from tvp_engine.learning.verify import Verified, verify
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Proposal
from tvp_engine.settings import Settings
from tvp_engine.store.corrections import Corrections
from tvp_engine.store.library import LibraryStore
from tvp_engine.store.tools import Lineage
from tvp_engine.store.verdicts import StepOutcome, Verdict
from tvp_engine.values.definition import Definition, Rejected, calls_in, define
from tvp_engine.values.example import Example
from tvp_engine.values.prompt import Prompt
from tvp_engine.values.results import Done
from tvp_gpu_tools.contract.errors import UserError

NEWEST_EXAMPLES = 500
MOST_MEMBERS = 30
MOST_SHOWN = 8
MOST_LISTED = 4


class Step(BaseModel, frozen=True):
    members: list[Example]
    """Kept examples, and then any that were corrected, which have `truth` and only test the tool."""
    merging: list[str] = []
    """Two tools, or none for a new abstraction."""
    cluster: list[int] = []
    questions: list[str] = []
    """For the inductive arm, in place of members."""

    @property
    def examples(self) -> list[Example]:
        return [each for each in self.members if not each.truth]


@dataclass(frozen=True)
class FailedTool:
    """A tool that was rejected, as its author is shown it on the next attempt."""

    source: str
    fault: str


class Concluded(Done, frozen=True):
    outcome: StepOutcome
    reason: str
    earlier_faults: list[str]


class Stale(Done, frozen=True):
    answer: None = Field(None, exclude=True)
    summary: str = "The library changed meanwhile, so nothing was published."
    outcome: Literal["stale"] = "stale"


@dataclass(frozen=True)
class Evolution:
    library: LibraryStore
    replayer: Replayer
    corrections: Corrections
    settings: Settings

    def next_step(self) -> Step | None:
        return self.next_cluster() or self.next_pair()

    def evolve(self, job: Job, step: Step) -> Done:
        if earlier := self.library.verdicts.of_job(job.id):
            return _result(earlier)
        faults: list[FailedTool] = []
        exposed: list[Example] = []
        for number in range(1, self.settings.attempts + 1):
            attempt, unseen = f"attempt {number}", self.held_out(step.examples, exposed)
            try:
                proposal = self.propose(job, attempt, step, unseen, faults)
                if proposal.potential < self.settings.min_potential:
                    reason = f"rated {proposal.potential:g} of 10: {proposal.reason}"
                    return self.conclude(job, step, "declined", reason, faults)
                tool = self.candidate(step, proposal)
                replay = partial(self.replayer.replay, tools=self.library.tools.usable() | {tool.name: tool})
                replacing, last_fault = set(step.merging) - {tool.name}, faults[-1].fault if faults else None
                verified = verify(job, attempt, replay, tool, step.members, unseen, replacing, last_fault)
                return self.publish(job, step, tool, verified, faults)
            except Rejected as rejection:
                faults.append(FailedTool(proposal.source or str(proposal.existing), str(rejection)))
                exposed += filter(None, [unseen, *(each for each in step.members if each.program == rejection.program)])
            except UserError as error:
                if error.code != "bad_reply":
                    raise
                return self.conclude(job, step, "rejected", error.message, faults)
        return self.conclude(job, step, "rejected", faults[-1].fault, faults[:-1])

    def next_cluster(self) -> Step | None:
        settings, verdicts = self.settings, self.library.verdicts
        # A search is named by its thresholds, so that changing one searches again.
        search, additions = f"abstract {settings.min_cluster} {settings.cluster_similarity}", verdicts.additions()
        if verdicts.is_due(search, settings.abstraction_interval):
            for cluster in self.big_clusters(self.loose_examples()):
                ids = [each.id for each in cluster if each.id]
                if verdicts.is_new_or_doubled(ids):
                    return Step(members=[*cluster[:MOST_MEMBERS], *self.corrected_like(cluster)], cluster=ids)
            verdicts.mark_done(search, additions)
        return None

    def loose_examples(self) -> list[Example]:
        """Those that call no learned tool, but for the starter's: it has learned from them what was worth learning."""
        loose = self.library.examples.without_learned_tools(NEWEST_EXAMPLES)
        earlier = self.library.examples.reviewed_beforehand()
        return [each for each in loose if each.id not in earlier or self.replayer.photos.has(each.photo.digest)]

    def has_cluster_of_one_name(self) -> bool:
        """What can be told with no embedder."""
        by_name = defaultdict(list)
        for each in self.loose_examples():
            if each.job and each.id:
                by_name[each.job].append(each.id)
        is_new = self.library.verdicts.is_new_or_doubled
        return any(len(ids) >= self.least_of_one_job and is_new(ids) for ids in by_name.values())

    def next_pair(self) -> Step | None:
        settings, verdicts, examples = self.settings, self.library.verdicts, self.library.examples
        search, additions = f"merge {settings.merge_similarity}", verdicts.additions()
        if verdicts.is_due(search, settings.merge_interval):
            for pair in similar_pairs(self.library.tools.listed(), examples.embed, settings.merge_similarity):
                if verdicts.is_new_pair(pair) and (members := examples.calling(*pair, runnable=True)):
                    corrected = [each for each in self.corrections.examples() if calls_in(each.program) & set(pair)]
                    return Step(members=[*members, *corrected[:MOST_SHOWN]], merging=list(pair))
            verdicts.mark_done(search, additions)
        return None

    def corrected_like(self, cluster: list[Example]) -> list[Example]:
        jobs, programs = {each.job for each in cluster if each.job}, {each.program for each in cluster}
        return [each for each in self.corrections.examples() if each.job in jobs or each.program in programs][
            :MOST_SHOWN
        ]

    @property
    def least_of_one_job(self) -> int:
        """Examples that their writers call one job need one member fewer than those that only look alike."""
        return max(2, self.settings.min_cluster - 1)

    def big_clusters(self, examples: list[Example]) -> Iterator[list[Example]]:
        least, named = self.settings.min_cluster, by_job(examples, self.library.examples.embed)
        yield from (each for each in named if len(each) >= self.least_of_one_job)
        if len(unnamed := [each for each in examples if not each.job]) >= least:
            yield from (each for each in self.clusters(unnamed) if len(each) >= least)

    def clusters(self, examples: list[Example]) -> Iterable[list[Example]]:
        return clusters(examples, self.library.examples.embed, self.settings.cluster_similarity)

    def held_out(self, members: list[Example], exposed: list[Example]) -> Example | None:
        """The hardest test: the member whose program is least like the others', of those that no fault gave away."""
        if len(members) < 2:
            return None
        programs = [each.program for each in members]
        return min(reversed(members), key=lambda each: (exposed.count(each), programs.count(each.program)))

    def propose(self, job: Job, attempt: str, step: Step, unseen: Example | None, faults: list[FailedTool]) -> Proposal:
        """Rate the step and, if it rates well, write its function, in one call."""
        tools, least = self.library.tools, self.settings.min_potential
        shown = [each for each in step.examples if each is not unseen][:MOST_SHOWN]
        merging = [tools.get(name)["source"] for name in step.merging]
        existing = tools.find(shown[0].job or shown[0].question, min(MOST_LISTED, self.settings.writer_tools))
        prompt = self.prompt(examples=shown, merging=merging, existing=existing, faults=faults, least=least)
        return job.ask(attempt, "abstractor", prompt, Proposal, least=least)

    def prompt(self, **values: object) -> Prompt:
        return render("abstract", (), rules=RULES, **values)

    def candidate(self, step: Step, proposal: Proposal) -> Definition:
        """A new tool that passes the checks, or a listed one that already does the job."""
        tools = self.library.tools
        if proposal.source is None:
            if not (found := [tool for tool in tools.listed() if tool.name == proposal.existing]):
                raise Rejected(f"there is no listed tool {proposal.existing}")
            return found[0]
        tool = define(proposal.source)
        check_tool(tool, tools.names(), tools.usable(), step.members, self.library.reserved_names)
        return tool

    def publish(self, job: Job, step: Step, tool: Definition, verified: Verified, faults: list[FailedTool]) -> Done:
        """One transaction adds the tool, rewrites its examples and unlists what it replaces."""
        tools, examples, ids = self.library.tools, self.library.examples, [each.id for each in step.examples]
        with self.library.transaction():
            names = tools.names()
            needed = {*step.merging, *tool.calls.intersection(names)}
            if [examples.get(each) for each in ids] != step.examples or not needed.issubset(tools.usable()):
                return Stale()
            is_new = tool.name not in names
            if is_new:
                tools.add(tool, Lineage(members=ids, parents=step.merging, verification=verified.record))
            for example in verified.rewritten:
                examples.rewrite(example, tool.name)
            for name in set(step.merging) - {tool.name}:
                tools.merge(name, into=tool.name)
            outcome: StepOutcome = "merged" if step.merging else "learned" if is_new else "reused"
            return self.conclude(job, step, outcome, f"{len(verified.rewritten)} examples now call {tool.name}", faults)

    def conclude(self, job: Job, step: Step, outcome: StepOutcome, reason: str, faults: list[FailedTool]) -> Concluded:
        verdict = Verdict(outcome=outcome, reason=reason, earlier_faults=[each.fault for each in faults])
        self.library.verdicts.record(job.id, step.cluster, step.merging, verdict)
        return _result(verdict)


def _result(verdict: Verdict) -> Concluded:
    said = f"{verdict['outcome'].capitalize()}: {verdict['reason'].rstrip('.')}"
    return Concluded(answer=verdict["outcome"], summary=f"{said}; call evolve_library again for any more.", **verdict)
