"""Tools guessed from questions before any is answered, as VADAR does. Nothing verifies them."""

from contextlib import suppress

from tvp_engine.arms.ablations import NoEvolution
from tvp_engine.jobs.job import Job
from tvp_engine.learning.checks import RULES, check_tool
from tvp_engine.learning.evolve import Step
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Guesses
from tvp_engine.store.tools import Lineage
from tvp_engine.values.definition import Rejected, define
from tvp_engine.values.results import Done


class Induction(NoEvolution):
    def evolve(self, job: Job, step: Step) -> Done:
        tools = self.library.tools
        prompt = render("induce", (), questions=step.questions, existing=tools.listed(), rules=RULES)
        sources, added = job.ask("induce", "abstractor", prompt, Guesses).sources, []
        for source in sources:
            with suppress(Rejected), self.library.transaction():
                check_tool(tool := define(source), tools.names(), tools.usable(), [], self.library.reserved_names)
                tools.add(tool, Lineage(members=[], parents=[], verification={}))
                added.append(tool.name)
        return Done(answer=added, summary=f"Guessed {len(sources)} tools, and {len(added)} are sound.")
