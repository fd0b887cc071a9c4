"""Omni3D-Bench questions through the relay over stdio, for a model that works from a shell and never sees the answers.

relay.py host RUN            holds one MCP client on `tvp-mcp serve`, with RUN's own library
relay.py ask RUN N...        starts questions by their number
relay.py reply RUN           sends replies from standard input: a line "=== REQUEST_ID", then the text, repeated
relay.py call RUN TOOL JSON  any other call
relay.py score RUN [again]   `again` first runs each program, with its hints, on the present code
"""

import json
import os
import re
import sqlite3
import sys
import time
import uuid

from data import DATA, OUT


def questions():
    listed = json.loads((DATA / "omni3d-dev" / "annotations.json").read_bytes())["questions"]
    return {each["question_index"]: each for each in listed}


async def host(folder):
    import anyio
    from mcp import Client, StdioServerParameters

    async def serve(call, answer_path):
        result = (await client.call_tool(*call)).structured_content
        while result["status"] == "running":
            result = (await client.call_tool("get_result", {"job_id": result["job_id"]})).structured_content
        with (folder / "log.jsonl").open("a") as log:
            print(json.dumps({"tool": call[0], "arguments": call[1], "result": result}), file=log)
        write(answer_path, result)

    environment = os.environ | {"TVP_HOME": str(folder / "home"), "TVP_MODEL": "relay"}
    server = StdioServerParameters(command=sys.executable, args=["-m", "tvp_mcp", "serve"], env=environment)
    async with Client(server) as client, anyio.create_task_group() as group:
        while True:
            for path in folder.glob("*.call"):
                group.start_soon(serve, json.loads(path.read_bytes()), path.with_suffix(".result"))
                path.unlink()
            await anyio.sleep(0.1)


def write(path, value):
    path.with_suffix(".partial").write_text(json.dumps(value))
    path.with_suffix(".partial").replace(path)


def call(folder, tool, arguments):
    path = folder / f"{uuid.uuid4().hex}.result"
    write(path.with_suffix(".call"), [tool, arguments])
    while not path.exists():
        time.sleep(0.1)
    result = json.loads(path.read_bytes())
    path.unlink()
    shown = {name: value for name, value in result.items() if name not in ("prompt", "objects", "trace", "program")}
    print(f"\n##### {json.dumps(shown)}\n{result.get('prompt', '')}", flush=True)


def run_again(folder, results, asked):
    from data import perception
    from tvp_engine.engine import Engine
    from tvp_engine.services import Services
    from tvp_engine.settings import load_settings

    engine = Engine(Services(load_settings(home=folder / "again", interval_draws=20), perception()))
    for job, result in results.items():
        if result.get("measured"):
            call = {key: result[key] for key in ("program", "objects", "image_size")}
            image = DATA / "omni3d-dev" / "images" / asked[job]["image_filename"]
            result["measured"]["value"] = engine.call("run_program", {"image": str(image), **call}).get("answer")


def score(folder, again):
    import numpy as np

    from scoring import interval_report, mra, relative_error, same_words, strict

    by_text = {(each["image_index"], each["question"]): each for each in questions().values()}
    asked, results, calls = {}, {}, {}
    for entry in map(json.loads, (folder / "log.jsonl").read_text().splitlines()):
        job = entry["result"].get("job_id")
        if entry["tool"] == "solve_spatial":
            asked[job] = by_text[re.split(r"[\\/]", entry["arguments"]["image"])[-1], entry["arguments"]["question"]]
        results[job], calls[job] = entry["result"], calls.get(job, 0) + 1

    if again:
        run_again(folder, results, asked)

    def error(value, question):
        if question["answer_type"] == "float":
            return float(relative_error(value, question["answer"])) if isinstance(value, int | float) else np.inf
        return 0.0 if same_words(value, question["answer"]) else np.inf

    def kind(question):
        return "yes/no" if question["answer"] in ("yes", "no") else question["answer_type"]

    ways = {
        "answer": lambda result: result.get("answer"),
        "by eye": lambda result: result.get("by_eye"),
        "program": lambda result: (result.get("measured") or {}).get("value", result.get("answer")),
    }
    for name in ("all", *sorted({kind(question) for question in asked.values()})):
        jobs = [job for job, question in asked.items() if name in ("all", kind(question))]
        for way, pick in ways.items():
            errors = [error(pick(results[job]), asked[job]) for job in jobs]
            print(f"{name} ({len(jobs)}), {way}: strict {strict(errors):.1f}, MRA {mra(errors):.1f}")
    ranged = [job for job in asked if "interval" in results[job] and asked[job]["answer_type"] == "float"]
    columns = [(results[job]["answer"], results[job]["interval"], asked[job]["answer"]) for job in ranged]
    print(len(ranged), interval_report(*zip(*columns, strict=True)))
    with sqlite3.connect(folder / "home" / "library.db") as library:
        tools = [name for (name,) in library.execute("SELECT name FROM tools")]
    calling = sum(any(f"{name}(" in results[job].get("program", "") for name in tools) for job in asked)
    with sqlite3.connect(folder / "home" / "activity.db") as activity:
        by_role = dict(activity.execute("SELECT role, count(*) FROM calls GROUP BY role"))
    print(f"{calling} programs call a learned tool; model calls: {by_role}")
    print("client calls a question:", dict(enumerate(np.bincount([calls[job] for job in asked]).tolist())))


def main(command, run, *words):
    folder = OUT / "relay" / run
    folder.mkdir(parents=True, exist_ok=True)
    if command == "host":
        import anyio

        anyio.run(host, folder)
    elif command == "ask":
        for question in (questions()[int(word)] for word in words):
            print(f"\nQUESTION {question['question_index']}")
            image = DATA / "omni3d-dev" / "images" / question["image_filename"]
            call(folder, "solve_spatial", {"image": str(image), "question": question["question"]})
    elif command == "reply":
        parts = re.split(r"^=== *(\w+) *$", sys.stdin.read(), flags=re.MULTILINE)
        for request_id, text in zip(parts[1::2], parts[2::2], strict=True):
            call(folder, "reply", {"request_id": request_id, "text": text})
    elif command == "call":
        call(folder, words[0], json.loads(words[1]))
    else:
        score(folder, again=bool(words))


if __name__ == "__main__":
    main(*sys.argv[1:])
