"""All that the view asks of the server. A chat and the page carry the same calls, each in its own way."""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import Base64Bytes, Field, StringConstraints

from tvp_engine.engine import Engine
from tvp_engine.jobs.failures import explained
from tvp_engine.values.example import Example
from tvp_engine.values.outcome import Result
from tvp_engine.worksheets import gallery
from tvp_engine.worksheets.questions import for_a_model, has_model
from tvp_engine.worksheets.worksheet import Worksheet
from tvp_gpu_tools.contract.declare import Tool
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import BBox, Label, Question
from tvp_gpu_tools.contract.units import metres_in, number_in
from tvp_gpu_tools.geometry import guides
from tvp_gpu_tools.photos.photo import MOST_BYTES, open_photo
from tvp_mcp.view import previews, reports, uploads
from tvp_mcp.view.cards import outcome_card, sheet_card
from tvp_mcp.view.figures import SYSTEMS, System, value_of
from tvp_mcp.view.forms import fields_of
from tvp_mcp.view.plain_words import plain

WAIT_S = 0.4
"""The view asks again and again, and so shows a job's progress."""
EXAMPLES_A_PAGE = 30
Arguments = dict[str, Any]
Id = Annotated[int, Field(gt=0, lt=2**62)]
Text = Annotated[str, StringConstraints(max_length=4096)]


def act(engine: Engine, action: str, arguments: Mapping[str, object]) -> Result:
    """A failure is a result too, in a person's words."""
    try:
        with explained():
            if action in GENERAL:
                return {"status": "done", **GENERAL[action].call(engine, arguments)}
            if action not in ON_A_PHOTO:
                raise UserError("not_found", "The server has no such action; load the view again.")
            sheet = Worksheet(engine, str(arguments.get("photo")))
            rest = {name: value for name, value in arguments.items() if name != "photo"}
            return {"status": "done", **ON_A_PHOTO[action].call(sheet, rest)}
    except UserError as error:
        return error.as_result() | {"summary": plain(error.message)}


def about(engine: Engine) -> Result:
    settings = engine.settings
    return {
        "model": settings.model_for("writer") if has_model(settings) else None,
        "frozen": settings.frozen,
        "most_bytes": MOST_BYTES,
        "units": engine.library.preference("units"),
    }


def prefer(engine: Engine, units: System) -> Result:
    engine.library.prefer("units", units)
    return {}


def upload(engine: Engine, upload: Label, name: Text, size: int, start: int, piece: Base64Bytes) -> Result:
    path = uploads.receive_piece(engine, upload, name, size, start, piece)
    return {"image": path and str(path)}


def photos(engine: Engine) -> Result:
    listed = [
        _named(engine, each.path) | {"measurements": each.measurements, "is_missing": each.is_missing}
        for each in gallery.photos(engine)
    ]
    return {"photos": listed}


def thumbnail(engine: Engine, image: Text) -> Result:
    """Not through the cache of photos, which a long list would empty."""
    return {"picture": previews.thumbnail(open_photo(gallery.file(engine, image)))}


def show(engine: Engine, image: str) -> Result:
    sheet = Worksheet.open(engine, image)
    picture = previews.working_copy(engine.library.photo(sheet.path))
    return _named(engine, sheet.path) | {"photo": sheet.digest, "size": sheet.size, "picture": picture}


def sharper(engine: Engine, image: Text) -> Result:
    path = gallery.file(engine, image)
    return {"picture": previews.sharper(engine.library.photo(path), path)}


def snaps(engine: Engine, image: Text) -> Result:
    pixels = engine.library.photo(gallery.file(engine, image)).pixels
    return {"corners": guides.corners_px(pixels).round(2).tolist(), "edges": guides.edges_px(pixels).round(2).tolist()}


def forget(engine: Engine, image: Text) -> Result:
    return {"copies_left": [path.name for path in gallery.forget(engine, image).copies_left]}


def typed(_: Engine, text: Text, is_length: bool) -> Result:
    """A bare number is metres to a tool, but a person may have meant any unit."""
    if is_length and not re.search(r"[^\d\s.,/-]", text):
        raise UserError("bad_input", "Add the length's unit, such as m, cm, ft or in.")
    try:
        value = metres_in(text) if is_length else number_in(text)
    except ValueError as error:
        raise UserError("bad_input", f"{error}.") from None
    if is_length and value <= 0:
        raise UserError("bad_input", "A length has to be more than zero.")
    return {"value": value}


