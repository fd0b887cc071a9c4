"""Running one arm over the questions, in a data folder of its own, and keeping a line for each answer."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypedDict

import tomlkit
from pydantic import BaseModel, JsonValue

from tvp_engine.arms.table import ARMS
from tvp_engine.batches.datasets import Asked
from tvp_engine.batches.question_batch import QuestionBatch
from tvp_engine.engine import Engine
from tvp_engine.learning.evolve import Step
from tvp_engine.services import Services
from tvp_engine.settings import Settings
from tvp_engine.store.home import make_private
from tvp_engine.store.jobs import EVOLVE
from tvp_engine.store.quick_reader import STARTER
from tvp_engine.store.starter import begin_library
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.progress import Listener
from tvp_gpu_tools.files import checksum, write_whole
from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.photos.photo import existing_file

UNCAPPED = {"daily_learning_calls": 10**9, "request_expiry_s": 7 * 24 * 3600}
PAPER = {"min_similarity": 0.8, "cluster_similarity": 0.8, "max_model_calls": 100}
GUESSED_FROM, GUESSED_AT_ONCE = 60, 15
PASSING_FAULTS = ("provider_error", "worker_error", "library_error", "cancelled", "expired")
"""A question that failed for one of these counts as wrong, and is tried again when the run is resumed."""
INCIDENTAL = {
    "home",
    "ray",
    "device",
    "cache_mb",
    "idle_s",
    "wait_s",
    "max_jobs",
    "roots",
    "model_timeout_s",
    *UNCAPPED,
}
"""Settings that a resumed run may change."""


class Plan(BaseModel, frozen=True):
    passes: int = 1
    seed: int = 0
    concurrency: int = 4
    effort: str = "normal"
    library: Path | None = None


class ToolFacts(TypedDict):
    status: str
    examples: int


class Record(TypedDict, total=False):
    """A run's `run.json`, which also holds the networks' `Description`."""

    setup: dict[str, JsonValue]
    versions: dict[str, str]
    tools: dict[str, ToolFacts]
    upkeep: dict[str, dict[str, int]]
    """What each step of learning used, by job."""


class Line(BaseModel, frozen=True):
    id: str
    number: int = 1
    """Of the pass."""
    photo_checksum: str | None = None
    result: Result
    seconds: float = 0.0
    usage: dict[str, int] = {}
    tools_made: int = 0
    tools_active: int = 0
    picture: str | None = None


@dataclass(frozen=True)
class ArmRun:
    name: str
    record: Record
    lines: list[Line]
    """The newest line for each question and pass, in the order that they finished."""

    @staticmethod
    def read(folder: Path) -> "ArmRun":
        path = folder / "results.jsonl"
        whole = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        lines = {(line.id, line.number): line for line in map(Line.model_validate_json, whole)}
        return ArmRun(folder.name, json.loads((folder / "run.json").read_bytes()), list(lines.values()))


def library_named(name: str) -> Path:
    return STARTER if name == "starter" else existing_file(name, "a library.db")


def fingerprint(questions: Sequence[Asked]) -> str:
    """The same wherever the data set's folder is."""
    rows = sorted((each.id, Path(each.image).name, each.question) for each in questions)
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]


