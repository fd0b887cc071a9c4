"""Whether learning pays: 120 questions from everyday jobs, asked of an empty library.

stream.py run FOLDER [OPTIONS]     asks them through `tvp-mcp learn`, which gets the OPTIONS; again, it carries on
stream.py back FOLDER [OPTIONS]    the same, with the first and last thirds exchanged
stream.py report FOLDER [PICTURE]  prints each third's cost and accuracy, and draws the curve
stream.py pair FOLDER FOLDER       of a `run` and a `back`: the accuracy of the same questions, asked first and last

On the relay, models answer through relay.py. The true answers are never written to FOLDER.
"""

import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from stream_questions import thirds
from tokens import by_part

WAVE = 20
"""Questions after which the stream waits for learning to finish, so that a third pays for all that it set off."""


def in_order(folder):
    return thirds()[:: -1 if (folder / "backwards").exists() else 1]


def back(folder, *options):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "backwards").touch()
    run(folder, *options)


def run(folder, *options):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.toml").write_text("starter = false\nrequest_expiry_s = 86400\ndaily_learning_calls = 1000\n")
    questions, file = [each for third in in_order(folder) for each in third], folder / "wave.jsonl"
    for start in range(0, len(questions), WAVE):
        wave = questions[start : start + WAVE]
        file.write_text("\n".join(json.dumps({"image": each.image, "question": each.text}) for each in wave))
        command = [sys.executable, "-m", "tvp_mcp", "learn", file, "--home", folder, "--passes", "1", *options]
        subprocess.run(command, check=True)
    (folder / "finished").touch()


def scores(folder, questions):
    """Strict and MRA for each question, in percent. One that failed or has no answer yet is wrong."""
    jobs = sqlite3.connect(folder / "activity.db").execute("SELECT arguments, result FROM jobs WHERE result NOT NULL")
    results = {_asked(json.loads(arguments)): json.loads(result) for arguments, result in jobs}
    found = [results.get((Path(each.image).name, each.text), {}) for each in questions]
    return 100 * np.array(
        [each.truth.scores(got.get("answer"), got.get("unit")) for each, got in zip(questions, found, strict=True)]
    )


def _asked(arguments):
    return Path(arguments.get("image", "")).name, arguments.get("question")


def report(folder, picture=None):
    parts, costs = in_order(folder), list(by_part(folder))
    for questions, cost in zip(parts, costs, strict=True):
        strict, mra = scores(folder, questions).mean(axis=0).round(1)
        share = round(100 * cost["only_learned"] / max(cost["programs"], 1))
        photos = len({each.image for each in questions})
        print(json.dumps(cost | {"photos": photos, "only_learned_percent": share, "mra": mra, "strict": strict}))
    first, last = (scores(folder, parts[index]) for index in (0, 2))
    reach = 1.96 * np.sqrt(first.var(axis=0, ddof=1) / len(first) + last.var(axis=0, ddof=1) / len(last))
    gain = last.mean(axis=0) - first.mean(axis=0)
    print(f"Last third against first: tokens x {costs[2]['tokens'] / costs[0]['tokens']:.2f}", end=", ")
    print(f"MRA {gain[1]:+.1f} ± {reach[1]:.1f}, strict {gain[0]:+.1f} ± {reach[0]:.1f} (95%)")
    draw(folder, [each for third in parts for each in third], picture or folder / "stream.png")


def pair(*folders):
    """Thirds differ in how hard their photos are, which this takes out."""
    one, other = (Path(each) for each in folders)
    early, _, late = in_order(one)
    first = np.vstack([scores(one, early), scores(other, late)])
    last = np.vstack([scores(other, early), scores(one, late)])
    reach = 1.96 * (last - first).std(axis=0, ddof=1) / np.sqrt(len(first))
    for name, before, after, doubt in zip(("Strict", "MRA"), first.mean(axis=0), last.mean(axis=0), reach, strict=True):
        print(f"{name}: {before:.1f} asked first, {after:.1f} asked last, {after - before:+.1f} ± {doubt:.1f} (95%)")


def draw(folder, questions, picture):
    waves = list(by_part(folder, len(questions) // WAVE))
    middles = (np.arange(len(waves)) + 0.5) * WAVE
    total, learning = (np.array([each[name] for each in waves]) for name in ("tokens", "of_which_learning"))
    figure = Figure((8, 3), layout="constrained")
    cost, shares = figure.subplots(1, 2)
    cost.bar(middles, total - learning, WAVE * 0.8, label="Answering")
    cost.bar(middles, learning, WAVE * 0.8, total - learning, label="Learning")
    cost.set(ylabel="Tokens per question", ylim=(0, total.max() * 1.2))
    learned = [100 * each["only_learned"] / max(each["programs"], 1) for each in waves]
    shares.plot(middles, scores(folder, questions)[:, 1].reshape(-1, WAVE).mean(axis=1), "o-C2", label="MRA")
    shares.plot(middles, learned, "s-C4", label="Only learned tools", clip_on=False)
    shares.set(ylabel="%", ylim=(0, 120), yticks=range(0, 101, 25))
    for axes in (cost, shares):
        axes.set(xlabel="Questions asked", xticks=range(0, len(questions) + 1, WAVE))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, ncols=2, loc="upper right", fontsize=9)
    figure.savefig(picture, dpi=100)
    print(f"Picture: {picture}")


if __name__ == "__main__":
    {"run": run, "back": back, "report": report, "pair": pair}[sys.argv[1]](Path(sys.argv[2]).absolute(), *sys.argv[3:])
