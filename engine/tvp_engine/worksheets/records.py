"""From a finished job to a measurement that can be shown, corrected and made again with no model."""

import hashlib
from typing import Any

from tvp_engine.store.jobs import JobRow
from tvp_engine.values.measurement import Asked, Call, Measurement
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

NOUNS = {"distance": "Length", "area": "Area", "angle": "Angle", "will_fit": "Fit", "run_program": "Result"}
NOT_MEASUREMENTS = BASE_TOOLS.keys() - {*NOUNS, "measure"}
NOT_KEPT = ("pictures", "usage", "objects", "survey", "job_id", "to_learn")
NO_MODEL = UserError("needs_model", "No model is connected.")


def basis_of(known: Known) -> str:
    """A survey is left out: a model adds to it with each question, and an answer keeps its own."""
    said = known.model_dump_json(exclude={"survey", "pin", "confirmed"}, exclude_defaults=True)
    return hashlib.sha256(said.encode()).hexdigest()[:16]


def trial_of(known: Known) -> Call:
    """The cheapest call that rests on it. A gauge's own plane needs no depth network."""
    if not (known.reference and known.reference.gauge):
        return Call(tool="camera", arguments={})
    if corners := known.reference.corners:
        a, b = ({"pixel": corner, "on": "reference"} for corner in corners[::2])
        return Call(tool="distance", arguments={"a": a, "b": b})
    return Call(tool="get_2D_object_size", arguments={"bbox": [0, 0, 8, 8]})  # Any call finds the gauge first.


def name_for(call: Call, others: list[Measurement]) -> str:
    if isinstance(words := call.arguments.get("question") or call.arguments.get("label"), str):
        return words.strip()
    noun, taken = NOUNS.get(call.tool, call.tool.replace("_", " ").capitalize()), {each.name for each in others}
    return next(name for number in range(1, len(others) + 2) if (name := f"{noun} {number}") not in taken)


def from_other_caller(job: JobRow, others: list[Measurement], basis: str) -> Measurement:
    """Such as the model of a chat."""
    assert job.pinned.photo and job.result
    arguments = {name: value for name, value in job.arguments.items() if name not in ("image", "known", "pictures")}
    arguments["image_size"] = arguments.get("image_size") or list(job.pinned.photo.full_size)
    stated = job.arguments.get("known") or {}
    if stated and not stated.get("pin"):
        arguments["known"] = stated
    else:
        basis = basis_of(Known.model_validate(job.pinned.known))
    call = Call(tool=job.tool, arguments=arguments)
    asked = Asked(question=arguments["question"]) if job.tool == "solve_spatial" else None
    return finished(Measurement(name=name_for(call, others), call=call, asked=asked, basis=basis), job)


def failed(measurement: Measurement, result: Result) -> Measurement:
    return measurement.model_copy(update={"result": _kept(result), "strokes": [], "job_id": None})


def finished(measurement: Measurement, job: JobRow) -> Measurement:
    assert job.result
    if job.status != "done":
        return failed(measurement, job.result if job.status == "error" else NO_MODEL.as_result())
    call, asked = measurement.call, measurement.asked
    if asked and job.tool == "solve_spatial":
        asked = asked.model_copy(update={"unit": job.result.get("unit"), "job_id": job.id, "is_right": None})
        if job.result.get("program") and job.result.get("rests_on") != "eye":
            call = _program_of(job, call)
        given = job.pinned.known or {}
        if job.pinned.example and not given.get("reference") and (marked := job.pinned.example.known.get("reference")):
            # The model marked a gauge, which the photo now keeps and this answer has used already.
            measurement = measurement.model_copy(update={"basis": basis_of(Known(**given | {"reference": marked}))})
    elif asked:
        asked = asked.model_copy(update={"job_id": None, "is_right": None})
    elif job.tool == "measure" and not call.arguments.get("bbox"):
        call = Call(tool=call.tool, arguments=call.arguments | {"bbox": job.result["answer"]["bbox"]})
    shown = {"result": _kept(job.result), "strokes": job.pinned.strokes or [], "has_worked": True}
    return measurement.model_copy(update={"call": call, "asked": asked, "job_id": None, **shown})


def _program_of(job: JobRow, call: Call) -> Call:
    """An answer's objects and survey, and what a job has settled as known, are in working pixels."""
    assert job.result and job.pinned.photo
    known: dict[str, Any] = {
        name: value for name, value in (job.pinned.known or {}).items() if name in call.arguments.get("known", {})
    }
    if survey := job.result.get("survey"):
        known["survey"] = survey
    arguments = {"program": job.result["program"], "objects": job.result.get("objects", {}), "known": known}
    return Call(tool="run_program", arguments=arguments | {"image_size": list(job.pinned.photo.size)})


def _kept(result: Result) -> Result:
    return {name: value for name, value in result.items() if name not in NOT_KEPT}
