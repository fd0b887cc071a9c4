"""From answers and truths to the figures of a report."""

import itertools
import statistics
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypedDict

import numpy as np
from radon.visitors import ComplexityVisitor

from tvp_engine.batches.datasets import Entry
from tvp_engine.evaluation.runs import ArmRun, Line, ToolFacts
from tvp_engine.evaluation.truth import Truth
from tvp_engine.values.definition import calls_in
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

RESAMPLES = 2000
COLUMNS = {
    "Yes/no": ("yes_no", "strict"),
    "Choice": ("choice", "strict"),
    "Count": ("count", "strict"),
    "Float MRA": ("float", "mra"),
    "Float within 10%": ("float", "strict"),
    "Length within 2x": ("rough_length", "strict"),
}


class Totals(TypedDict):
    """In percent, as all shares here are, with 95% intervals."""

    questions: int
    strict: float
    strict_interval: list[float]
    mra: float
    mra_interval: list[float]


class Programs(TypedDict):
    count: int
    only_learned: float | None
    median_complexity: float | None
    complexities: dict[int, int]


class Pass(Totals, Programs):
    pass


class Difference(Totals):
    arm: str
    against: str


class ArmFigures(Totals):
    columns: dict[str, dict[Literal["questions", "score"], float | None]]
    answered: dict[str, float | None]
    failures: dict[str, int]
    """How many questions have no answer, by code."""
    per_answer: dict[str, float]
    passes: dict[int, Pass]
    programs: Programs
    tools: dict[str, ToolFacts]
    ratings: dict[int, dict[Literal["questions", "strict"], float | None]]
    by: dict[str, dict[str, Totals]]


class Figures(TypedDict):
    dataset: str
    arms: dict[str, ArmFigures]
    differences: list[Difference]


@dataclass(frozen=True)
class Scored:
    entry: Entry
    truth: Truth
    line: Line
    strict: float
    mra: float

    @property
    def failure(self) -> str | None:
        """The code of what kept it from having an answer."""
        return self.line.result.get("code", "no_answer") if self.line.result.get("answer") is None else None

    @property
    def holds(self) -> bool | None:
        """Whether a number's interval holds the truth, if it has one."""
        if self.truth.kind != "float" or not (interval := self.line.result.get("interval")):
            return None
        low, high = (self.truth.number(end, self.line.result.get("unit")) for end in interval)
        return bool(low <= self.truth.value <= high)


def score(run: ArmRun, entries: Mapping[str, Entry], truths: Mapping[str, Truth]) -> dict[int, list[Scored]]:
    """By pass. A failure has no answer, and so is wrong."""
    passes = defaultdict(list)
    for line in run.lines:
        truth = truths[line.id]
        scores = truth.scores(line.result.get("answer"), line.result.get("unit"))
        passes[line.number].append(Scored(entries[line.id], truth, line, *scores))
    return dict(sorted(passes.items()))


def final(passes: Mapping[int, list[Scored]]) -> list[Scored]:
    """Each question's last answer."""
    return list({each.line.id: each for answers in passes.values() for each in answers}.values())


def of_arm(run: ArmRun, passes: Mapping[int, list[Scored]], by: Sequence[str]) -> ArmFigures:
    answers, lines = final(passes), run.lines
    answered = [each for each in answers if not each.failure]
    usage = sum(map(Counter, [line.usage for line in lines] + list(run.record.get("upkeep", {}).values())), Counter())
    groups = {column: _grouped(answers, partial(_category, column)) for column in by}
    return {
        **totals(answers),
        "columns": {
            name: {"questions": len(group), "score": _percent([getattr(each, field) for each in group])}
            for name, (kind, field) in COLUMNS.items()
            if (group := [each for each in answers if each.truth.kind == kind])
        },
        "answered": {
            "questions": len(answered),
            "strict": _percent([each.strict for each in answered]),
            "floats": len(floats := [each.strict for each in answered if each.truth.kind == "float"]),
            "floats_within_10": _percent(floats),
            "intervals": len(held := [each.holds for each in answered if each.holds is not None]),
            "intervals_hold": _percent(held),
        },
        "failures": dict(Counter(each.failure for each in answers if each.failure).most_common()),
        "per_answer": {name: total / len(lines) for name, total in usage.items()}
        | {"seconds": statistics.median(line.seconds for line in lines)},
        "passes": {number: {**totals(group), **programs(run, group)} for number, group in passes.items()},
        "programs": programs(run, answers),
        "tools": run.record.get("tools", {}),
        "ratings": {
            rating: {"questions": len(group), "strict": _percent([_own_score(each) for each in group])}
            for rating, group in _grouped(
                [each for each in answers if "rating" in each.line.result], lambda each: int(each.line.result["rating"])
            ).items()
        },
        "by": {column: {value: totals(group) for value, group in groups[column].items()} for column in by},
    }


