"""Only files that we wrote are ever removed, replaced or given another mode."""

import hashlib
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import teaching
from test_intake import data_url, loc
from tvp_engine.evaluation.evaluate import Evaluation
from tvp_engine.evaluation.runs import Plan
from tvp_engine.learning.forgetting import copies_left
from tvp_engine.learning.records import example_record
from tvp_engine.settings import load_settings
from tvp_engine.store import sweeper
from tvp_engine.store.home import FOLDERS
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.ledger import LEDGER, Ledger
from tvp_gpu_tools.networks.cache import Cache
from tvp_mcp.cli.main import execute, parser

HEX = "0123456789abcdef" * 2
NAMES = ("holiday-1.jpg", HEX, f"{HEX}.png", f"{HEX}-1.jpg", f"{HEX}-{HEX[:24]}.npz", "j0123456789-1.jpg", "job-offer")


def plant(home, image):
    """The user's own old copies of the photo, under names like ours."""
    paths = [home / folder / name for folder in FOLDERS for name in NAMES] + [home / "library.db.bak"]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(image, path)
        os.utime(path, (0, 0))
    return paths


def state(paths):
    return [(path.read_bytes(), path.stat().st_mode, path.parent.stat().st_mode) for path in paths]


def files_in(home):
    return {path for folder in FOLDERS for path in (home / folder).iterdir() if path.is_file() and path.stat().st_size}


@pytest.fixture
def a_week_passes(monkeypatch):
    def passes(services):
        services.store.change("UPDATE jobs SET updated = 0")
        for path in services.settings.home.glob("*/*"):
            os.utime(path, (0, 0))
        with monkeypatch.context() as patch:
            patch.setattr(sweeper, "EVERY_S", 0)
            services.tidy()

    return passes


@pytest.mark.parametrize("is_new_folder", [True, False])
def test_sweeping_and_forgetting_take_our_files_and_leave_the_users(
    make_engine, room, image, tmp_path, a_week_passes, is_new_folder
):
    if not is_new_folder:
        make_engine()
    before = state(theirs := plant(home := tmp_path / "home", image))
    engine = make_engine()
    teaching.solve(engine, data_url(image), "cabinet", "desk")
    assert {path.parent.name for path in files_in(home) - set(theirs)} == {"photos", "pictures", "received"}
    a_week_passes(engine.services)
    assert files_in(home) - set(theirs) == {home / "photos" / f"{room.photo.digest}.png"}
    engine.services.forget(room.photo.digest)
    assert (files_in(home) - set(theirs), state(theirs)) == (set(), before)
    assert len(copies_left(engine.services.settings.inbox, room.photo.digest)) == len(NAMES)


@pytest.mark.parametrize("by_forgetting", [True, False])
def test_files_from_before_the_ledger_are_told_from_the_users(
    make_engine, room, image, tmp_path, a_week_passes, by_forgetting
):
    home, content, engine = tmp_path / "home", Path(image).read_bytes(), make_engine()
    upload = home / "inbox" / f"room-{hashlib.sha256(content).hexdigest()[:12]}.png"
    upload.write_bytes(content)
    engine.call("find_photos", {})
    engine.call("solve_spatial", {"image": data_url(image), "question": "Wie hoch?"})
    assert len(files_in(home)) >= 5
    shutil.rmtree(home / LEDGER)
    before = state(theirs := plant(home, image))
    services = make_engine().services
    if by_forgetting:
        services.forget(room.photo.digest)
    else:
        a_week_passes(services)
    assert (files_in(home) - set(theirs), state(theirs)) == (set() if by_forgetting else {upload}, before)


def test_a_picture_that_the_user_has_drawn_on_is_theirs(engine, image, a_week_passes):
    (picture,) = loc(engine, image)["pictures"]
    Image.open(picture).rotate(180).save(picture)
    a_week_passes(engine.services)
    assert Path(picture).exists()


def test_the_cache_trims_and_forgets_its_own_files_only_those_from_before_the_ledger_too(tmp_path):
    np.savez(earlier := tmp_path / f"{'a' * 32}-{HEX[:24]}.npz", depth_m=np.ones(9))
    np.savez(tmp_path / f"{HEX}-{HEX[:24]}.npz", results=np.ones(9))
    (tmp_path / "text-notes.txt").write_bytes(b"mine" * 50_000)
    before = state(theirs := sorted(set(tmp_path.iterdir()) - {earlier}))
    cache = Cache(tmp_path, 200_000)
    cache.forget("a" * 32)
    assert not earlier.exists()
    for key in range(9):
        cache.get("text", key, lambda: {"a": np.ones(9)})
    for owner in ("text", HEX):
        cache.forget(owner)
    assert (state(theirs), set(tmp_path.iterdir())) == (before, {*theirs, tmp_path / LEDGER})


