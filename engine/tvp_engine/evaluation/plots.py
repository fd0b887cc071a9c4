"""The report's plots, as SVG."""

import io
from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tvp_engine.evaluation.figures import ArmFigures
from tvp_engine.evaluation.runs import ArmRun


def plots(arms: Mapping[str, ArmFigures], runs: Mapping[str, ArmRun]) -> dict[str, bytes]:
    """By title, leaving out any that has nothing to show."""
    colours = {name: f"C{index}" for index, name in enumerate(arms)}

    def accuracy(axes: Axes) -> None:
        strict = np.array([(arm["strict"], *arm["strict_interval"]) for arm in arms.values()]).T
        mra = np.array([(arm["mra"], *arm["mra_interval"]) for arm in arms.values()]).T
        for rows, label, shift, alpha in ((strict, "Strict", -0.2, 1), (mra, "MRA", 0.2, 0.45)):
            places, reach = np.arange(len(arms)) + shift, np.abs(rows[1:] - rows[0])
            axes.bar(places, rows[0], 0.4, yerr=reach, color=[*colours.values()], alpha=alpha, label=label)
        axes.set_xticks(range(len(arms)), [f"{name}\n({arm['questions']})" for name, arm in arms.items()])
        axes.set(ylabel="%", ylim=(0, 112))

    def by_pass(field: Literal["strict", "only_learned"]) -> Callable[[Axes], None]:
        def draw(axes: Axes) -> None:
            for name, arm in arms.items():
                if points := {n: value for n, each in arm["passes"].items() if (value := each[field]) is not None}:
                    axes.plot([*points], [*points.values()], "o-", color=colours[name], label=name, clip_on=False)
            axes.set(xlabel="Pass", ylabel="%", ylim=(0, 100))
            axes.set_xticks(sorted({number for arm in arms.values() for number in arm["passes"]}))

        return draw

    def complexity(axes: Axes) -> None:
        for name, arm in arms.items():
            if counts := arm["programs"]["complexities"]:
                shares = 100 * np.cumsum([*counts.values()]) / arm["programs"]["count"]
                axes.step([*counts], shares, "o-", where="post", color=colours[name], label=name, markersize=3)
        axes.set(xlabel="Cyclomatic complexity", ylabel="% of programs at or below", ylim=(0, 102))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    def tools(axes: Axes) -> None:
        for name, run in runs.items():
            if any(line.tools_made for line in run.lines):
                last = [tool["status"] for tool in arms[name]["tools"].values()]  # Learning goes on after the answers.
                axes.plot([*(line.tools_made for line in run.lines), len(last)], ":", color=colours[name])
                active = [*(line.tools_active for line in run.lines), last.count("listed")]
                axes.plot(active, color=colours[name], label=name)
        axes.set(xlabel="Questions answered", ylabel="Tools")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))

    def ratings(axes: Axes) -> None:
        for name, arm in arms.items():
            if rated := arm["ratings"]:
                right, sizes = np.array([(each["strict"], each["questions"]) for each in rated.values()]).T
                axes.plot([*rated], right, color=colours[name], label=name, linewidth=1)
                axes.scatter([*rated], right, 10 + 300 * sizes / sizes.sum(), colours[name], clip_on=False)
        axes.set(xlabel="The reviewer's rating", ylabel="% of programs right", ylim=(0, 100), xticks=range(1, 11))

    drawings = {
        "Accuracy by arm, with 95% intervals": accuracy,
        "Strict accuracy by pass": by_pass("strict"),
        "Programs that use only learned tools": by_pass("only_learned"),
        "Complexity of programs": complexity,
        "Tools made (dotted) and active": tools,
        "Ratings against the truth": ratings,
    }
    return {title: svg for title, draw in drawings.items() if (svg := _svg(draw))}


def _svg(draw: Callable[[Axes], None]) -> bytes | None:
    figure, buffer = Figure((5.4, 3.3), layout="constrained"), io.BytesIO()
    draw(axes := figure.subplots())
    if not axes.get_legend_handles_labels()[1]:
        return None
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", frameon=False, ncols=5, fontsize=8)
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
