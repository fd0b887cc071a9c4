"""Which module carries out each command. Each is imported when it is chosen, so that the server starts quickly."""

import gc
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from tvp_engine.settings import Settings, load_settings
from tvp_engine.values.outcome import Outcome
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.paths import meanings, real_file
from tvp_mcp.cli import terminal


def run(options: Namespace) -> Outcome | None:
    flags = {name: getattr(options, name, None) for name in ("home", "model", "frozen", "ray")}
    settings = load_settings(**flags, roots=getattr(options, "root", None))
    if picture := getattr(options, "picture", None):
        _refuse_to_replace_photo(options)
    table = getattr(options, "csv", None)
    if table and (options.tool != "inventory" or options.images or Path(table).suffix.lower() != ".csv"):
        raise UserError("bad_input", "--csv goes with `call inventory` on one photo, and names a .csv file.")
    gc.disable()  # Importing makes many objects and no garbage, so collecting only slows the start.
    try:
        command = _command(options.command)
    finally:
        gc.freeze()  # Nor are they gone through later, as at the exit.
        gc.enable()
    result = command(settings, options)
    if picture and result and result.get("pictures"):
        result["pictures"][0] = terminal.save_picture(result["pictures"][0], picture)
    if table and result and result.get("files"):
        result["files"][0] = terminal.save_file(result["files"][0], table)
    return result


def _command(name: str) -> Callable[[Settings, Namespace], Outcome | None]:
    match name:
        case "serve" | "ui":
            from tvp_mcp.cli import serve

            return serve.run
        case "install":
            from tvp_mcp.cli import install

            return install.run
        case "doctor":
            from tvp_mcp.cli import doctor

            return doctor.run
        case "demo":
            from tvp_mcp.cli import demo

            return demo.run
        case "eval":
            from tvp_mcp.cli import eval

            return eval.run
        case "library":
            from tvp_mcp.cli import library

            return library.run
        case _:
            from tvp_mcp.cli import calls

            return calls.run


def _refuse_to_replace_photo(options: Namespace) -> None:
    words = [getattr(options, "image", ""), *getattr(options, "arguments", [])]
    given = (real_file(path) for word in words for path in meanings(word.removeprefix("image=")))
    if (target := Path(options.picture).expanduser()).exists() and target.resolve() in given:
        raise UserError("bad_input", f"--picture would replace the photo itself, {target}; give it another name.")
