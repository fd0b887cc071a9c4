"""Turning a corrected length into a known length for its photo."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from tvp_engine.learning.replay import Replayer
from tvp_engine.values.answers import Expected, same
from tvp_engine.values.correction import TrueFigure
from tvp_engine.values.definition import Definition, Rejected
from tvp_engine.values.example import Example
from tvp_engine.values.tool_call import ToolCall
from tvp_gpu_tools.contract.arguments import Known, Reference, Spot, Thing
from tvp_gpu_tools.contract.survey import About, Span, Survey
from tvp_gpu_tools.contract.units import UNIT_M, unit_of
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

MOST_TIMES = 1.35
"""An answer that is out by more was probably of the wrong thing, and its ends say nothing of the photo's scale."""
LEAST_SHARE = 0.5
"""Of the distance between two points, for a gap or a height between them to stand for it."""
TAPE_SIGMA_M = 0.005


def tape(replayer: Replayer, tools: Mapping[str, Definition], ran: Example, figures: list[TrueFigure]) -> bool:
    """Whether the longest of the figures that is a span or a side in the photo has been kept as a known length."""
    known = Known(**ran.known)
    if known.depth_file:  # With a sensor, the fault was in the marks.
        return False
    found: list[Reference] = []
    for figure in figures:
        measured, unit = figure.part_of(ran.answer), unit_of(figure.unit)
        if measured and unit and 1 / MOST_TIMES < figure.true / measured < MOST_TIMES:
            for call in ran.trace:
                for reference, length_m in _lengths(replayer, tools, ran, call, measured * UNIT_M[unit]):
                    found.append(reference.model_copy(update={"length_m": length_m * figure.true / measured}))
    return bool(found) and _keep(replayer, ran, known, max(found, key=lambda each: each.length_m or 0))


def _lengths(
    replayer: Replayer, tools: Mapping[str, Definition], ran: Example, call: ToolCall, value_m: float
) -> Iterator[tuple[Reference, float]]:
    """What a call measured to give this value, and how long it took that to be."""
    if call.error or call.tool not in ("measure", "distance", "area", "point_3d"):
        return
    survey = Known(**ran.known).survey or Survey()
    given: Any = BASE_TOOLS[call.tool].parameters.model_validate(call.arguments)
    fields = [name for name, each in call.result.items() if name.endswith("_m") and same(each, value_m, 1e-3)]
    if call.tool == "measure":
        for side in (name[:-2] for name in fields if name in ("height_m", "width_m", "depth_m", "length_m")):
            yield Reference.model_validate({"label": given.label, "bbox": call.result["bbox"], "side": side}), value_m
            return
    elif call.tool == "distance" and fields and value_m > LEAST_SHARE * call.result["distance_m"]:
        yield from _span(survey, given.a, given.b, call.result["distance_m"])
    elif call.tool == "area":
        for a, b, side_m in zip(
            given.outline, [*given.outline[1:], given.outline[0]], call.result["sides_m"], strict=False
        ):
            if same(side_m, value_m, 1e-3):
                yield from _span(survey, a, b, side_m)
    elif call.tool == "point_3d" and "height_m" in fields:
        feet = [Spot(point=name) for plane in survey.planes if plane.kind == "floor" for name in plane.points]
        objects = {"top": call.arguments, "feet": [{"point": each.point} for each in feet]}
        program = (
            'final_result = {"m": [distance(image, objects["top"], foot)["distance_m"] for foot in objects["feet"]]}'
        )
        trial = ran.model_copy(
            update={"program": program, "objects": objects, "expected": Expected(answer_type="figures")}
        )
        with suppress(Rejected):
            spans: Any = replayer.replay(trial, tools).answer
            for foot, length_m in zip(feet, spans["m"], strict=True):
                if length_m == min(spans["m"]) and value_m > LEAST_SHARE * length_m:
                    yield from _span(survey, given, foot, length_m)


def _span(survey: Survey, a: Thing | Spot, b: Thing | Spot, length_m: float) -> Iterator[tuple[Reference, float]]:
    if isinstance(a, Spot) and isinstance(b, Spot):
        ends = [each.pixel or survey.points[str(each.point)].pixel for each in (a, b)]
        yield Reference(points=ends, on="floor" if a.on == b.on == "floor" else "surface"), length_m


def _keep(replayer: Replayer, ran: Example, known: Known, reference: Reference) -> bool:
    """As the photo's reference or, if it has another, as a length in its survey."""
    photos, digest = replayer.photos, ran.photo.digest
    now = photos.with_pinned(digest, Known())
    survey = now.survey or known.survey
    other = now.reference or known.reference
    if other and other.model_copy(update={"length_m": reference.length_m}).model_dump() != reference.model_dump():
        names = (
            [name for name, point in survey.points.items() if point.pixel in (reference.points or ())] if survey else []
        )
        if not (survey and reference.length_m and len(names) == 2):
            return False
        span = Span(between=names, length_m=About(value=reference.length_m, sigma=TAPE_SIGMA_M))
        photos.keep_survey(digest, survey | Survey(lengths=[span]))
        return True
    # The survey stays a model's, so that a later wrong answer can still drop it.
    photos.drop_survey(digest)
    photos.pin(digest, photos.with_pinned(digest, Known()).model_copy(update={"reference": reference}))
    if survey:
        photos.keep_survey(digest, survey)
    return True
