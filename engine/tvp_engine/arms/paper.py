"""The method exactly as published, where it differs from ours."""

from tvp_engine.jobs.subject import Subject
from tvp_engine.learning.clusters import groups_of
from tvp_engine.learning.evolve import Evolution
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Rating, Review, Sample
from tvp_engine.solving.attempt import Attempt, answer
from tvp_engine.solving.memory import Memory
from tvp_engine.values.answers import Expected
from tvp_engine.values.definition import calls_in
from tvp_engine.values.example import Example
from tvp_engine.values.prompt import Prompt
from tvp_engine.values.results import Answered
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.photo import jpeg
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS, PAPER_TOOLS

TOOLS = [BASE_TOOLS[function.__name__] for function in PAPER_TOOLS]
OUR_TOOLS = BASE_TOOLS.keys() - {tool.name for tool in TOOLS}


def solve_as_published(subject: Subject, memory: Memory, question: str) -> Answered:
    """A writer that need not see, m independent samples, and each one judged alone."""
    job, settings = subject.job, subject.job.settings
    examples, learned = memory.examples(job, question), memory.tools(question, settings.writer_tools)
    prompt = render("paper_write", (), question=question, examples=examples, learned=learned, tools=TOOLS, paper=True)
    samples = [job.ask(f"sample {number}", "writer", prompt, Sample) for number in range(settings.candidates)]

    judged: list[tuple[float, Attempt]] = []
    for number, sample in enumerate({each.program: each for each in samples}.values()):
        if calls_in(sample.program) & OUR_TOOLS:
            continue
        expected = Expected(**sample.model_dump(exclude={"program"}))
        attempt = Attempt(subject, memory.runner, question, expected, None, {}).run([sample.program])
        if not attempt.runs[0].error:
            prompt = render("paper_judge", (jpeg(subject.photo.pixels),), tools=TOOLS, **attempt.for_prompt())
            judged.append((job.ask(f"judge {number}", "reviewer", prompt, Rating).rating, attempt))
    if not judged:
        raise UserError("program_error", f"None of the {len(samples)} programs ran; ask again.")

    rating, attempt = max(judged, key=lambda pair: pair[0])
    (best,) = attempt.runs
    memory.record_uses(attempt)
    verdict = Review.model_construct(rests_on="measurement")
    return memory.keep(attempt, best, answer(attempt, verdict, best, rating))


class PublishedMemory(Memory):
    def similar(self, question: str, count: int, least_similarity: float) -> list[Example]:
        return self.library.examples.similar(question, count, least_similarity, masked=False)


class PublishedEvolution(Evolution):
    """Whole questions are clustered, without their programs, and no example is held out."""

    def clusters(self, examples: list[Example]) -> list[list[Example]]:
        words = self.library.examples.embed([each.question for each in examples])
        return groups_of(examples, words @ words.T, self.settings.cluster_similarity)

    def held_out(self, members: list[Example], exposed: list[Example]) -> None:
        return None

    def prompt(self, **values: object) -> Prompt:
        return super().prompt(**values, tools=TOOLS, paper=True)
