"""The command line's grammar. Nothing heavy is imported until a command runs."""

import argparse
import io
import os
import sys
from typing import Any

from tvp_engine.values.outcome import Result


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="tvp-mcp", description="Answer 3D questions about a photo.")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, *, result: bool = True, photo: bool = False, under: Any = commands
    ) -> argparse.ArgumentParser:
        sub: argparse.ArgumentParser = under.add_parser(name, help=summary, description=summary)
        sub.add_argument("--frozen", action="store_true", default=None, help="leave the library as it is (TVP_FROZEN)")
        sub.add_argument("--home", help="the data folder (TVP_HOME)")
        sub.add_argument("--model", help="relay, anthropic[:ID], openai[:ID] or local:HUB_ID (TVP_MODEL)")
        if result:
            sub.add_argument("--json", action="store_true", help="print the whole result as JSON")
        if name in ("learn", "eval", "call"):
            sub.add_argument("--ray", metavar="ADDRESS", help="run the networks on this Ray cluster (TVP_RAY)")
        if name in ("serve", "ui"):
            sub.add_argument("--host", default="127.0.0.1", help="the address to listen on")
            sub.add_argument("--port", type=int, default=8765, help="the port to listen on, or 0 for any")
            sub.add_argument("--allow-host", action="append", metavar="NAME", help="a name that clients reach it by")
            sub.add_argument("--root", action="append", metavar="DIR", help="read photos only from here and the inbox")
        if name in ("demo", "ask", "run", "call", "relay"):
            either = sub.add_mutually_exclusive_group()
            either.add_argument("--picture", metavar="FILE", help="also save the result's picture here")
        if name in ("ask", "run", "call"):
            either.add_argument("--no-pictures", action="store_true", help="draw no picture")
        if photo:
            sub.add_argument("image", help="the photo")
            sub.add_argument("--known", metavar="JSON", help="a reference length, focal length or depth file")
        return sub

    command("demo", "Answer a few questions about a sample photo, with no model.")
    install = command("install", "Add tvp-mcp to an MCP client, and fetch the weights.")
    install.add_argument("client", choices=["claude-desktop", "claude-code", "cursor", "vscode", "codex"])
    install.add_argument("--print", action="store_true", help="only print the entry")
    command("doctor", "Check the device, the weights, the model, the library and an MCP handshake.")
    serve = command("serve", "Run the MCP server on stdio, or over HTTP.", result=False)
    serve.add_argument("--http", action="store_true", help="Streamable HTTP, behind a bearer token")
    ui = command("ui", "Open the local page.", result=False)
    ui.add_argument("--no-browser", action="store_true", help="only print the page's address")
    ask = command("ask", "Answer a question about a photo.", photo=True)
    ask.add_argument("question")

    run = command("run", "Run a program on a photo.", photo=True)
    run.add_argument("program", help="a Python file, or - for standard input")
    run.add_argument("--objects", metavar="JSON", help="the program's objects")

    call = command("call", "Call one tool, or list the tools.")
    call.add_argument("tool", nargs="?")
    call.add_argument("arguments", nargs="*", metavar="NAME=VALUE", help="the photo, then arguments as text or JSON")
    call.add_argument("--csv", metavar="FILE", help="with inventory: also save its rows here")
    call.add_argument("--images", metavar="DIR", help="call it on every photo in this folder")
    call.add_argument("--out", metavar="FILE", help="with --images: JSON Lines, a row for each photo")

    relay = command("relay", "List the requests that wait for a model, show one, or reply to it.")
    relay.add_argument("request_id", nargs="?")
    relay.add_argument("text", nargs="?", help="the reply, or - for standard input")
    relay.add_argument("--seen", metavar="CODE", help="the code below the request's first picture, or none")

    learn = command("learn", "Answer a file of questions, and learn tools from them.")
    evaluate = command("eval", "Score ways of answering on a file of questions and answers.")
    for sub, passes, concurrency in ((learn, 3, 1), (evaluate, 1, 4)):
        sub.add_argument("dataset", help="Omni3D-Bench, SpatialScore, or your own CSV or JSON Lines")
        sub.add_argument("--passes", type=_count, default=passes, metavar="N")
        sub.add_argument("--concurrency", type=_count, default=concurrency, metavar="N", help="questions at a time")
    evaluate.add_argument("--arms", nargs="*", choices=["default", "direct", "fixed", "inductive", "examples", "paper"])
    evaluate.add_argument("--out", default="evaluation", metavar="DIR", help="for the runs and the report")
    evaluate.add_argument("--seed", type=int, default=0, help="decides the questions' order")
    evaluate.add_argument("--limit", type=_count, metavar="N", help="only the first N in that order")
    evaluate.add_argument("--library", metavar="FILE", help="a library.db, or `starter`, for each arm to begin with")
    evaluate.add_argument("--by", nargs="+", default=[], metavar="COLUMN", help="break the results down by these")
    evaluate.add_argument("--predictions", metavar="FILE", help="also score another system's id and prediction rows")
    for sub in (ask, evaluate):
        sub.add_argument("--effort", choices=["normal", "fast"], help="fast: only a stored program, no model")

    library = commands.add_parser("library", help="Look at or change the library.")
    actions = library.add_subparsers(dest="action", required=True, metavar="ACTION")
    command("list", "List the learned tools.", under=actions).add_argument(
        "--all", action="store_true", help="also unlisted tools, and what was rejected"
    )
    command("show", "Show a tool by name, or an example by number.", under=actions).add_argument("name")
    command("retire", "Stop listing a tool.", under=actions).add_argument("name")
    command("rollback", "Withdraw a tool and undo what it changed.", under=actions).add_argument("name")
    command("restore", "List a withdrawn or retired tool again.", under=actions).add_argument("name")
    command("forget", "Remove all that is stored about a photo.", under=actions).add_argument(
        "photo", help="its file, or the number of one of its examples"
    )
    export = command("export", "Write the library to a JSON file.", under=actions)
    export.add_argument("file")
    export.add_argument("--photos", action="store_true", help="include the examples' photos")
    command("import", "Check and add an exported library, or `starter`.", under=actions).add_argument("file")
    return root


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def execute(options: argparse.Namespace) -> int:
    from tvp_engine.jobs.failures import explained
    from tvp_gpu_tools.contract.errors import UserError
    from tvp_mcp.cli import commands, terminal

    try:
        with explained():
            if (outcome := commands.run(options)) is None:
                return 0
        result: Result = dict(outcome)
    except UserError as error:
        result = error.as_result()
    terminal.show(result, as_json=getattr(options, "json", False), with_prompt=options.command != "ask")
    return {"done": 0, "needs_reply": 3}.get(result["status"], 1)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            sys.exit(execute(parser().parse_args()))
        finally:
            if sys.stdout and not sys.stdout.closed:
                sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
