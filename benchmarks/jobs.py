"""Twelve whole jobs, for a model that works from a shell and knows only what the MCP server tells it.

jobs.py serve FOLDER starter|base   keeps a real server and its client running, with the starter library or with none
jobs.py manifest FOLDER [PAGE]      prints the server's instructions and tools
jobs.py next FOLDER                 prints the job in hand
jobs.py call FOLDER TOOL            calls a tool with the JSON on standard input, and saves its pictures as PNG
jobs.py answer FOLDER               records standard input as the answer to the person, and prints the next job
jobs.py stop FOLDER
jobs.py report FOLDER FOLDER        prints the answers beside the truth, and the first's tokens against the second's

Tokens are estimated as on the relay, and each text or picture counts once. The client waits for a call that is still
running, uncounted, so that a slow machine costs no tokens.
"""

import asyncio
import base64
import io
import json
import os
import socket
import sys
from pathlib import Path

from PIL import Image

from client import connect
from data import DATA
from stream_questions import figures_of, joined
from tvp_engine.jobs.handover import PIXELS_PER_TOKEN, tokens_in

PAGE_CHARACTERS = 24_000


def worded(row):
    """A job may quote the places of its first check. Checks are rows as in stream.jsonl."""
    return row | {"job": row["job"].format(**figures_of({"image": row["image"], **row["checks"][0]}))}


JOBS = [worded(json.loads(line)) for line in Path(__file__).with_name("jobs.jsonl").read_text("utf-8").splitlines()]


def logged(folder):
    path = folder / "log.jsonl"
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


class Desk:
    """What the model can ask for. Each method gives the text to print."""

    def __init__(self, folder, client, manifest):
        self._folder, self._client, self._manifest = folder, client, manifest
        self.stopped = asyncio.Event()

    @property
    def _number(self):
        return sum("answer" in line for line in logged(self._folder))

    def _log(self, **line):
        line["job"] = self._number
        with (self._folder / "log.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(line), file=file)

    async def manifest(self, page="1"):
        pages = [""]
        for line in self._manifest.splitlines(keepends=True):
            if len(pages[-1] + line) > PAGE_CHARACTERS:
                pages.append("")
            pages[-1] += line
        return f"{pages[int(page) - 1]}\n\nPage {page} of {len(pages)}."

    async def next(self):
        if self._number == len(JOBS):
            return "All the jobs are done."
        job = JOBS[self._number]
        return f"Job {self._number + 1} of {len(JOBS)}. Photo: {DATA / job['image']}\n{job['job']}"

    async def call(self, tool, text):
        reply = await self._client.call_tool(tool, json.loads(text))
        while (result := json.loads(reply.content[0].text))["status"] == "running":
            reply = await self._client.call_tool("get_result", {"job_id": result["job_id"]})
        lines, picture_tokens = [reply.content[0].text], 0
        for each in reply.content[1:]:
            picture = Image.open(io.BytesIO(base64.b64decode(each.data)))
            path = self._folder / f"{len(logged(self._folder))}-{len(lines)}.png"
            picture.save(path, compress_level=1)
            picture_tokens += picture.width * picture.height // PIXELS_PER_TOKEN
            lines.append(f"Picture: {path}")
        tokens = tokens_in(f"{tool} {text}") + tokens_in(lines[0]) + picture_tokens
        self._log(tool=tool, arguments=text, result=result, tokens=tokens, picture_tokens=picture_tokens)
        return "\n".join(lines)

    async def answer(self, text):
        self._log(answer=text.strip(), tokens=tokens_in(JOBS[self._number]["job"]) + tokens_in(text))
        return await self.next()

    async def stop(self):
        self.stopped.set()
        return "Stopped."

    async def hear(self, reader, writer):
        command, *arguments = json.loads(await reader.read())
        try:
            said = await getattr(self, command)(*arguments)
        except Exception as error:
            said = f"That failed: {error!r}"
        writer.write(said.encode())
        writer.close()


async def serve(folder, library):
    """Frozen, so that the two runs differ in their library alone."""
    starter = {"starter": "true", "base": "false"}[library]
    folder.mkdir(parents=True, exist_ok=True)
    own = {"TVP_HOME": str(folder / "home"), "TVP_STARTER": starter, "TVP_FROZEN": "true"}
    async with connect(os.environ | own) as client:
        tools = (await client.list_tools()).tools
        entries = [{"name": each.name, "description": each.description, "input": each.input_schema} for each in tools]
        lines = [json.dumps(each, ensure_ascii=False, separators=(",", ":")) for each in entries]
        (folder / "manifest.txt").write_text(manifest := "\n".join([client.instructions, "", *lines]), "utf-8")
        desk = Desk(folder, client, manifest)
        async with await asyncio.start_unix_server(desk.hear, folder / "socket"):
            print(f"Serving {len(tools)} tools.", flush=True)
            await desk.stopped.wait()


def ask(command, folder, *arguments):
    if command in ("call", "answer"):
        arguments = (*arguments, sys.stdin.read())
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(str(folder / "socket"))
        line.sendall(json.dumps([command, *arguments]).encode())
        line.shutdown(socket.SHUT_WR)
        print(line.makefile(encoding="utf-8").read())


def report(*folders):
    """Whether an answer is usable is left to the reader. Only jobs that both runs finished are summed."""
    logs = [logged(folder) for folder in folders]
    finished = min(sum("answer" in line for line in log) for log in logs)
    for number, job in enumerate(JOBS[:finished]):
        print(f"\n{number + 1}. {job['job']}")
        for check in job["checks"]:
            true = joined({"kind": "", "image": job["image"], **check})
            print(f"   True {true.text}: {true.truth.value:.4g}")
        for folder, log in zip(folders, logs, strict=True):
            *calls, last = own = [line for line in log if line["job"] == number]
            print(f"   {folder.name}: {sum(line['tokens'] for line in own)} tokens;", *(each["tool"] for each in calls))
            print(f"      {last['answer']}")
    work = [sum(line["tokens"] for line in log if line["job"] < finished) for log in logs]
    manifests = [tokens_in((folder / "manifest.txt").read_text("utf-8")) for folder in folders]
    print(f"\nTokens for {finished} jobs, {folders[0].name} against {folders[1].name}:")
    for name, times in (("not counted", 0), ("counted once", 1), ("counted for each job", finished)):
        first, second = (tokens + times * manifest for tokens, manifest in zip(work, manifests, strict=True))
        print(f"   Manifest {name}: {first} against {second}, x {first / second:.2f}")


if __name__ == "__main__":
    command, folder, *rest = sys.argv[1], Path(sys.argv[2]).absolute(), *sys.argv[3:]
    if command == "serve":
        asyncio.run(serve(folder, *rest))
    elif command == "report":
        report(folder, Path(*rest))
    else:
        ask(command, folder, *rest)
