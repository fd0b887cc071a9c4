"""A full disk, damaged files, and clients and providers that misbehave. benchmarks/kills.py does the killing."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import teaching
from teaching import reply_to
from test_intake import data_url, loc
from tvp_engine.store import migrations
from tvp_engine.store.database import Store
from tvp_gpu_tools.contract.errors import UserError

QUESTION = "How tall is the cabinet?"


@pytest.fixture
def room_on_disk():
    """Sets how far into any file this process can write."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]) if size else before)
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_is_named_at_any_step_and_loses_nothing(engine, image, draft, review, room_on_disk):
    kept = teaching.solve(engine, image, "cabinet", "desk")["example_id"]
    home, outcomes = engine.services.settings.home, []
    for size in (1, *range(20_000, 240_000, 20_000), 10**7):
        for store in (engine.services.store, engine.services.library):
            store.empty_log()
        room_on_disk(size)
        try:
            result = engine.call("solve_spatial", {"image": data_url(image), "question": f"Wie hoch {'x' * size:.40}"})
            while result["status"] == "needs_reply":
                text = review() if "You check the evidence" in result["prompt"] else draft()
                result = engine.call("reply", reply_to(result, text))
        finally:
            room_on_disk(None)
        outcomes.append(result.get("code", "done"))
        assert result["status"] == "done" or "check the disk" in result["summary"]
    assert (outcomes[0], outcomes[-1], set(outcomes)) == ("library_error", "done", {"library_error", "done"})
    assert engine.services.examples.get(kept)
    assert list(home.rglob("*.partial")) == []
    for store in (engine.services.store, engine.services.library):
        assert store.rows("PRAGMA integrity_check") == [{"integrity_check": "ok"}]


def test_a_result_that_cannot_be_stored_ends_the_call(engine, image):
    store = engine.services.store
    store.rows(f"PRAGMA max_page_count = {store.row('PRAGMA page_count')['page_count']}")
    result = engine.call("run_program", {"image": image, "program": "final_result = 'x' * 9000"})
    assert "disk is full" in result["summary"]


def test_a_late_reply_is_told_that_it_lost_and_a_repeated_one_is_not(engine, image, draft):
    request = engine.call("solve_spatial", {"image": image, "question": QUESTION})
    first, late, again = (
        engine.call("reply", reply_to(request, text)) for text in (draft(), draft(estimate=2), draft())
    )
    assert (late["code"], "Another reply came first" in late["summary"]) == ("expired", True)
    assert first == again == engine.call("get_result", {"job_id": late["job_id"]})


def test_a_client_that_never_replies_holds_no_place(make_engine, image):
    engine = make_engine(max_jobs=2)
    for _ in range(5):
        assert engine.call("solve_spatial", {"image": image, "question": QUESTION})["status"] == "needs_reply"
    assert loc(engine, image)["status"] == "done"


def test_cancelling_frees_a_job_from_a_stalled_provider(make_engine, api, image):
    engine, api.script = make_engine(model="openai", max_jobs=1), [None]
    job_id = engine.begin("solve_spatial", {"image": image, "question": QUESTION})
    while not api.requests:
        assert engine.wait(job_id, 0.05)["status"] == "running"
    engine.cancel(job_id)
    assert engine.wait(job_id, 30)["code"] == "cancelled"
    assert loc(engine, image)["status"] == "done"


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize("body", [b"<html>Sign in to this network</html>", b"{}", b"[]"])
def test_an_answer_from_something_else_than_a_provider_is_named(make_engine, api, image, provider, body):
    api.script = [body]
    result = make_engine(model=provider).call("solve_spatial", {"image": image, "question": QUESTION})
    assert "_BASE_URL" in result["summary"]


@pytest.mark.parametrize("name", ["library.db", "activity.db"])
@pytest.mark.parametrize("harm", ["cut short", "newer", "another program's"])
def test_a_database_that_cannot_be_used_is_refused_and_unchanged(make_engine, image, tmp_path, name, harm):
    engine = make_engine()
    loc(engine, image)
    engine.services.close()
    path = tmp_path / "home" / name
    if harm == "cut short":
        path.write_bytes(path.read_bytes()[:9000])
    else:
        with closing(sqlite3.connect(path)) as db:
            newer = "UPDATE _sqlite_migrations SET name = name || '+'"
            db.executescript(newer if harm == "newer" else "DROP TABLE _sqlite_migrations")
    before = path.read_bytes()
    with pytest.raises(UserError, match="cannot be used" if harm == "cut short" else harm):
        make_engine()
    assert path.read_bytes() == before


def test_a_library_that_is_damaged_inside_is_never_written_to(make_engine, image, tmp_path):
    engine = make_engine()
    teaching.solve(engine, image, "cabinet", "desk")
    page = engine.services.library.row("SELECT rootpage FROM sqlite_master WHERE name = 'examples'")["rootpage"]
    engine.services.close()
    with (path := tmp_path / "home" / "library.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 64)
    before = path.read_bytes()
    with pytest.raises(UserError, match="cannot be used"):
        make_engine()
    assert path.read_bytes() == before


def test_a_migration_that_dies_half_way_leaves_nothing(tmp_path):
    dying = (
        "import os, sys, pathlib; from tvp_engine.store import database, migrations\n"
        "@migrations.library()\n"
        "def m999(db): db.executescript('DROP TABLE ratings; CREATE TABLE half (a);'); os._exit(9)\n"
        "database.Store(pathlib.Path(sys.argv[1]), migrations.library)"
    )
    assert subprocess.run([sys.executable, "-c", dying, tmp_path / "library.db"]).returncode == 9
    with closing(Store(tmp_path / "library.db", migrations.library)) as store:
        assert store.rows("SELECT name FROM sqlite_master WHERE name IN ('half', 'ratings')") == [{"name": "ratings"}]
