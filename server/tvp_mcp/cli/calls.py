"""What `tvp-mcp ask`, `run`, `call`, `relay` and `learn` do."""

import json
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import cast

from tvp_engine.batches.photo_batch import call_on_folder
from tvp_engine.batches.question_batch import learn
from tvp_engine.catalog import offers
from tvp_engine.engine import Engine
from tvp_engine.settings import Settings
from tvp_engine.values.encoding import decoded
from tvp_engine.values.outcome import Outcome, Result, done
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.paths import as_on_disk
from tvp_gpu_tools.photos.photo import existing_file
from tvp_mcp.cli import terminal
from tvp_mcp.protocol.manifest import manifest


def run(settings: Settings, options: Namespace) -> Outcome:
    if options.command == "call" and not options.tool:
        tools = manifest(offers(settings))
        return done(*(f"{tool['name']}({', '.join(tool['inputSchema']['properties'])})" for tool in tools), tools=tools)
    with closing(Engine.open(settings)) as engine:
        if options.command == "learn":
            dataset = existing_file(options.dataset, "a data set")
            return learn(engine, dataset, options.passes, terminal.Progress(), options.concurrency)
        if options.command == "call" and (options.images or options.out):
            return _batch(engine, options)
        if options.command == "relay" and options.text is None:
            return _waiting(engine.requests(), options.request_id)
        return cast(Outcome, _single(engine, options))


def _single(engine: Engine, options: Namespace) -> Result:
    (tool, arguments), tell = _call(options, engine.settings), terminal.Progress()
    # A person at a shell has no model to relay to, so a stored program's answer is better than a request.
    if options.command == "ask" and not options.effort and engine.settings.model_for("reviewer") == "relay":
        result = engine.call(tool, arguments | {"effort": "fast"}, tell)
        if result.get("code") != "needs_model":
            return result
        return engine.call(tool, arguments, tell) | {"recall": result}
    return engine.call(tool, arguments, tell)


def _batch(engine: Engine, options: Namespace) -> Outcome:
    if not (options.images and options.out):
        raise UserError("bad_input", "A batch needs both --images DIR and --out FILE.jsonl; add the other.")
    folder, out = (as_on_disk(Path(name).expanduser()).resolve() for name in (options.images, options.out))
    return call_on_folder(engine, *_call(options, engine.settings), folder, out, terminal.Progress())


def _waiting(requests: list[Result], request_id: str | None) -> Outcome:
    if request_id is None:
        lines = [f"{each['request_id']}  {each['prompt'].splitlines()[0][:90]}" for each in requests]
        return done(*lines or ["No request is waiting."], requests=requests)
    for request in requests:
        if request["request_id"] == request_id:
            return cast(Outcome, request)
    raise UserError("not_found", f"No request '{request_id}' is waiting; list them with `tvp-mcp relay`.")


def _call(options: Namespace, settings: Settings) -> tuple[str, dict[str, object]]:
    if options.command == "relay":
        text = _read("-") if options.text == "-" else options.text
        return "reply", {"request_id": options.request_id, "text": text, "seen": options.seen}
    pictures = {"pictures": False} if options.no_pictures else {}
    if options.command == "call":
        return options.tool, _arguments(options.tool, options.arguments, settings) | pictures
    photo = {"image": options.image, "known": _json(options.known, "--known"), **pictures}
    if options.command == "ask":
        return "solve_spatial", {**photo, "question": options.question, "effort": options.effort or "normal"}
    return "run_program", {**photo, "program": _read(options.program), "objects": _json(options.objects, "--objects")}


def _arguments(tool: str, words: list[str], settings: Settings) -> dict[str, object]:
    """NAME=VALUE pairs. A value is JSON if it is a list, an object or a number that the tool can take as one."""
    schemas = {each["name"]: each["inputSchema"]["properties"] for each in manifest(offers(settings))}
    arguments: dict[str, object] = {}
    for index, word in enumerate(words):
        name, equals, value = word.partition("=")
        if not (equals and name.isidentifier()):
            if index:
                raise UserError("bad_input", f"'{word}' has no name; write it as NAME=VALUE.")
            name, value = "image", word
        is_text = schemas.get(tool, {}).get(name, {}).get("type") == "string"
        is_json = value[:1] in ("[", "{") or value.replace(".", "", 1).isdecimal()
        arguments[name] = _json(value, name) if is_json and not is_text else value
    return arguments


def _json(text: str | None, name: str) -> object:
    try:
        return text and json.loads(text)
    except ValueError as error:
        raise UserError("bad_input", f"{name} is not JSON ({error}); check its quotes and brackets.") from None


def _read(name: str) -> str:
    if name == "-":
        return decoded(sys.stdin.buffer.read(), "Standard input")
    try:
        return decoded(as_on_disk(Path(name).expanduser()).read_bytes(), name)
    except OSError as error:
        raise UserError("bad_input", f"'{name[:80]}' cannot be read ({error.strerror}); give a file, or -.") from None