def test_what_a_killed_write_left_goes_with_its_entry(tmp_path):
    ledger = Ledger(tmp_path)
    ledger.enter(tmp_path / "a.png", HEX)
    (tmp_path / f"a.png.{HEX}.partial").write_bytes(b"half")
    ledger.remove(tmp_path / "a.png")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_depth_file_from_a_url_lasts_as_long_as_its_pin(engine, room, image, a_week_passes):
    received = engine.services.settings.home / "received"
    loc(engine, image, known={"depth_file": data_url(Path(image).with_suffix(".npy")), "pin": True})
    assert engine.call("camera", {"image": data_url(Path(image).with_suffix(".npy"))})["code"] == "bad_image"
    a_week_passes(engine.services)
    assert engine.call("measure", {"image": image, "label": "desk"})["answer"]["height_m"] == pytest.approx(0.75, 0.05)
    a_week_passes(engine.services)
    engine.services.forget(room.photo.digest)
    assert list(received.iterdir()) == []


def test_a_pin_whose_file_is_gone_says_how_to_clear_it(engine, image):
    loc(engine, image, known={"depth_file": data_url(Path(image).with_suffix(".npy")), "pin": True})
    next((engine.services.settings.home / "received").iterdir()).unlink()
    assert '{"pin": true}' in loc(engine, image)["summary"]
    assert [loc(engine, image, **more)["status"] for more in ({"known": {"pin": True}}, {})] == ["done", "done"]


def test_an_example_keeps_its_depth_file_and_shows_no_path(engine, image, tmp_path, draft, review, a_week_passes):
    known = {"depth_file": data_url(Path(image).with_suffix(".npy"))}
    asked = engine.call("solve_spatial", {"image": image, "question": "How tall is the cabinet?", "known": known})
    example_id = teaching.play(engine, asked, json.loads(draft()), json.loads(review()))["example_id"]
    a_week_passes(engine.services)
    assert Path(engine.services.examples.get(example_id).known["depth_file"]).exists()
    record = example_record(engine.services.library, example_id)
    assert record["used_depth_file"]
    assert tmp_path.parent.name not in json.dumps(record)


def test_forget_leaves_no_embedding_of_a_question_whose_job_is_gone(engine, room, image, a_week_passes):
    services = engine.services
    teaching.solve(engine, image, "cabinet", "desk")
    engine.call("solve_spatial", {"image": image, "question": "Wie hoch ist Tante Idas Schrank?"})
    services.examples.similar("Is Aunt Ida's desk wide?", 1, 0, masked=False)
    a_week_passes(services)
    assert len(services.store.rows("SELECT text FROM embeddings WHERE text LIKE '%ida%'")) == 2
    services.forget(room.photo.digest)
    assert services.store.rows("SELECT text FROM embeddings") == []


@pytest.fixture
def dataset(image, tmp_path):
    (tmp_path / "set.csv").write_text(f"id,image,question,answer\n1,{image},How tall?,1\n")
    (tmp_path / "said.csv").write_text("id,prediction\n1,1\n")
    return tmp_path / "set.csv", tmp_path / "said.csv"


@pytest.mark.parametrize("name", ["answers.csv", "report.html", "figures.json", "default/settings.toml"])
def test_an_evaluation_stops_short_of_the_users_file(dataset, tmp_path, name):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(UserError, match="name another --out"):
        Evaluation(dataset[0], tmp_path / "out").run(load_settings(home=tmp_path), "default", Plan(), 1, None, print)
    assert path.read_text() == "mine"


def test_a_report_replaces_ours_from_before_the_ledger_but_not_one_that_was_edited(dataset, tmp_path):
    Evaluation(dataset[0], out := tmp_path / "out").report(dataset[1])
    shutil.rmtree(out / LEDGER)
    (out / "answers.csv").write_bytes((out / "answers.csv").read_bytes().replace(b",failure", b""))
    dataset[1].write_text("id,prediction\n1,7\n")
    Evaluation(dataset[0], out).report(dataset[1])
    sheet = out / "answers.csv"
    assert ",7," in sheet.read_text("utf-8-sig")
    sheet.write_bytes(sheet.read_bytes() + b"my note")
    with pytest.raises(UserError, match=r"your own .*answers\.csv"):
        Evaluation(dataset[0], out)


def test_a_results_picture_is_not_saved_over_the_photo(image, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stderr", said := io.StringIO())
    words = ["call", "camera", image, "--picture", image, "--home", str(tmp_path)]
    assert execute(parser().parse_args(words)) == 1
    assert "would replace the photo" in said.getvalue()
