"""An evaluation's figures as text, as a page and as a spreadsheet."""

import base64
import csv
import io
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tvp_engine.evaluation.figures import COLUMNS, Figures, Scored, Totals
from tvp_engine.evaluation.marking import cause, mark
from tvp_engine.evaluation.plots import plots
from tvp_engine.evaluation.runs import ArmRun
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.files import checksum
from tvp_gpu_tools.ledger import Ledger

Table = list[list[str]]
FILES = {
    "figures.json": rb'{\n  "dataset": ".*",\n  "arms": {\n',
    "report.html": rb"<!doctype html>\n(.*\n){4}<title>.*: tvp-mcp evaluation</title>",
    "answers.csv": rb"\xef\xbb\xbfarm,id,question,truth,answer,unit,strict,mra\r\n",
}
"""A report's files, with how each began in the versions that had no ledger."""


def refuse_to_overwrite(out: Path) -> None:
    """Before any question is asked, since a run may take hours."""
    ledger, paths = Ledger(out), [out / name for name in FILES]
    if not ledger.is_begun and all(path.is_file() and re.match(FILES[path.name], path.read_bytes()) for path in paths):
        for path in paths:
            ledger.enter(path, checksum(path))
        ledger.begin()
    for path in filter(ledger.is_users, paths):
        raise UserError("bad_input", f"The report would replace your own {path}; move it, or name another --out.")


def tables(figures: Figures) -> dict[str, Table]:
    """By title, each with its header first."""
    arms = figures["arms"]
    columns = [name for name in COLUMNS if any(name in arm["columns"] for arm in arms.values())]
    totals = ["Questions", "Strict", "MRA total"]
    found = {
        "Accuracy in %, with 95% intervals": [["Arm", *totals, *columns]]
        + [
            [name, *_totals(arm), *(_shown(arm["columns"].get(column, {}).get("score")) for column in columns)]
            for name, arm in arms.items()
        ],
        "Questions with no answer, which count as wrong": [["Reason", "Arm", "Questions"]]
        + [[cause(code), name, str(count)] for name, arm in arms.items() for code, count in arm["failures"].items()],
        "Paired differences": [["Arms", *totals]]
        + [[f"{each['arm']} - {each['against']}", *_totals(each, "+")] for each in figures["differences"]],
        "Where it answers": [["Arm", "Answered", "Strict", "Floats", "Within 10%", "Intervals", "That hold"]]
        + [[name, *map(_shown, arm["answered"].values())] for name, arm in arms.items()],
        "Cost of an answer, upkeep included, and programs": [
            ["Arm", "Model calls", "Tokens in", "Tokens out", "Seconds", "Only learned tools", "Complexity"]
        ]
        + [
            [name]
            + [_shown(arm["per_answer"].get(f)) for f in ("model_calls", "input_tokens", "output_tokens", "seconds")]
            + [_shown(arm["programs"]["only_learned"]), _shown(arm["programs"]["median_complexity"])]
            for name, arm in arms.items()
            if name != "predictions"
        ],
    }
    for name, arm in arms.items():
        for column, groups in arm["by"].items():
            table = found.setdefault(f"By {column}", [[column, "Arm", *totals]])
            table[1:] = sorted([*table[1:], *([value, name, *_totals(group)] for value, group in groups.items())])
        for tool, facts in arm["tools"].items():
            table = found.setdefault("Tools", [["Tool", "Arm", "Status", "Examples"]])
            table.append([tool, name, facts["status"], str(facts["examples"])])
    return {title: table for title, table in found.items() if len(table) > 1}


def in_text(figures: Figures) -> str:
    blocks = []
    for title, table in tables(figures).items():
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        rows = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
        blocks.append("\n".join([title, *rows]))
    return "\n\n".join(blocks)


def write_report(out: Path, figures: Figures, runs: Mapping[str, ArmRun], answers: Mapping[str, list[Scored]]) -> None:
    ledger = Ledger(out, mode=0o666)
    ledger.begin()
    ledger.write(out / "figures.json", json.dumps(figures, indent=2).encode())
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template("report.jinja").render(
        dataset=figures["dataset"],
        tables=tables(figures),
        plots={title: base64.b64encode(svg).decode() for title, svg in plots(figures["arms"], runs).items()},
        runs=runs,
        answers=answers,
        mark=mark,
    )
    ledger.write(out / "report.html", page.encode())
    sheet = csv.writer(text := io.StringIO())
    sheet.writerow(["arm", "id", "question", "truth", "answer", "unit", "strict", "mra", "failure"])
    for name, scored in answers.items():
        for each in scored:
            said, failure = _in_truths_unit(each), mark(each).remark if each.failure else None
            cells = name, each.line.id, each.entry.asked.question, each.truth.value, *said, each.strict, each.mra
            sheet.writerow(map(_as_cell, [*cells, failure]))
    ledger.write(out / "answers.csv", text.getvalue().encode("utf-8-sig"))


def _in_truths_unit(scored: Scored) -> tuple[object, str | None]:
    """The answer and the unit, which holds for the truth beside it too."""
    answer, unit = map(scored.line.result.get, ("answer", "unit"))
    if not scored.truth.unit:
        return answer, unit
    number = scored.truth.number(answer, unit)
    return answer if math.isnan(number) else number, scored.truth.unit


def _as_cell(cell: object) -> object:
    if isinstance(cell, float) and not cell.is_integer():
        return float(f"{cell:.6g}")
    # A spreadsheet would run text that starts like a formula.
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-=+@]", cell) else cell


def _totals(totals: Totals, sign: str = "") -> list[str]:
    def ranged(mean: float, interval: list[float]) -> str:
        return f"{mean:{sign}z.1f} ({interval[0]:{sign}z.1f} to {interval[1]:{sign}z.1f})"

    strict, mra = ranged(totals["strict"], totals["strict_interval"]), ranged(totals["mra"], totals["mra_interval"])
    return [str(totals["questions"]), strict, mra]


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)
