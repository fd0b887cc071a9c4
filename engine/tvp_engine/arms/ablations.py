"""The engine with some of its parts taken away."""

from tvp_engine.jobs.job import Job
from tvp_engine.jobs.subject import Subject
from tvp_engine.learning.evolve import Evolution
from tvp_engine.programs.run import Run
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Draft
from tvp_engine.questions.declined import Declined
from tvp_engine.solving.attempt import Attempt, by_eye, unanswerable
from tvp_engine.solving.memory import Memory
from tvp_engine.values.definition import Definition
from tvp_engine.values.pinned import ShownExample
from tvp_engine.values.results import Answered, Done
from tvp_gpu_tools.photos.photo import jpeg


def solve_by_eye(subject: Subject, memory: Memory, question: str) -> Done:
    prompt = render("direct", (jpeg(subject.photo.pixels),), question=question, photo=subject.photo)
    draft = subject.job.ask("write", "writer", prompt, Draft, size=subject.photo.size)
    if draft.unanswerable:
        return unanswerable(subject, draft.unanswerable)
    return by_eye(Attempt.of(subject, memory.runner, question, draft), draft.reason)


class ExamplesOnly(Memory):
    def tools(self, question: str, count: int) -> list[Definition]:
        return []

    def fitting(self, question: str) -> list[Definition]:
        return []


class ToolsOnly(Memory):
    def recall(self, subject: Subject, question: str) -> None:
        return None

    def recall_sure(self, subject: Subject, question: str) -> Attempt:
        raise Declined("not_confirmed", "This arm uses no stored programs")

    def examples(self, job: Job, question: str) -> list[ShownExample]:
        return []

    def fitting(self, question: str) -> list[Definition]:
        """Nothing has verified its tools, so none answers without a review."""
        return []

    def jobs(self) -> list[str]:
        return []

    def keep(self, attempt: Attempt, best: Run | None, result: Answered) -> Answered:
        return result


class NoMemory(ExamplesOnly, ToolsOnly):
    """Neither tools nor examples."""


class NoEvolution(Evolution):
    def next_step(self) -> None:
        return None
