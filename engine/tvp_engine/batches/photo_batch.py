"""One tool on every photo in a folder, with a row for each in a file."""

import hashlib
import os
import secrets
from collections import Counter
from contextlib import closing
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from tvp_engine.api import ENGINE_TOOLS
from tvp_engine.batches.batch_file import NOT_THE_PHOTOS_FAULT, BatchCall, BatchFile, Row, Version, is_final
from tvp_engine.batches.runner import Call, Runner
from tvp_engine.engine import Engine
from tvp_engine.values.inputs import PhotoArguments
from tvp_engine.values.outcome import Outcome, Result, done
from tvp_gpu_tools.contract.declare import validate
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.progress import Listener
from tvp_gpu_tools.files import checksum
from tvp_gpu_tools.networks.cluster import Cluster
from tvp_gpu_tools.photos.photo import SUFFIXES
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

AT_ONCE = 4
MOST_FAULTS_IN_A_ROW = 5


def call_on_folder(
    engine: Engine, tool: str, arguments: dict[str, object], folder: Path, out: Path, tell: Listener
) -> Outcome:
    _check(engine, tool, arguments)
    settings = engine.settings
    models = [settings.detector, settings.segmenter, settings.depth_model]
    if tool == "vqa" or tool not in BASE_TOOLS:
        models += settings.language_models
    call = BatchCall(tool=tool, arguments=arguments, folder=str(folder), models=models)
    try:
        photos, others = _photos(folder)
        with FileLock(settings.home / "locks" / f"batch-{hashlib.sha256(os.fsencode(out)).hexdigest()[:16]}", 0):
            file = BatchFile(out, call)
            kept = _fill(engine, file, photos, call, tell)
    except Timeout:
        raise UserError("bad_input", f"Another batch is writing {out}; wait for it, or name another --out.") from None
    except OSError as error:
        raise UserError("bad_input", f"The batch cannot use a file ({error}); check --images and --out.") from None
    return _report([file.rows[name] for name in photos if name in file.rows], len(photos), kept, others, out)


def _check(engine: Engine, tool: str, arguments: dict[str, object]) -> None:
    """A slip in the command is one error, not one for each photo."""
    if tool in ENGINE_TOOLS or "image" in arguments:
        raise UserError("bad_input", "--images supplies the photo; name a tool that takes one, and no other image.")
    arguments = engine.as_meant(tool, arguments)
    shared = {name: value for name, value in arguments.items() if name in PhotoArguments.model_fields}
    validate(PhotoArguments, shared | {"image": "each"}, "the arguments")
    validate(
        engine.declaration(tool).parameters, {name: arguments[name] for name in arguments if name not in shared}, tool
    )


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


def _fill(engine: Engine, file: BatchFile, photos: dict[str, Version], call: BatchCall, tell: Listener) -> int:
    """Add the missing rows, and give the number that were there. Retries go last, so they cannot block the rest."""
    same = {name: row for name, row in file.rows.items() if name in photos and photos[name].is_in(row)}
    again = {name: row.get("job_id") for name, row in same.items() if not is_final(row)}
    left = [*(name for name in photos if name not in same), *again]
    kept = number = len(photos) - len(left)
    faults, tell_once = 0, cache(tell)

    def call_on(name: str) -> Call:
        """An earlier job is carried on, with the replies that it has."""
        arguments = call["arguments"] | {"image": str(Path(call["folder"], name))}
        return Call(name, again.get(name) or f"b{secrets.token_hex(8)}", call["tool"], arguments)

    def is_over(state: Result) -> bool:
        if state["status"] == "running" and number == kept:  # The first photo may wait for a download.
            tell_once(state["progress"])
        return bool(state["status"] != "running")

    def at_once() -> int:
        worker = engine.services.perception.worker
        return max(AT_ONCE, 2 * worker.start()) if isinstance(worker, Cluster) else AT_ONCE

    with closing(Runner(engine, at_once, is_over)) as runner:
        for number, finished in enumerate(runner.results(map(call_on, left)), kept + 1):
            name, result = finished.name, finished.result
            file.add(name, photos[name], result)
            said = "waits for a model" if result["status"] == "needs_reply" else result["summary"].rstrip(".")
            tell(f"{number} of {len(photos)}, {name}: {said}")
            faults = faults + 1 if result.get("code") in NOT_THE_PHOTOS_FAULT else 0
            if faults == MOST_FAULTS_IN_A_ROW:
                break
    return kept


def _report(rows: list[Row], photos: int, kept: int, others: int, out: Path) -> Outcome:
    tally = Counter(row["status"] for row in rows)
    counts = {"photos": photos, "done": tally["done"], "failed": tally["error"], "waiting": tally["needs_reply"]}
    lines = [f"{out} has rows for {len(rows)} of {photos} photos: {tally['done']} done and {tally['error']} failed."]
    if kept:
        lines.append(f"{kept} rows were there already.")
    if others:
        lines.append(f"Left out {others} other files and folders.")
    code = None
    if unfinished := [row for row in rows if not is_final(row)]:
        code, cause = unfinished[-1].get("code"), unfinished[-1]["summary"]
        if code is None:
            code, cause = "needs_model", "No model is connected; add --model, or answer `tvp-mcp relay`'s requests."
        lines.append(f"{cause} Then run this again for the {len(unfinished) + photos - len(rows)} that are unfinished.")
    outcome = done(" ".join(lines), out=str(out), **counts, resumed=kept)
    return outcome | {"status": "error", "code": code} if code else outcome
