"""Libraries as JSON files. An imported tool is a stranger's code, and gets every check that a learned one does."""

import base64
import io
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypedDict

import numpy as np
from PIL import Image
from pydantic import BaseModel, ValidationError

from tvp_engine.jobs.failures import explained
from tvp_engine.learning.checks import check_tool
from tvp_engine.learning.replay import Replayer
from tvp_engine.programs.runner import Runner
from tvp_engine.store.library import LibraryStore
from tvp_engine.store.photos import Photos, png
from tvp_engine.store.starter import is_shipped
from tvp_engine.values.answers import same
from tvp_engine.values.definition import Definition, Rejected, define
from tvp_engine.values.encoding import decoded
from tvp_engine.values.example import Example, PhotoFacts
from tvp_engine.values.inputs import LONGEST_PROGRAM, LONGEST_QUESTION
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.declare import describe, validate
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.survey import MOST_OTHER_PHOTOS
from tvp_gpu_tools.files import write_whole
from tvp_gpu_tools.photos.photo import WORKING_SIDE_PX, Photo


class SharedTool(BaseModel):
    source: str
    listed: bool = True


class Bundle(BaseModel):
    format: Literal[1]
    tools: list[SharedTool]
    examples: list[Example]
    photos: dict[str, str] = {}
    """PNG files in base64, by digest."""


class ImportReport(TypedDict):
    tools: list[str]
    examples: int
    refused: list[str]


def export(library: LibraryStore, stored_photos: Photos, path: Path, *, with_photos: bool) -> Bundle:
    rows = [library.tools.get(name) for name in library.tools.names()]
    examples = [_portable(each) for each in library.examples.runnable()]
    photos = filter(None, map(stored_photos.load, _photos_of(examples) if with_photos else ()))
    bundle = Bundle(
        format=1,
        tools=[
            SharedTool(source=row["source"], listed=row["status"] == "listed")
            for row in rows
            if row["status"] != "withdrawn"
        ],
        examples=examples,
        photos={photo.digest: base64.b64encode(png(photo)).decode() for photo in photos},
    )
    with explained():
        write_whole(path, bundle.model_dump_json().encode())
    return bundle


def import_(library: LibraryStore, replayer: Replayer, path: Path) -> ImportReport:
    """A tool comes in only if it passes the checks and its examples replay to their answers."""
    library.refuse_if_frozen()
    try:
        bundle = Bundle.model_validate_json(decoded(path.read_bytes(), str(path)))
    except ValidationError as error:
        raise UserError(
            "bad_input", f"{path} is not an exported library ({describe(error, Bundle)}); export it again."
        ) from None
    # Replaying takes as long as the stranger's code likes, so it is over before the library is locked.
    taken, before = library.tools.names(), library.tools.usable()
    tools, added, refused = dict(before), [], []
    declared = _declared(bundle)
    examples = [each for each in bundle.examples if _is_within_limits(each)]
    for shared in bundle.tools:
        name = "a tool"
        try:
            tool = _defined(shared.source)
            if (name := tool.name) in tools and tools[name].source == shared.source:
                continue
            evidence = [each for each in examples if each.has_called(name)]
            check_tool(tool, [*taken, *tools], tools, evidence, library.reserved_names)
            if shared.listed and not evidence:
                raise Rejected("it comes with no example to verify it")
            pending = {**declared, **tools, name: tool}
            if missing := tool.calls & (set(pending) - set(tools)):
                raise Rejected(f"it calls {min(missing)}, which is not in the library")
            if not all(_replayed(replayer.runner, each, pending) for each in evidence):
                raise Rejected("its examples do not replay to their answers")
        except (Rejected, UserError) as rejection:
            refused.append(f"{name}: {rejection}")
            continue
        tools[name] = tool
        added.append((tool, shared.listed, len(evidence)))
    sound = list(filter(None, (_replayed(replayer.runner, each, tools) for each in examples)))
    for facts in _photos_of(sound):
        _keep_photo(replayer.photos, facts, bundle.photos.get(facts.digest))

    names = [tool.name for tool, _, _ in added]
    with library.transaction():
        if set(names) & set(library.tools.names()) or set(before) - set(library.tools.usable()):
            raise UserError("library_error", "The library's tools changed meanwhile; import the file again.")
        for tool, listed, count in added:
            library.tools.add(tool, {"members": [], "parents": [], "verification": {"imported": count}})
            if not listed:
                library.tools.set_status(tool.name, "retired", "imported unlisted")
        kept = 0
        for each in sound:
            fresh = each.model_copy(update={"id": None, "recalled_from": None})
            if library.examples.keep(fresh, "starter" if is_shipped(each, tools) else "file"):
                kept += 1
    return ImportReport(tools=names, examples=kept, refused=refused)


def _photos_of(examples: list[Example]) -> list[PhotoFacts]:
    return [*{facts.digest: facts for each in examples for facts in (each.photo, *each.other_photos)}.values()]


def _is_within_limits(example: Example) -> bool:
    is_short = len(example.question) <= LONGEST_QUESTION and len(example.program) <= LONGEST_PROGRAM
    return is_short and len(example.other_photos) <= MOST_OTHER_PHOTOS and 1 <= example.rating <= 10


def _defined(source: str) -> Definition:
    if len(source) > LONGEST_PROGRAM:
        raise Rejected("it is too long")
    try:
        return define(source)
    except (RecursionError, MemoryError):
        raise Rejected("it is nested too deeply") from None


def _declared(bundle: Bundle) -> dict[str, Definition]:
    declared = {}
    for shared in bundle.tools:
        with suppress(Rejected):
            tool = _defined(shared.source)
            declared[tool.name] = tool
    return declared


def _portable(example: Example) -> Example:
    """Without the paths of files, which belong to one computer."""
    return example.model_copy(
        update={"known": {k: v for k, v in example.known.items() if k not in ("depth_file", "other_photos", "pin")}}
    )


def _replayed(runner: Runner, example: Example, tools: dict[str, Definition]) -> Example | None:
    try:
        validate(Known, example.known, "an example")
        outcome, trace = runner.replay(example, None, tools)
    except (UserError, KeyError, TypeError):
        return None
    return _portable(example).model_copy(update={"trace": trace}) if same(outcome.value, example.answer) else None


def _keep_photo(photos: Photos, facts: PhotoFacts, encoded: str | None) -> None:
    if encoded:
        try:
            with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as image:
                if max(image.size) > WORKING_SIDE_PX:
                    raise ValueError
                photos.keep(Photo(np.asarray(image.convert("RGB")), facts.full_size))
        except (OSError, ValueError, Image.DecompressionBombError):
            raise UserError("bad_input", "A photo in the export is damaged; export it again.") from None
