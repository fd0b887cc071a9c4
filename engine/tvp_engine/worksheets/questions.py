"""The call that answers a question that was typed in the view."""

from tvp_engine.questions.declined import Declined
from tvp_engine.questions.form import understand
from tvp_engine.services import Services
from tvp_engine.settings import Settings
from tvp_engine.solving.recall.confirmation import program_for
from tvp_engine.values.measurement import Asked, Call, Measurement
from tvp_engine.worksheets.records import failed
from tvp_gpu_tools.contract.errors import UserError


def has_model(settings: Settings) -> bool:
    return "relay" not in (settings.model_for("writer"), settings.model_for("reviewer"))


def for_a_model(question: str, box: list[float] | None, size: list[int]) -> str:
    if not box:
        return question
    return f"{question} (I mean the one in the box {[round(at) for at in box]} of {size[0]} x {size[1]} pixels.)"


def asking(services: Services, question: str, box: list[float] | None, size: list[int]) -> Measurement:
    effort = "normal" if has_model(services.settings) else "fast"
    arguments = {"question": for_a_model(question, box, size), "effort": effort, "image_size": size}
    new = Measurement(
        name=question, call=Call(tool="solve_spatial", arguments=arguments), asked=Asked(question=question, box=box)
    )
    if effort == "normal" or not box:
        return new
    try:
        return _about_the_box(services, question, box, size)
    except Declined as declined:
        refusal = UserError("needs_model", f"{declined.message}.")
        return failed(new, refusal.as_result()).model_copy(update={"basis": ""})


def _about_the_box(services: Services, question: str, box: list[float], size: list[int]) -> Measurement:
    """A stored program, given the person's box in place of the detector's."""
    form = understand(question)
    if len(form.things) != 1:
        raise Declined("ambiguous", "The question is about several things, and the box is round one")
    swap = program_for(services.library, services.runner, form, must_be_confirmed=True).swap
    objects = {swap.keys[0]: {"label": form.things[0].name, "bbox": box}}
    return Measurement(
        name=question,
        call=Call(tool="run_program", arguments={"program": swap.program, "objects": objects, "image_size": size}),
        asked=Asked(question=question, box=box, unit=form.expected.unit),
    )
