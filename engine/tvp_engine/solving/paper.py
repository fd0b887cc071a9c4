"""Phase I exactly as published: a writer that need not see, m independent samples, and each one judged alone."""

from typing import Any

from tvp_engine.jobs.subject import Subject
from tvp_engine.prompts import render
from tvp_engine.prompts.replies import Rating, Review, Sample
from tvp_engine.solving.attempt import Attempt, answer, run
from tvp_engine.values.answers import Expected
from tvp_engine.values.arms import ARMS
from tvp_engine.values.definition import calls_in
from tvp_engine.values.results import Answered
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.photo import jpeg
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

TOOLS = ARMS["paper"].base_tools
OUR_TOOLS = BASE_TOOLS.keys() - {tool.name for tool in TOOLS}


def solve_as_published(subject: Subject, question: str, examples: list[dict[str, Any]]) -> Answered:
    job, settings = subject.job, subject.job.settings
    learned = job.services.tools.find(question, settings.writer_tools)
    prompt = render("paper_write", (), question=question, examples=examples, learned=learned, tools=TOOLS, paper=True)
    samples = [job.ask(f"sample {number}", "writer", prompt, Sample) for number in range(settings.candidates)]

    judged: list[tuple[float, Attempt]] = []
    for number, sample in enumerate({each.program: each for each in samples}.values()):
        if calls_in(sample.program) & OUR_TOOLS:
            continue
        expected = Expected(**sample.model_dump(exclude={"program"}))
        attempt = run(Attempt(subject, question, expected, None, {}), [sample.program])
        if not attempt.runs[0].error:
            prompt = render("paper_judge", (jpeg(subject.photo.pixels),), **attempt.for_prompt())
            judged.append((job.ask(f"judge {number}", "reviewer", prompt, Rating).rating, attempt))
    if not judged:
        raise UserError("program_error", f"None of the {len(samples)} programs ran; ask again.")

    rating, attempt = max(judged, key=lambda pair: pair[0])
    (best,) = attempt.runs
    job.services.record_uses(best.trace)
    verdict = Review.model_construct(answer=best.value, rests_on="measurement")
    return answer(attempt, verdict, best, rating)
