"""What a stream of questions cost on the relay, third by third.

tokens.py FOLDER

FOLDER is the data folder of a finished `learn` or `eval`. Tokens are those of prompts, pictures and replies, as
`jobs/handover.py` estimates them. Learning is charged to the third in which it began. "unshortened" is what the same
requests would have cost a reader who remembers nothing.
"""

import json
import sqlite3
import sys
from bisect import bisect
from pathlib import Path

from tvp_engine.jobs.handover import Request, tokens_in
from tvp_engine.values.definition import calls_in
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS


def whole(call):
    request = Request.at(call)
    return tokens_in(request.as_result(call["prompt"])["prompt"]) + request.picture_tokens + call["replied_tokens"]


def by_part(folder, parts=3):
    activity, library = (sqlite3.connect(Path(folder, name)) for name in ("activity.db", "library.db"))
    activity.row_factory = sqlite3.Row
    learned = {name for (name,) in library.execute("SELECT name FROM tools")}
    calls = activity.execute(
        "SELECT calls.*, tool, result FROM calls JOIN jobs ON jobs.id = job_id WHERE request NOT NULL ORDER BY created"
    ).fetchall()
    firsts = {}
    for call in calls:
        firsts.setdefault(call["job_id"], call)
    questions = [call for call in firsts.values() if call["tool"] == "solve_spatial"]
    starts = [questions[len(questions) * part // parts]["created"] for part in range(1, parts)]
    for part in range(parts):
        own = [call for call in calls if bisect(starts, firsts[call["job_id"]]["created"]) == part]
        results = [json.loads(each["result"] or "{}") for each in questions if bisect(starts, each["created"]) == part]
        programs = [calls_in(each["program"]) for each in results if each.get("program")]
        cost = {call["id"]: call["sent_tokens"] + call["replied_tokens"] for call in own}
        sums = {
            "tokens": sum(cost.values()),
            "of_which_learning": sum(cost[call["id"]] for call in own if call["tool"] != "solve_spatial"),
            "unshortened": sum(map(whole, own)),
            "model_calls": len(own),
        }
        figures = {"questions": len(results)} | {name: round(each / len(results), 1) for name, each in sums.items()}
        figures["programs"] = len(programs)
        figures["only_learned"] = sum(bool(each & learned) and not each & BASE_TOOLS.keys() for each in programs)
        figures["unreviewed"] = sum(each.get("reviewed") is False for each in results)
        yield figures


def main(folder):
    thirds = list(by_part(folder))
    print(*map(json.dumps, thirds), sep="\n")
    print({name: round(thirds[2][name] / thirds[0][name], 2) for name in ("tokens", "unshortened")})


if __name__ == "__main__":
    main(sys.argv[1])
