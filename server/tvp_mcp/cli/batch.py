"""What `tvp-mcp call TOOL --images DIR --out FILE` does."""

import hashlib
import os
import secrets
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tvp_engine.api import ENGINE_TOOLS, PHOTO_TOOLS, PhotoArguments
from tvp_engine.engine import POLL_S, Engine
from tvp_gpu_tools.contract.declare import did_you_mean, validate
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.files import checksum
from tvp_gpu_tools.networks.cluster import Cluster
from tvp_gpu_tools.photos.paths import as_on_disk
from tvp_gpu_tools.photos.photo import SUFFIXES
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS
from tvp_mcp.cli import terminal
from tvp_mcp.cli.batch_file import NOT_THE_PHOTOS_FAULT, BatchFile, Row, Version, is_final
from tvp_mcp.clients.launch import models

AT_ONCE = 4
WIND_DOWN_S = 5
MOST_FAULTS_IN_A_ROW = 5


def run(engine: Engine, tool: str, arguments: dict[str, Any], options: Namespace) -> dict[str, Any]:
    if not (options.images and options.out):
        raise UserError("bad_input", "A batch needs both --images DIR and --out FILE.jsonl; add the other.")
    _check(engine, tool, arguments)
    settings = engine.services.settings
    folder, out = (as_on_disk(Path(name).expanduser()).resolve() for name in (options.images, options.out))
    used = [settings.detector, settings.segmenter, settings.depth_model]
    used += models(settings) if tool == "vqa" or tool not in BASE_TOOLS else []
    call = {"tool": tool, "arguments": arguments, "folder": str(folder), "models": used}
    try:
        photos, others = _photos(folder)
        with FileLock(settings.home / "locks" / f"batch-{hashlib.sha256(os.fsencode(out)).hexdigest()[:16]}", 0):
            file = BatchFile(out, call)
            kept = _fill(engine, file, photos, call)
    except Timeout:
        raise UserError("bad_input", f"Another batch is writing {out}; wait for it, or name another --out.") from None
    except OSError as error:
        raise UserError("bad_input", f"The batch cannot use a file ({error}); check --images and --out.") from None
    return _report([file.rows[name] for name in photos if name in file.rows], len(photos), kept, others, out)


def _check(engine: Engine, tool: str, arguments: dict[str, Any]) -> None:
    """A slip in the command is one error, not one for each photo."""
    if tool in ENGINE_TOOLS or "image" in arguments:
        raise UserError("bad_input", "--images supplies the photo; name a tool that takes one, and no other image.")
    if tool not in (names := [*PHOTO_TOOLS, *engine.services.tools.names()]):
        raise UserError("not_found", f"There is no tool '{tool[:60]}'{did_you_mean(tool, names)}.")
    declared = PHOTO_TOOLS.get(tool) or engine.offer(tool).tool.declaration
    shared = {name: value for name, value in arguments.items() if name in PhotoArguments.model_fields}
    validate(PhotoArguments, shared | {"image": "each"}, "the arguments")
    validate(declared.parameters, {name: arguments[name] for name in arguments if name not in shared}, tool)


def _photos(folder: Path) -> tuple[dict[str, Version], int]:
    """Each photo's version, by name, and how many other things the folder shows."""
    shown = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    found = {path.name: _version(path) for path in shown if path.suffix.lower() in SUFFIXES and path.is_file()}
    if not found:
        raise UserError("not_found", f"There is no photo in {folder}; name the folder that holds them directly.")
    return found, len(shown) - len(found)


def _version(path: Path) -> Version:
    status = path.stat()
    return Version([status.st_size, int(status.st_mtime)], checksum(path) if os.access(path, os.R_OK) else None)


def _fill(engine: Engine, file: BatchFile, photos: dict[str, Version], call: dict[str, Any]) -> int:
    """Add the missing rows, and give the number that were there. Retries go last, so they cannot block the rest."""
    same = {name: row for name, row in file.rows.items() if name in photos and photos[name].is_in(row)}
    again = {name: row.get("job_id") for name, row in same.items() if not is_final(row)}
    jobs = {name: again.get(name) for name in [*(name for name in photos if name not in same), *again]}
    kept, faults, tell = len(photos) - len(jobs), 0, terminal.Progress()
    for number, (name, result) in enumerate(_results(engine, call, jobs, tell), kept + 1):
        file.drop([name])
        file.add(name, {**asdict(photos[name]), **result})
        said = "waits for a model" if result["status"] == "needs_reply" else result["summary"].rstrip(".")
        tell(f"{number} of {len(photos)}, {name}: {said}")
        faults = faults + 1 if result.get("code") in NOT_THE_PHOTOS_FAULT else 0
        if faults == MOST_FAULTS_IN_A_ROW:
            break
    return kept


def _results(
    engine: Engine, call: dict[str, Any], jobs: dict[str, str | None], tell: terminal.Progress
) -> Iterator[tuple[str, Row]]:
    """Several photos at a time, as they finish. An earlier job is carried on, with the replies that it has."""
    worker, waiting, is_first = engine.services.perception.worker, list(reversed(jobs)), True
    at_once = max(AT_ONCE, 2 * worker.start()) if jobs and isinstance(worker, Cluster) else AT_ONCE
    running: dict[str, str] = {}
    try:
        while waiting or running:
            while waiting and len(running) < min(at_once, engine.services.settings.max_jobs):
                name = waiting.pop()
                running[name] = jobs[name] or f"b{secrets.token_hex(8)}"
                arguments = call["arguments"] | {"image": str(Path(call["folder"], name))}
                engine.services.jobs.ensure(running[name], call["tool"], arguments)
            for name, job_id in list(running.items()):
                result = engine.wait(job_id, POLL_S / len(running))
                if result["status"] != "running":
                    del running[name]
                    is_first = False
                    yield name, result
                elif is_first and result["progress"].startswith(("Downloading", "Loading")):
                    tell(result["progress"])
    finally:
        for job_id in running.values():
            engine.cancel(job_id)
        # A job that outlived the database would end in a traceback.
        deadline = time.monotonic() + WIND_DOWN_S
        while running and engine.is_busy and time.monotonic() < deadline:
            time.sleep(POLL_S)


def _report(rows: list[Row], photos: int, kept: int, others: int, out: Path) -> dict[str, Any]:
    tally = Counter(row["status"] for row in rows)
    counts = {"photos": photos, "done": tally["done"], "failed": tally["error"], "waiting": tally["needs_reply"]}
    lines = [f"{out} has rows for {len(rows)} of {photos} photos: {tally['done']} done and {tally['error']} failed."]
    lines += [f"{kept} rows were there already."] * bool(kept)
    lines += [f"Left out {others} other files and folders."] * bool(others)
    outcome = {"status": "done"}
    if unfinished := [row for row in rows if not is_final(row)]:
        code, cause = unfinished[-1].get("code"), unfinished[-1]["summary"]
        if code is None:
            code, cause = "needs_model", "No model is connected; add --model, or answer `tvp-mcp relay`'s requests."
        lines.append(f"{cause} Then run this again for the {len(unfinished) + photos - len(rows)} that are unfinished.")
        outcome = {"status": "error", "code": code}
    return {**outcome, "summary": " ".join(lines), "out": str(out), **counts, "resumed": kept}
