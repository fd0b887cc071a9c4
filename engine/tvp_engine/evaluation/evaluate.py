"""An evaluation from start to finish: run the arms, then score every run in the output folder."""

import os
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from tvp_engine.arms.table import ARMS
from tvp_engine.batches.datasets import Entry, read_dataset
from tvp_engine.batches.tables import read_rows
from tvp_engine.evaluation import figures
from tvp_engine.evaluation.report import in_text, refuse_to_overwrite, write_report
from tvp_engine.evaluation.runs import ArmRun, Line, Plan, fingerprint, holds_run, run_arm
from tvp_engine.evaluation.truth import truths
from tvp_engine.settings import Settings
from tvp_engine.values.outcome import Outcome, done
from tvp_gpu_tools.contract.declare import did_you_mean
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.progress import Listener
from tvp_gpu_tools.files import checksum
from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.photos.paths import real_file

BREAKDOWNS = ("category", "subcategory", "difficulty")


class Evaluation:
    def __init__(self, dataset: Path, out: Path, by: Sequence[str] = ()) -> None:
        self._name, self._out = dataset.name, out
        refuse_to_overwrite(out)
        self._entries: dict[str, Entry] = {entry.asked.id: entry for entry in read_dataset(dataset, out / "images")}
        self._truths = truths(list(self._entries.values()))
        self._fingerprint = fingerprint([entry.asked for entry in self._entries.values()])
        columns = sorted({column for entry in self._entries.values() for column in entry.row})
        self._by = [name.casefold() for name in by] or [name for name in BREAKDOWNS if name in columns]
        for name in set(self._by) - set(columns):
            raise UserError("bad_input", f"{dataset} has no column '{name}'{did_you_mean(name, columns)}.")

    def run(
        self, settings: Settings, arm: str, plan: Plan, limit: int | None, eyes: Perception, tell: Listener
    ) -> None:
        """The seed decides the order, and so which questions a limit leaves."""
        questions = [entry.asked for entry in self._entries.values()]
        random.Random(plan.seed).shuffle(questions)
        run_arm(settings, self._out / arm, self._fingerprint, questions[:limit], plan, eyes, tell)

    def report(self, predictions: Path | None = None) -> Outcome:
        runs = {name: ArmRun.read(self._out / name) for name in ARMS if holds_run(self._out / name)}
        runs = {name: self._without_replaced_photos(run) for name, run in runs.items()}
        runs = {
            name: run for name, run in runs.items() if run.lines and run.record["setup"]["dataset"] == self._fingerprint
        }
        if predictions:
            runs = {"predictions": self._predicted(predictions), **runs}
        if not runs:
            raise UserError("not_found", f"{self._out} holds no run on this data set; name some --arms.")
        passes = {name: figures.score(run, self._entries, self._truths) for name, run in runs.items()}
        answers = {name: self._in_order(figures.final(each)) for name, each in passes.items()}
        found: figures.Figures = {
            "dataset": self._name,
            "arms": {name: figures.of_arm(run, passes[name], self._by) for name, run in runs.items()},
            "differences": figures.differences(answers),
        }
        write_report(self._out, found, runs, answers)
        page = str(self._out / "report.html")
        return done(in_text(found), "", f"Report: {page}", **found, report=page)

    def _in_order(self, answers: list[figures.Scored]) -> list[figures.Scored]:
        """The data set's, whatever order they were asked in."""
        by_id = {each.line.id: each for each in answers}
        return [by_id[name] for name in self._entries if name in by_id]

    def _without_replaced_photos(self, run: ArmRun) -> ArmRun:
        def stands(line: Line) -> bool:
            entry = self._entries.get(line.id)
            now = self._checksums.get(entry.asked.image) if entry else None
            return now is None or line.photo_checksum in (None, now)

        return replace(run, lines=list(filter(stands, run.lines)))

    @cached_property
    def _checksums(self) -> dict[str, str]:
        """Of the photos that are files."""
        files = {image: real_file(Path(image)) for image in {each.asked.image for each in self._entries.values()}}
        return {image: checksum(file) for image, file in files.items() if file and os.access(file, os.R_OK)}

    def _predicted(self, path: Path) -> ArmRun:
        """Another system's answers. A question that it leaves out counts as wrong."""
        given = {}
        for where, row in read_rows(path, "prediction"):
            if (name := str(row.get("id"))) not in self._entries or name in given or "prediction" not in row:
                raise UserError("bad_input", f"{where} needs a prediction, and the id of a question that has none yet.")
            given[name] = row["prediction"]
        return ArmRun("predictions", {}, [Line(id=name, result={"answer": given.get(name)}) for name in self._entries])
