"""Asking a model for places in the photo, and making sure that they are read in its own coordinates."""

import re
from dataclasses import replace
from typing import Any, TypeVar

from tvp_engine.jobs.subject import Subject
from tvp_engine.prompts.mark import ASK_FOR_MARK, GRID, Scale, places_in, with_mark
from tvp_engine.prompts.replies import Draft, Marking, Repair, Review
from tvp_engine.settings import Role
from tvp_engine.values.objects import Objects, things_in
from tvp_engine.values.prompt import Prompt
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.scene.detection import overlap
from tvp_gpu_tools.tools.ticks import ticked_size

GRID_MODELS = re.compile(r"qwen(?!.?2[._]5)|qvq|internvl|glm|gemini|gemma", re.IGNORECASE)
"""Families that are trained to point on the grid. Qwen2.5-VL alone of its own points in pixels."""
SAME_OBJECT = 0.5
"""The usual share of their union that two boxes round one object have in common."""
MOST_CHECKED = 3

Pointing = TypeVar("Pointing", Draft, Marking, Repair, Review)


def ask_for_places(
    subject: Subject,
    step: str,
    role: Role,
    prompt: Prompt,
    schema: type[Pointing],
    earlier: Objects,
    **context: Any,
) -> Pointing:
    """The reply, in working pixels. The prompt starts with the photo and its ticks, and quotes `earlier` objects."""
    job, size, quoted = subject.job, subject.photo.size, places_in(earlier) + _marks(subject.known.survey)
    prompt = replace(prompt, jpegs=(with_mark(prompt.jpegs[0], size), *prompt.jpegs[1:]))
    shown_size = job.shown_size(role, ticked_size(size))
    context |= {"size": size, "shown_size": shown_size, "quoted": quoted}
    reply = job.ask(step, role, prompt, schema, **context)
    if reply.mark or not _may_be_on_the_grid(subject, role, reply, quoted, Scale.of_grid(shown_size)):
        return reply
    prompt = replace(prompt, task=f"{prompt.task}\n\nYour last reply may not have been in pixels, so {ASK_FOR_MARK}.")
    return job.ask(f"{step}, with its mark", role, prompt, schema, needs_mark=True, **context)


def _may_be_on_the_grid(subject: Subject, role: Role, reply: Pointing, quoted: list[list[float]], grid: Scale) -> bool:
    """For a reply with no mark: by where the detector sees its objects, or else by the model's name."""
    places = [place for place in places_in(reply.objects) + _marks(reply.survey) if place not in quoted]
    if not places or max(map(max, places)) > GRID:
        return False
    scene, as_pixels, as_grid = subject.look().scene, 0.0, 0.0
    boxes = [
        (thing.label, thing.bbox) for thing in things_in(reply.objects, None) if thing.bbox and thing.bbox in places
    ]
    for label, box in boxes[:MOST_CHECKED]:
        for found in scene.find(label):
            as_pixels = max(as_pixels, overlap(box, found.box_xyxy)[0])
            as_grid = max(as_grid, overlap(grid.in_pixels(box), found.box_xyxy)[0])
    if max(as_pixels, as_grid) >= SAME_OBJECT:
        return as_grid > as_pixels
    return bool(GRID_MODELS.search(subject.job.settings.model_for(role)))


def _marks(survey: Survey | None) -> list[list[float]]:
    return [point.pixel for point in survey.points.values()] if survey else []
