"""Programs that try for too much, and calls past the stated limits."""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rendered import Eyes, random_room
from teaching import learn
from tvp_engine.engine import Engine
from tvp_engine.intake import sources
from tvp_engine.learning import import_export
from tvp_engine.programs.sandbox import budget
from tvp_engine.programs.sandbox.monty import HEAVY_AT_ONCE
from tvp_engine.services import Services
from tvp_engine.settings import Settings
from tvp_engine.values.definition import define

DOUBLED = "a = [1]\nfor _ in range(40):\n    a = [a, a]\n"
SPIN = "t = time.time()\n    while time.time() < t + {}:\n        pass"


def run(engine, image, program):
    return engine.call("run_program", {"image": image, "program": program})


def add_tool(engine, name, body):
    source = f'import time\ndef {name}(image, n: int) -> int:\n    """Gives n."""\n    {body}\n    return n'
    engine.services.tools.add(define(source), {})


@pytest.mark.parametrize(
    "program",
    [
        DOUBLED + "final_result = a",
        DOUBLED + "loc(image, a)",
        DOUBLED + "class A:\n    def __init__(self):\n        self.a = a\nloc(image, A())",
        "final_result = ['x' * 10**6] * 5000",
        "a = []\nfor _ in range(900):\n    a = [a]\nloc(image, a)",
        "depth(image, [10**100000, 1, 2, 3])",
        "loc(image, **{'a' * 10**6: 1})",
        "loc(image, **{'a' * 10**4: 1})",
        "raise ValueError('x' * 10**6)",
        "x" * 40000 + "()",
        "final_result = " + "1 + " * 10000 + "1",
        "def f():\n    return f()\nf()",
        "final_result = eval('open(\"notes.txt\").read()')",
        "final_result = __import__('os').environ",
        "from pathlib import Path\nfinal_result = Path('notes.txt').write_text('x')",
        "import socket",
        "import subprocess",
        "final_result = str(().__class__.__base__.__subclasses__())",
    ],
    ids=lambda program: program[-30:],
)
def test_a_program_that_tries_for_too_much_gets_a_short_error(engine, image, program):
    result = run(engine, image, program)
    assert result["code"] in ("program_error", "bad_input")
    assert len(json.dumps(result)) < 3000
    assert run(engine, image, "final_result = 2 + 2")["answer"] == 4


def test_learned_tools_share_their_callers_time(make_engine, image):
    engine = make_engine(program_seconds=0.5)
    add_tool(engine, "slow", SPIN.format(0.3))
    result = run(engine, image, "final_result = [slow(image, n) for n in range(100)]")
    assert "TVP_PROGRAM_SECONDS" in result["summary"]
    assert len(result["trace"]) <= 2


def test_learned_tools_cannot_nest_without_end(engine, image):
    add_tool(engine, "f0", "pass")
    for level in range(1, 9):
        add_tool(engine, f"f{level}", f"f{level - 1}(image, n)")
    assert run(engine, image, "final_result = f7(image, 3)")["answer"] == 3
    assert "nested over 8 deep" in run(engine, image, "final_result = f8(image, 3)")["summary"]


def test_work_in_base_tools_is_limited_too(engine, image, monkeypatch):
    monkeypatch.setattr(budget, "TOOL_SECONDS_PER_PROGRAM_SECOND", 0.02)
    result = run(engine, image, "final_result = [measure(image, 'desk', [0, 0, 99 + i, 400]) for i in range(290)]")
    assert "tools worked for over" in result["summary"]


def test_long_programs_take_turns_and_an_ordinary_one_does_not_wait(engine, image):
    add_tool(engine, "look", "loc(image, 'box')")
    light = "loc(image, 'desk')\nlook(image, 1)\nloc(image, 'desk')\nfinal_result = len([0] * 3)"
    turns = [engine.services.runner._sandbox.turns.take() for _ in range(HEAVY_AT_ONCE)]
    for turn in turns:
        turn.__enter__()
    job_id = engine.begin("run_program", {"image": image, "program": light.replace("* 3", "* 3 * 10**6")})
    while (waiting := engine.wait(job_id, 0.05))["progress"] != "Waiting for other long programs":
        assert waiting["status"] == "running"
    ordinary = run(engine, image, light)
    for turn in turns:
        turn.__exit__(None, None, None)
    heavy = engine.wait(job_id, 30)
    assert (ordinary["answer"], heavy["answer"], heavy["trace"]) == (3, 3 * 10**6, ordinary["trace"])