def totals(answers: Sequence[Scored]) -> Totals:
    return _estimates(answers, [(each.strict, each.mra) for each in answers], least=0)


def differences(arms: Mapping[str, list[Scored]]) -> list[Difference]:
    """Each later arm less each earlier one, on the questions that both were asked."""
    found = []
    for first, second in itertools.combinations(arms, 2):
        others = {each.line.id: each for each in arms[first]}
        if both := [each for each in arms[second] if each.line.id in others]:
            gains = [(each.strict - others[each.line.id].strict, each.mra - others[each.line.id].mra) for each in both]
            found.append(Difference(arm=second, against=first, **_estimates(both, gains, least=-1)))
    return found


def programs(run: ArmRun, answers: Sequence[Scored]) -> Programs:
    sources = [source for each in answers if (source := each.line.result.get("program"))]
    learned = [
        (calls & run.record.get("tools", {}).keys(), calls & BASE_TOOLS.keys()) for calls in map(calls_in, sources)
    ]
    complexities = [ComplexityVisitor.from_code(source).total_complexity for source in sources]
    return {
        "count": len(sources),
        "only_learned": _percent([bool(ours and not base) for ours, base in learned]),
        "median_complexity": statistics.median(complexities) if sources else None,
        "complexities": dict(sorted(Counter(complexities).items())),
    }


def _estimates(answers: Sequence[Scored], values: Sequence[tuple[float, float]], least: float) -> Totals:
    """Means of values from `least` to 1, with 95% intervals from a Bayesian bootstrap.

    Whole photos are weighed, as questions about one photo err together. Resampling alone would make a few photos that
    agree look certain, so each end is found with one more photo, whose scores are all at that extreme.
    """
    photos = np.unique([each.entry.asked.image for each in answers], return_inverse=True)[1]
    sums = np.zeros((photos.max() + 1, 3))
    np.add.at(sums, photos, np.column_stack([values, np.ones(len(values))]))
    weights, ends = np.random.default_rng(0).dirichlet(np.ones(len(sums) + 1), RESAMPLES), []
    for extreme, share in ((least, 0.025), (1, 0.975)):
        drawn = weights @ np.vstack([sums, sums[:, 2].mean() * np.array([extreme, extreme, 1])])
        ends.append(np.quantile(drawn[:, :2] / drawn[:, 2:], share, axis=0))
    intervals = 100 * np.transpose(ends)
    strict, mra = (100 * np.mean(values, axis=0)).tolist()
    return {
        "questions": len(answers),
        "strict": strict,
        "strict_interval": intervals[0].tolist(),
        "mra": mra,
        "mra_interval": intervals[1].tolist(),
    }


def _category(column: str, answer: Scored) -> str:
    value = answer.entry.row.get(column)
    return "none" if value in (None, "") else unicodedata.normalize("NFKC", str(value)).casefold().strip(" .")


def _own_score(answer: Scored) -> float:
    """Of the program that was rated, whatever the reviewer then made of its value."""
    result = answer.line.result
    return answer.truth.scores((result.get("measured") or {}).get("value", result["answer"]), result.get("unit"))[0]


def _grouped(answers: Sequence[Scored], key: Callable[[Scored], Any]) -> dict[Any, list[Scored]]:
    return {value: list(group) for value, group in itertools.groupby(sorted(answers, key=key), key)}


def _percent(values: Sequence[float]) -> float | None:
    return 100 * statistics.fmean(values) if values else None
