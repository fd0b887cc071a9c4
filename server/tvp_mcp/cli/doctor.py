"""What `tvp-mcp doctor` does. It downloads nothing, and sends nothing to a model."""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters, stdio_client

from tvp_engine.engine import Engine
from tvp_engine.models.providers import connect
from tvp_engine.settings import Settings
from tvp_engine.values.outcome import Outcome, done
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.perception import Worker, start_worker
from tvp_gpu_tools.networks.settings import Description
from tvp_mcp.cli import terminal
from tvp_mcp.clients.configs import Entry
from tvp_mcp.clients.launch import launch

HANDSHAKE_S = 60
ONE_ACTOR = "doctor"
"""On a Ray cluster, the network must run on the node where its weights were seen."""


def run(settings: Settings, options: Namespace) -> Outcome:
    worker, tell = start_worker(settings), terminal.Progress()
    described = cache(lambda: worker.call("describe", photo=ONE_ACTOR))
    checks: dict[str, Callable[[], str]] = {
        "device": lambda: _device(described(), settings, worker),
        "weights": lambda: _weights(described()["revisions"]),
        "model": lambda: _models(settings, worker),
        "library": lambda: _library(settings),
        "handshake": lambda: handshake(launch(settings, options)),
    }
    found, codes = {}, []
    try:
        for name, check in checks.items():
            tell(f"Checking the {name}")
            try:
                found[name] = {"ok": True, "summary": check()}
            except UserError as error:
                found[name] = {"ok": False, "summary": error.message}
                codes.append(error.code)
    finally:
        worker.stop()
    lines = [f"{'ok' if each['ok'] else 'FAIL':<4}  {name:<9}  {each['summary']}" for name, each in found.items()]
    outcome = done(*lines, checks=found)
    return outcome | {"status": "error", "code": codes[0]} if codes else outcome


def _device(described: Description, settings: Settings, worker: Worker) -> str:
    """torch accepts the name of a device that is not there, so the smallest network is run on it."""
    where = f"{described['device']}, in {described['precision']}"
    if described["revisions"][settings.embedder] is None:
        return f"{where}; not tried, for lack of weights."
    worker.call("embed", "How tall is it?", photo=ONE_ACTOR)
    return f"A network ran on {where}."


def _weights(revisions: dict[str, str | None]) -> str:
    if missing := [model for model, commit in revisions.items() if commit is None]:
        raise UserError(
            "worker_error",
            f"Not downloaded: {', '.join(missing)}; run `tvp-mcp install CLIENT`, or set HF_HOME to where they are.",
        )
    return f"All {len(revisions)} networks are on disk."


def _models(settings: Settings, worker: Worker) -> str:
    """Making a provider looks for its key, and sends no request."""
    notes = {"relay": "your MCP client's model, with no key", "local": "loaded when it is first asked"}
    lines = []
    for model in settings.language_models:
        connect(model, settings, worker)
        lines.append(f"{model}: {notes.get(model.partition(':')[0], 'set up, but not called')}")
    return "; ".join(lines) + "."


def _library(settings: Settings) -> str:
    """Opening it checks it."""
    try:
        engine = Engine.open(settings)
    except OSError as error:
        raise UserError("library_error", f"{settings.home} cannot be used ({error}); set TVP_HOME.") from None
    with closing(engine):
        return f"{len(engine.library.listed())} tools and {engine.library.example_count()} examples in {settings.home}."


def handshake(entry: Entry) -> str:
    """Start the server as a desktop client does, and list its tools. Listing never starts the learner."""

    async def count_tools() -> int:
        server = StdioServerParameters.model_validate({**entry, "cwd": Path.home().anchor})
        with anyio.fail_after(HANDSHAKE_S):
            async with Client(stdio_client(server, log), mode="legacy") as client:
                return len((await client.list_tools()).tools)

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            return f"The server started and listed {anyio.run(count_tools)} tools."
        except Exception as error:
            log.seek(0)
            cause = log.read().strip().rpartition("\n")[2][:200].rstrip(".") or type(error).__name__
            raise UserError(
                "internal", f"The server did not answer ({cause}); reinstall tvp-mcp for {entry['command']}."
            ) from error
