"""What each command does."""

import json
import sys
from argparse import Namespace
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

from tvp_engine.intake.text import decoded
from tvp_engine.settings import Settings, load_settings
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.paths import as_on_disk, meanings, real_file
from tvp_mcp.cli import terminal


def run(options: Namespace) -> dict[str, Any] | None:
    flags = {name: getattr(options, name, None) for name in ("home", "model", "frozen", "ray")}
    settings = load_settings(**flags, roots=getattr(options, "root", None))
    if options.command in ("serve", "ui"):
        from tvp_mcp.protocol.server import serve

        serve(settings, options)
        return None
    if getattr(options, "picture", None):
        _refuse_to_replace_photo(options)
    result = _result(options, settings)
    if getattr(options, "picture", None) and result.get("pictures"):
        result["pictures"][0] = terminal.save_picture(result["pictures"][0], options.picture)
    return result


def _refuse_to_replace_photo(options: Namespace) -> None:
    words = [getattr(options, "image", ""), *getattr(options, "arguments", [])]
    given = (real_file(path) for word in words for path in meanings(word.removeprefix("image=")))
    if (target := Path(options.picture).expanduser()).exists() and target.resolve() in given:
        raise UserError("bad_input", f"--picture would replace the photo itself, {target}; give it another name.")


def _result(options: Namespace, settings: Settings) -> dict[str, Any]:
    if options.command in ("install", "doctor", "demo", "eval"):
        result: dict[str, Any] = import_module(f"tvp_mcp.cli.{options.command}").run(settings, options)
        return result
    if options.command == "call" and not options.tool:
        tools = _tools(settings)
        lines = [f"{tool['name']}({', '.join(tool['inputSchema']['properties'])})" for tool in tools]
        return {"status": "done", "summary": "\n".join(lines), "tools": tools}

    from tvp_engine.engine import Engine
    from tvp_engine.services import Services

    with closing(Services(settings)) as services:
        engine = Engine(services)
        if options.command == "library":
            from tvp_mcp.cli import library

            return library.run(services, options)
        if options.command == "learn":
            from tvp_engine.batches.question_batch import learn
            from tvp_gpu_tools.photos.photo import existing_file

            return learn(
                engine,
                existing_file(options.dataset, "a data set"),
                options.passes,
                terminal.Progress(),
                options.concurrency,
            )
        if options.command == "call" and (options.images or options.out):
            from tvp_mcp.cli import batch

            return batch.run(engine, *_call(options, settings), options)
        if options.command == "relay" and options.text is None:
            return _waiting(engine.requests(), options.request_id)
        (tool, arguments), tell = _call(options, settings), terminal.Progress()
        # A person at a shell has no model to relay to, so a stored program's answer is better than a request.
        if options.command == "ask" and not options.effort and settings.model_for("reviewer") == "relay":
            result = engine.call(tool, arguments | {"effort": "fast"}, tell)
            if result.get("code") != "needs_model":
                return result
            return engine.call(tool, arguments, tell) | {"recall": result}
        return engine.call(tool, arguments, tell)


def _waiting(requests: list[dict[str, Any]], request_id: str | None) -> dict[str, Any]:
    if request_id is None:
        lines = [f"{each['request_id']}  {each['prompt'].splitlines()[0][:90]}" for each in requests]
        return {"status": "done", "summary": "\n".join(lines) or "No request is waiting.", "requests": requests}
    for request in requests:
        if request["request_id"] == request_id:
            return request
    raise UserError("not_found", f"No request '{request_id}' is waiting; list them with `tvp-mcp relay`.")


def _tools(settings: Settings) -> list[dict[str, Any]]:
    from tvp_engine.catalog import offers
    from tvp_mcp.protocol.manifest import manifest

    return manifest(offers(settings))


def _call(options: Namespace, settings: Settings) -> tuple[str, dict[str, Any]]:
    if options.command == "relay":
        text = _read("-") if options.text == "-" else options.text
        return "reply", {"request_id": options.request_id, "text": text, "seen": options.seen}
    if options.command == "call":
        return options.tool, _arguments(options.tool, options.arguments, settings)
    photo = {"image": options.image, "known": _json(options.known, "--known")}
    if options.command == "ask":
        return "solve_spatial", {**photo, "question": options.question, "effort": options.effort or "normal"}
    return "run_program", {**photo, "program": _read(options.program), "objects": _json(options.objects, "--objects")}


def _arguments(tool: str, words: list[str], settings: Settings) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is JSON if it is a list, an object or a number that the tool can take as one."""
    declared: dict[str, Any] = next(
        (each["inputSchema"]["properties"] for each in _tools(settings) if each["name"] == tool), {}
    )
    arguments: dict[str, Any] = {}
    for index, word in enumerate(words):
        name, equals, value = word.partition("=")
        if not (equals and name.isidentifier()):
            if index:
                raise UserError("bad_input", f"'{word}' has no name; write it as NAME=VALUE.")
            name, value = "image", word
        is_text = declared.get(name, {}).get("type") == "string"
        is_json = value[:1] in ("[", "{") or value.replace(".", "", 1).isdecimal()
        arguments[name] = _json(value, name) if is_json and not is_text else value
    return arguments


def _json(text: str | None, name: str) -> Any:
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
