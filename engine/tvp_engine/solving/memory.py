"""Every step of answering that reads the library or adds to it."""

from dataclasses import dataclass

from tvp_engine.jobs.job import Job
from tvp_engine.jobs.subject import Subject
from tvp_engine.programs.run import Run
from tvp_engine.programs.runner import Runner
from tvp_engine.prompts.replies import Review
from tvp_engine.solving.attempt import Attempt
from tvp_engine.solving.recall import recalled
from tvp_engine.store.by_words import is_by_words, without_waiting
from tvp_engine.store.examples import NEWEST_NAMED
from tvp_engine.store.library import LibraryStore
from tvp_engine.store.reviews import RIGHT_METHOD
from tvp_engine.store.tools import MAY_FIT, MAY_FIT_BY_WORDS
from tvp_engine.values.definition import Definition
from tvp_engine.values.example import Example, PhotoFacts
from tvp_engine.values.pinned import Pinned, ShownExample
from tvp_engine.values.results import Answered
from tvp_gpu_tools.contract import progress

MOST_TO_MARK = 5
ALIKE = 0.4
"""The similarity of two questions about one job."""
MOST_JOBS = 20


@dataclass(frozen=True)
class Memory:
    library: LibraryStore
    runner: Runner

    def recall(self, subject: Subject, question: str) -> Attempt | None:
        """A stored program that fits the question, as it ran on this photo."""
        return recalled.for_review(subject, self.library, self.runner, question)

    def recall_sure(self, subject: Subject, question: str) -> Attempt:
        """The same, where it needs no review. Raises `Declined`."""
        return recalled.without_review(subject, self.library, self.runner, question)

    def examples(self, job: Job, question: str) -> list[ShownExample]:
        progress.report("Looking for similar questions")
        if (shown := job.pinned.examples) is None:
            found = without_waiting(lambda: self.similar(question, job.settings.examples, job.settings.min_similarity))
            shown = [
                ShownExample(question=each.question, program=each.program, objects=list(each.objects)) for each in found
            ]
            job.pin(Pinned(examples=shown))
        return shown

    def similar(self, question: str, count: int, least_similarity: float) -> list[Example]:
        examples = self.library.examples
        found = [*examples.alike_in_meaning(question, ALIKE), *examples.similar(question, count, least_similarity)]
        return list({each.program: each for each in found}.values())[:count]

    def jobs(self) -> list[str]:
        """The names of those that have no tool yet, the newest first."""
        named = (each.job for each in reversed(self.library.examples.without_learned_tools(NEWEST_NAMED)))
        return list(dict.fromkeys(filter(None, named)))[:MOST_JOBS]

    def fitting(self, question: str) -> list[Definition]:
        """The tools that may answer the question alone."""
        find = self.library.tools.find
        return without_waiting(lambda: find(question, MOST_TO_MARK, MAY_FIT_BY_WORDS if is_by_words() else MAY_FIT))

    def tools(self, question: str, count: int) -> list[Definition]:
        """The nearest few whatever their likeness, as a program may use one for a single step."""
        find = self.library.tools.find
        return without_waiting(
            lambda: max(find(question, min(count, MOST_TO_MARK)), find(question, count, MAY_FIT), key=len)
        )

    def hear_review(self, attempt: Attempt, verdict: Review) -> None:
        """A corrected box is the detector's fault, and is not held against the program."""
        if attempt.recalled_from and (verdict.program or any(rating < RIGHT_METHOD for rating in verdict.ratings)):
            self.library.reviews.object_to(attempt.subject.photo.digest, attempt.question)

    def record_uses(self, attempt: Attempt) -> None:
        self.library.tools.record_uses(call for run in attempt.runs for call in run.trace)

    def keep(self, attempt: Attempt, best: Run | None, result: Answered) -> Answered:
        """Make the program an example. One that is not rated well enough waits for the person's "right"."""
        subject, job = attempt.subject, attempt.subject.job
        if best is None or job.settings.frozen:
            return result
        example = Example(
            question=attempt.question,
            program=best.program,
            rating=result.rating or job.settings.min_rating,
            objects=attempt.objects,
            expected=attempt.expected,
            answer=best.value,
            photo=PhotoFacts.of(subject.photo),
            other_photos=subject.other_facts,
            known=subject.known.model_dump(exclude={"other_photos"}, exclude_unset=True),
            trace=best.trace,
            recalled_from=attempt.recalled_from,
            job=attempt.job or None,
        )
        if best.measured:
            job.pin(Pinned(example=example))
        if result.rating is None or result.rating < job.settings.min_rating:
            return result
        progress.report("Keeping the program")
        subject.keep_photo()
        return result.model_copy(update={"example_id": self.library.examples.keep(example)})