def test_a_cached_call_passes_slow_ones_and_one_call_too_many_is_refused(make_engine, room, image, tmp_path):
    other, go_on = random_room(0)[0], threading.Event()

    class Stuck(Eyes):
        def depth_m(self, photo):
            assert photo.digest == room.photo.digest or go_on.wait(60)
            return super().depth_m(photo)

    engine, slow = make_engine(Stuck(room, other), max_jobs=6), {"image": other.save(tmp_path)}
    cached = {"image": image, "label": "desk"}
    expected = engine.call("measure", cached)["answer"]
    jobs = [engine.begin("camera", slow) for _ in range(5)]
    assert engine.call("measure", cached)["answer"] == expected
    while len(engine._threads.running) > 5:
        pass
    jobs.append(engine.begin("camera", slow))
    assert "TVP_MAX_JOBS" in engine.call("measure", cached)["summary"]
    assert engine.call("find_tools", {"query": "height"})["status"] == "done"
    go_on.set()
    assert [engine.wait(job, 60)["status"] for job in jobs] == ["done"] * 6
    with ThreadPoolExecutor(3) as pool:
        assert {each["status"] for each in pool.map(lambda _: engine.call("camera", slow), range(30))} == {"done"}


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_what_is_past_a_limit_is_refused_and_not_stored(engine, image, tmp_path, monkeypatch):
    with (tmp_path / "big.jpg").open("wb") as file:
        file.truncate(201 * 10**6)
    Image.new("1", (16000, 16000)).save(tmp_path / "wide.png")
    np.lib.format.open_memmap(tmp_path / "depth.npy", "w+", np.uint16, (6300, 8400))
    monkeypatch.setattr(sources, "MOST_BYTES", 1000)
    nested = []
    for _ in range(5000):
        nested = [nested]
    for tool, arguments, words in [
        ("camera", {"image": str(tmp_path / "big.jpg")}, "larger than 200 MB"),
        ("camera", {"image": str(tmp_path / "wide.png")}, "more than 250 megapixels"),
        ("camera", {"image": "data:;base64," + base64.b64encode(bytes(2000)).decode()}, "larger than"),
        ("camera", {"known": {"depth_file": str(tmp_path / "depth.npy")}}, "more than 50 megapixels"),
        ("camera", {"known": {"depth_file": str(tmp_path / "big.jpg")}}, "larger than 200 MB"),
        ("solve_spatial", {"question": "x" * 4001}, "at most 4000 characters"),
        ("run_program", {"program": "#" * 50_001}, "at most 50000 characters"),
        ("run_program", {"program": "#" * 10**7}, "over 200,000 characters"),
        ("run_program", {"program": "1", "objects": {"a": nested}}, "too nested"),
    ]:
        assert words in engine.call(tool, {"image": image} | arguments)["summary"]
    assert engine.services.store.row("SELECT max(length(arguments)) AS most FROM jobs")["most"] < 200_000


@pytest.mark.parametrize(
    "line",
    [
        "open('notes.txt').read()",
        "import os; os.getenv('HOME')",
        "import socket",
        "while True: pass",
        "[0] * 10**9",
        "print('x' * 10**6)",
        "[vqa(image, str(n)) for n in range(1000)]",
    ],
)
def test_an_imported_tool_that_tries_for_too_much_is_refused(exported, make_engine, tmp_path, line):
    (path := tmp_path / "a.json").write_text(exported.replace("    return measure", f"    {line}\\n    return measure"))
    services = make_engine(program_seconds=0.3).services
    report = import_export.import_(services.library, services.replayer, path)
    assert (report["tools"], "do not replay" in report["refused"][0]) == ([], True)


def test_an_import_leaves_the_library_open_to_others_while_it_replays(exported, make_engine, tmp_path, monkeypatch):
    (path := tmp_path / "a.json").write_text(exported)
    importer, other = make_engine().services, make_engine().services
    other.library.rows("PRAGMA busy_timeout = 0")
    replay = importer.runner.replay
    monkeypatch.setattr(importer.runner, "replay", lambda *given: other.verdicts.mark_done("x", 1) or replay(*given))
    assert import_export.import_(importer.library, importer.replayer, path) == {
        "tools": ["height_ratio"],
        "examples": 4,
        "refused": [],
    }


@pytest.fixture(scope="module")
def exported(room, image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    services = Services(Settings(home=folder, starter=False, interval_draws=20), Eyes(room))
    learn(Engine(services), image)
    import_export.export(services.library, services.photos, folder / "a.json", with_photos=False)
    services.close()
    return Path(folder, "a.json").read_text()
