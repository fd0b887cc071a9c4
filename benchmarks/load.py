"""Four HTTP servers on one library, and 32 clients making 5,000 mixed calls while tools are published.

The networks are stand-ins that see a rendered room, and the relay's replies are scripted. Exits 1 on any fault.
"""

import argparse
import json
import logging
import os
import random
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import anyio
import httpx2
import psutil
from anyio.to_thread import run_sync

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from rendered import Eyes, living_room
from served import BEARER, TOKEN, connected, settled, spawned
from teaching import reply_to
from tvp_engine.services import Services
from tvp_engine.settings import load_settings
from tvp_engine.values.definition import define

SERVERS, CLIENTS, TOOLS, CALLS_PER_SESSION = 4, 32, 25, 40
MOST_SECONDS = 1800
MOST_GROWTH = 0.1
"""Of a server's memory, over the second half of the run."""
SOURCE = '''def plus_{0}(image, a: Object, number: int) -> int:
    """Adds {0} to a number if a has a height."""
    return number + {0} * (measure(image, a)["height_m"] > 0)
'''
PROGRAM = 'final_result = measure(image, objects["it"])["height_m"]'


class Load:
    """Each kind of call carries a number of its own, and checks that the answer is to that number."""

    def __init__(self, services, photo, urls, total):
        self.services, self.photo, self.urls, self.total = services, photo, urls, total
        self.calls, self.uses, self.faults, self.notices = Counter(), Counter(), Counter(), Counter()
        self.examples, self.rated, self.uploads, self.tools, self.sessions = {}, [], {}, 0, 0

    async def call(self, client, tool, **arguments):
        self.calls[tool.rstrip("_0123456789")] += 1
        result = await settled(client, tool, **arguments)
        if result["status"] == "error":
            raise RuntimeError(result["summary"])
        return result

    def expect(self, is_own):
        if not is_own:
            self.faults["an answer to the wrong caller"] += 1

    async def program(self, client, _, number):
        result = await self.call(client, "run_program", image=self.photo, program=f"final_result = {number}")
        again = await self.call(client, "get_result", job_id=result["job_id"])
        self.expect(result["answer"] == again["answer"] == number)

    async def measure(self, client, _, number):
        label = ["cabinet", "desk", "microwave"][number % 3]
        result = await self.call(client, "measure", image=self.photo, label=label)
        self.expect(result["answer"]["label"] == label and result["job_id"] in result["pictures"][0])

    async def learned(self, client, _, number):
        which = number % self.tools
        result = await self.call(client, f"plus_{which}", image=self.photo, a="desk", number=number)
        self.uses[f"plus_{which}"] += 1
        self.expect(result["answer"] == number + which)

    async def solve(self, client, other, number):
        """The replies go to another server than the question did."""
        question = f"How tall is the cabinet of order {number}?"
        draft = {"answer_type": "number", "estimate": 1, "objects": {"it": {"label": "cabinet"}}, "programs": [PROGRAM]}
        result = await self.call(client, "solve_spatial", image=self.photo, question=question)
        for reply in (draft, {"ratings": [9], "reason": f"Order {number}."}):
            whole = await self.call(other, "get_result", job_id=result["job_id"], whole=True)
            self.expect(question in whole["prompt"] and whole["request_id"] == result["request_id"])
            result = await self.call(other, "reply", **reply_to(result, json.dumps(reply)))
        self.expect(result["reason"] == f"Order {number}.")
        self.examples[result["example_id"]] = question
        await self.call(client, "rate_answer", job_id=result["job_id"], correct=True)
        self.rated.append(question.casefold())

    async def browse(self, client, _, number):
        published = self.tools
        self.calls["tools/list"] += 1
        listed = {tool.name for tool in (await client.list_tools()).tools}
        self.faults["a published tool is not listed"] += f"plus_{published - 1}" not in listed
        await self.call(client, "find_tools", query=f"add {number}")

    async def upload(self, _, __, number):
        self.calls["upload"] += 1
        content = Path(self.photo).read_bytes() + str(number).encode()
        reply = await self.http.put(f"{self.urls[number % SERVERS]}/photos/room.png", content=content)
        self.uploads[reply.raise_for_status().json()["image"]] = content

    async def client(self, index):
        rng, era = random.Random(index), ["legacy", "auto"][index // SERVERS % 2]
        kinds = [self.program, self.measure, self.learned, self.solve, self.browse, self.upload]

        async def hear(_):
            self.notices[era] += 1

        async def listen(client):
            async with client.listen(tools_list_changed=True) as events:
                async for event in events:
                    await hear(event)

        while self.calls.total() < self.total:
            self.sessions += 1
            async with (
                connected(self.urls[index % SERVERS], era, message_handler=hear if era == "legacy" else None) as client,
                connected(self.urls[(index + 1) % SERVERS]) as other,
                anyio.create_task_group() as group,
            ):
                if era == "auto":
                    group.start_soon(listen, client)
                for kind in rng.choices(kinds, [4, 3, 4, 2, 3, 1], k=CALLS_PER_SESSION // 2):
                    if self.calls.total() < self.total:
                        try:
                            await kind(client, other, rng.randrange(10**9))
                        except Exception as error:
                            self.faults[f"{kind.__name__}: {error!r:.200}"] += 1
                group.cancel_scope.cancel()

    def publish(self):
        self.services.tools.add(define(SOURCE.format(self.tools)), {"members": [], "parents": []})
        self.tools += 1

    async def run(self, processes):
        """Gives each server's memory in MB, each time a tool was published."""
        memory = []
        self.publish()
        async with httpx2.AsyncClient(headers=BEARER, timeout=300, trust_env=False) as self.http:
            with anyio.fail_after(MOST_SECONDS):
                async with anyio.create_task_group() as group:
                    for index in range(CLIENTS):
                        group.start_soon(self.client, index)
                    while self.tools < TOOLS:
                        await anyio.sleep(0.1)
                        if self.calls.total() >= self.total * self.tools / (TOOLS - 1):
                            await run_sync(self.publish)
                            memory.append([megabytes(process) for process in processes])
        return memory

    def lost_writes(self):
        library = self.services.library
        kept = {row["id"]: row["question"] for row in library.rows("SELECT id, question FROM examples")}
        rated = {row["question_key"] for row in library.rows("SELECT question_key FROM ratings")}
        return {
            "examples": len(self.examples.items() - kept.items()),
            "ratings": len(set(self.rated) - rated),
            "tools": TOOLS - len(self.services.tools.names()),
            "uses of tools": sum(abs(self.services.tools.get(name)["uses"] - uses) for name, uses in self.uses.items()),
            "uploads": sum(Path(path).read_bytes() != content for path, content in self.uploads.items()),
        }


def megabytes(process):
    return round(psutil.Process(process.pid).memory_info().rss / 10**6)


def main(total):
    with ExitStack() as stack:
        folder, room = Path(stack.enter_context(tempfile.TemporaryDirectory())), living_room()
        environment = os.environ | {"TVP_HOME": str(folder / "home"), "TVP_TOKEN": TOKEN, "TVP_STARTER": "false"}
        log = stack.enter_context((folder / "log").open("w"))
        words = ["serve", "--http", "--model", "relay", "--root", str(folder)]
        servers = [stack.enter_context(spawned(environment, *words, stderr=log)) for _ in range(SERVERS)]
        processes, urls, _ = zip(*servers, strict=True)
        settings = load_settings(home=folder / "home", starter=False)
        services = stack.enter_context(closing(Services(settings, Eyes(room))))
        load = Load(services, room.save(folder), urls, total)
        memory = anyio.run(load.run, processes)
        lost, logged = load.lost_writes(), (folder / "log").read_text()
        checks = [store.row("PRAGMA integrity_check") for store in (services.library, services.store)]

    growth = max(last / middle - 1 for middle, last in zip(memory[len(memory) // 2], memory[-1], strict=True))
    locked = logged.count("is locked") + sum(count for fault, count in load.faults.items() if "is locked" in fault)
    print(f"{load.calls.total()} calls in {load.sessions} sessions: {dict(load.calls)}")
    print(
        f"Written: {len(load.examples)} examples, {len(load.rated)} ratings, {load.tools} tools, "
        f"{load.uses.total()} uses of tools, {len(load.uploads)} uploads\nLost: {lost}"
    )
    print(f"Faults: {dict(+load.faults) or 'none'}\n'database is locked': {locked}\nIntegrity: {checks}")
    print(f"List-changed notices heard: {dict(load.notices)}")
    print(f"Each server's MB, at each eighth of the run: {memory[2::3]}\nMost growth in the second half: {growth:.1%}")
    print(f"The servers' log: {logged[-3000:] or 'empty'}")
    is_sound = all(check["integrity_check"] == "ok" for check in checks) and len(load.notices) == 2
    return not is_sound or bool(+load.faults) or any(lost.values()) or bool(locked) or growth > MOST_GROWTH


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=5000)
    # The client logs a traceback when a notice arrives just as it closes. A failed call raises, and is counted.
    logging.getLogger("mcp.client.streamable_http").disabled = True
    sys.exit(main(parser.parse_args().calls))