def holds_run(folder: Path) -> bool:
    """The record is the first thing that a run writes in its folder."""
    try:
        record = json.loads((folder / "run.json").read_bytes())
        return "tvp-mcp" in record["versions"] and "dataset" in record["setup"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def run_arm(
    base: Settings, folder: Path, dataset: str, questions: Sequence[Asked], plan: Plan, eyes: Perception, tell: Listener
) -> None:
    name = folder.name
    if folder.exists() and not holds_run(folder) and (folder.is_file() or any(folder.iterdir())):
        raise UserError("bad_input", f"{folder} is there already, and holds no run; move it, or name another --out.")
    own = {
        key: value
        for key, value in (UNCAPPED | PAPER if name == "paper" else UNCAPPED).items()
        if key not in base.model_fields_set
    }
    settings = base.model_copy(update={**own, "arm": name, "home": folder, "starter": False})
    record = _record(settings, dataset, plan, eyes)
    make_private(folder)
    if plan.library:
        begin_library(folder, plan.library)
    # A relay reply may be taken by another process, which has to work the same way.
    stored = settings.model_dump(mode="json", exclude={"home"}, exclude_defaults=True)
    write_whole(folder / "settings.toml", tomlkit.dumps(stored).encode())
    services = Services(settings, eyes)
    try:
        batch = QuestionBatch(Engine(services), plan.concurrency, tell)
        if name == "inductive" and not settings.frozen and not ArmRun.read(folder).lines:
            for start in range(0, min(len(questions), GUESSED_FROM), GUESSED_AT_ONCE):
                step = Step(members=[], questions=[each.question for each in questions[start:][:GUESSED_AT_ONCE]])
                if (guessed := batch.finish(EVOLVE, step.model_dump()))["status"] == "error":
                    raise UserError(guessed["code"], guessed["summary"])
        learns = ARMS[name].uses_examples and not settings.frozen
        for number in range(1, plan.passes + 1 if learns else 2):
            _run_pass(services, batch, questions, number, plan, tell)
    finally:
        record["tools"] = {
            tool: {"status": services.tools.get(tool)["status"], "examples": len(services.examples.ids_calling(tool))}
            for tool in services.tools.names()
        }
        upkeep = services.jobs.ids_of(EVOLVE)
        record["upkeep"] = record.get("upkeep", {}) | {each: services.calls.usage(each) for each in upkeep}
        write_whole(folder / "run.json", json.dumps(record, indent=2).encode())
        services.close()


def _run_pass(
    services: Services, batch: QuestionBatch, questions: Sequence[Asked], number: int, plan: Plan, tell: Listener
) -> None:
    folder = services.settings.home
    lines = [line for line in ArmRun.read(folder).lines if line.result.get("code") not in PASSING_FAULTS]
    done = {line.id: line.photo_checksum for line in lines if line.number == number}
    # The answer stands if its photo is out of reach now, but not if another has taken its name.
    left = [
        each for each in questions if each.id not in done or batch.checksum(each.image) not in (None, done[each.id])
    ]
    with (folder / "results.jsonl").open("ab+") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)  # A run that was killed may have left half a line.
        answers = batch.answer(left, number, effort=plan.effort)
        for count, (asked, answered) in enumerate(answers, len(questions) - len(left) + 1):
            result = answered.result
            picture = next((Path(path) for path in result.get("pictures", []) if Path(path).exists()), None)
            if picture:  # Those in the data folder are cleared after a week.
                (folder / "report").mkdir(exist_ok=True)
                shutil.copy(picture, folder / "report")
            line = Line(
                id=asked.id,
                photo_checksum=batch.checksum(asked.image),
                number=number,
                result=result,
                seconds=answered.seconds,
                usage=services.calls.usage(result.get("job_id", "")),
                tools_made=len(services.tools.names()),
                tools_active=len(services.tools.listed()),
                picture=picture and f"{folder.name}/report/{picture.name}",
            )
            file.write(line.model_dump_json().encode() + b"\n")
            file.flush()
            tell(f"{folder.name}, pass {number}: {count} of {len(questions)}")


def _record(settings: Settings, dataset: str, plan: Plan, eyes: Perception) -> Record:
    """What the arm was run with. Answers from different set-ups are never mixed."""
    setup: dict[str, JsonValue] = {
        "dataset": dataset,
        "seed": plan.seed,
        "effort": plan.effort,
        "library": checksum(plan.library)[:16] if plan.library else None,
        **settings.model_dump(mode="json", exclude=INCIDENTAL),
    }
    if (path := settings.home / "run.json").exists():
        record = ArmRun.read(settings.home).record
        if changed := [key for key, value in record["setup"].items() if setup.get(key) != value]:
            raise UserError("bad_input", f"{settings.home} holds a run with another {changed[0]}; name another --out.")
        return record
    versions = {package: version(package) for package in ("tvp-mcp", "torch", "transformers")}
    if settings.arm != "direct":
        eyes.worker.call("fetch_weights", photo="setup")
    record = Record(setup=setup, versions=versions)
    record.update(eyes.worker.call("describe", photo="setup"))
    write_whole(path, json.dumps(record, indent=2).encode())
    return record