def tools(engine: Engine) -> Result:
    return {"tools": engine.library.tools()[::-1]}


def tool(engine: Engine, name: Label) -> Result:
    is_usable = engine.library.tool(name)["status"] != "withdrawn"
    examples = engine.library.examples_calling(name)[-EXAMPLES_A_PAGE:]
    return {
        "fields": [asdict(each) for each in fields_of(engine.offer(name).tool)] if is_usable else None,
        "examples": [_example(each) for each in examples],
    }


def examples(engine: Engine, words: Text = "", is_right: bool | None = None, start: int = 0) -> Result:
    found, total = engine.library.search_examples(words, is_right, max(start, 0), EXAMPLES_A_PAGE)
    listed = [
        {"question": each.question, "is_right": each.is_right, "correction": each.correction}
        | (_example(each.example) if each.example else {})
        for each in found
    ]
    return {"examples": listed, "total": total}


def sheet(worksheet: Worksheet) -> Result:
    state = worksheet.state(WAIT_S)
    return {"sheet": sheet_card(state) | {"for_the_model": reports.for_the_model(worksheet, state)}}


def add(worksheet: Worksheet, tool: Label, arguments: Arguments, name: Question | None = None) -> Result:
    return {"id": worksheet.add(tool, arguments, name)} | sheet(worksheet)


def ask(worksheet: Worksheet, question: Question, box: BBox | None = None) -> Result:
    return {"id": worksheet.ask(question, box)} | sheet(worksheet)


def word_question(worksheet: Worksheet, question: Question, box: BBox | None = None) -> Result:
    """For the chat's own model."""
    return {"text": f"{for_a_model(question, box, worksheet.size)}\nThe photo is {worksheet.path}"}


def correct(worksheet: Worksheet, id: Id, arguments: Arguments) -> Result:
    worksheet.correct(id, arguments)
    return sheet(worksheet)


def preview(worksheet: Worksheet, arguments: Arguments, id: Id | None = None, tool: str = "") -> Result:
    return outcome_card(worksheet.preview(id, tool, arguments))


def rename(worksheet: Worksheet, id: Id, name: Question) -> Result:
    worksheet.rename(id, name)
    return sheet(worksheet)


def cancel(worksheet: Worksheet, id: Id) -> Result:
    worksheet.cancel(id)
    return sheet(worksheet)


def remove(worksheet: Worksheet, id: Id) -> Result:
    worksheet.remove(id)
    return sheet(worksheet)


def rate(worksheet: Worksheet, id: Id, correct: bool, correction: Text | None = None) -> Result:
    return {"summary": worksheet.rate(id, correct=correct, correction=correction)} | sheet(worksheet)


def pin(worksheet: Worksheet, known: Arguments) -> Result:
    worksheet.pin(known)
    return sheet(worksheet)


def pin_photos(worksheet: Worksheet, images: list[Text]) -> Result:
    worksheet.pin_photos(images)
    return sheet(worksheet)


def stop_pinning(worksheet: Worksheet) -> Result:
    worksheet.drop_pin_job()
    return sheet(worksheet)


def unpin(worksheet: Worksheet, name: Label) -> Result:
    worksheet.unpin(name)
    return sheet(worksheet)


def spreadsheet(worksheet: Worksheet, units: System) -> Result:
    return {"text": reports.spreadsheet(worksheet.state(), units)}


def _named(engine: Engine, path: Path) -> Result:
    is_in_inbox = path.parent.resolve() == engine.settings.inbox.resolve()
    return {"image": str(path), "name": uploads.given_name(path), "address": path.name if is_in_inbox else str(path)}


def _example(example: Example) -> Result:
    answer = value_of(example.answer, example.expected.unit)
    shown = example.model_dump(include={"id", "question", "program", "rating"})
    return shown | {"answer": {system: answer.words(system).text for system in SYSTEMS}}


def _declared(*functions: Callable[..., Result]) -> dict[str, Tool]:
    return {function.__name__: Tool(function) for function in functions}


GENERAL = _declared(
    about, prefer, upload, photos, thumbnail, show, sharper, snaps, forget, typed, tools, tool, examples
)
ON_A_PHOTO = _declared(
    sheet,
    add,
    ask,
    word_question,
    correct,
    preview,
    rename,
    cancel,
    remove,
    rate,
    pin,
    pin_photos,
    stop_pinning,
    unpin,
    spreadsheet,
)
