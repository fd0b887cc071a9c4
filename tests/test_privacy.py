"""What is sent, what is stored, and what is left after `forget`."""

import base64
import json
import logging
import os
import re
import shutil
import stat
import threading
from pathlib import Path

import pytest
from PIL import ExifTags, Image

import teaching
from fake_api import KEY
from rendered import Eyes, random_room
from test_intake import data_url, loc
from tvp_engine.learning import import_export
from tvp_engine.store import sweeper
from tvp_engine.values.definition import define

QUESTION = "How tall is the cabinet?"


def everything_in(home):
    return b"".join(path.name.encode() + path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_no_metadata_reaches_a_provider_the_data_folder_or_an_export(
    make_engine, api, image, tmp_path, draft, review, provider
):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "TELLTALE"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"TELLTALE"
    Image.open(image).save(path := tmp_path / "at-my-address.webp", lossless=True, exif=exif, xmp=b"TELLTALE")
    assert path.read_bytes().count(b"TELLTALE") == 3
    engine, api.script = make_engine(model=provider), [draft(), review()]
    assert engine.call("solve_spatial", {"image": str(path), "question": QUESTION})["example_id"]
    import_export.export(engine.services.library, engine.services.photos, tmp_path / "a.json", with_photos=True)
    sent = json.dumps(api.requests) + (tmp_path / "a.json").read_text()
    pictures = [base64.b64decode(each) for each in re.findall(r"(?:/9j/|iVBOR)[\w+/=]{999,}", sent)]
    stored = everything_in(engine.services.settings.home)
    assert len(pictures) >= 3
    assert not any(b"Exif\0" in each or b"eXIf" in each for each in (*pictures, stored))
    assert b"TELLTALE" not in b"".join([sent.encode(), stored, *pictures])
    assert ("my-address" in sent, KEY.encode() in stored) == (False, False)


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize(
    ("key", "script"), [(KEY, [400]), (KEY, [401]), (f"{KEY}\n", [500] * 3), (f"\u201c{KEY}\u201d", [])]
)
def test_no_key_is_in_an_error_a_log_or_the_database(
    make_engine, api, image, monkeypatch, caplog, provider, key, script
):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", key)
    engine, api.script = make_engine(model=provider), list(script)
    result = engine.call("solve_spatial", {"image": image, "question": QUESTION})
    assert (result["code"], api.script) == ("provider_error", [])
    assert KEY.encode() not in f"{result}{caplog.text}".encode() + everything_in(engine.services.settings.home)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize("holds_other_things", [False, True])
def test_an_existing_data_folder_is_made_private(make_engine, image, tmp_path, holds_other_things):
    home = tmp_path / "home"
    (home / "photos").mkdir(parents=True)
    for path in (home / "library.db", *[home / "notes.txt"] * holds_other_things):
        path.touch()
    for path in (home, *home.iterdir()):
        path.chmod(0o755)
    loc(make_engine(), image)
    closed = {path.name for path in (home, *home.iterdir()) if not stat.S_IMODE(path.stat().st_mode) & 0o077}
    assert ("home" in closed) != holds_other_things
    assert closed >= {"library.db", "library.db-wal", "activity.db", "pictures", "cache"}
    assert not closed & {"photos", "notes.txt"}


def test_forget_leaves_nothing_of_a_photo_and_spares_the_others(make_engine, room, image, tmp_path, draft, review):
    other = random_room(0)[0]
    server, shell = (make_engine(Eyes(room, other)) for _ in range(2))
    home, digest = server.services.settings.home, room.photo.digest
    private = "Wie hoch ist Tante Idas Schrank?"
    server.services.store.ledger.write(home / "inbox" / "uploaded.png", Path(image).read_bytes())
    spared = shutil.copy(other.save(tmp_path), home / "inbox" / "other.png")
    server.call("find_photos", {})
    known = {"depth_file": data_url(Path(image).with_suffix(".npy"))}
    asked = server.call("solve_spatial", {"image": data_url(image), "question": private, "known": known})
    answer = teaching.play(server, asked, json.loads(draft()), json.loads(review()))
    server.call("rate_answer", {"job_id": answer["job_id"], "correct": True})
    teaching.teach(server, image)
    teaching.evolve(server, {"potential": 2, "reason": "They are about Tante Idas things."})
    loc(server, image, known={"focal_px": 520, "pin": True})
    shown, finished = (
        server.call("solve_spatial", {"image": str(spared), "question": "Wie hoch ist der Schrank?"}) for _ in range(2)
    )
    assert private in shown["prompt"]
    finished = teaching.play(server, finished, {"answer_type": "number", "estimate": 1})

    assert shell.services.forget(digest) == 5
    left = everything_in(home)
    assert [word for word in (digest, "Tante Idas", "tante idas", "ratio of the height") if word.encode() in left] == []
    assert [path.name for path in (*(home / "inbox").iterdir(), *(home / "received").iterdir())] == ["other.png"]
    assert Path(image).exists()
    assert server.call("get_result", {"job_id": finished["job_id"]}) == finished
    assert server.call("get_result", {"job_id": shown["job_id"]})["code"] == "cancelled"
    assert loc(server, spared)["status"] == "done"
    assert {photo.digest for photo in server.services.scenes._photos._values.values()} == {other.photo.digest}


def test_forget_outlasts_a_job_that_is_working_on_the_photo(make_engine, room, image):
    reached, go_on = threading.Event(), threading.Event()

    class Slow(Eyes):
        def depth_m(self, photo):
            reached.set()
            go_on.wait(30)
            return super().depth_m(photo)

    server = make_engine(Slow(room))
    server.begin("measure", {"image": image, "label": "desk", "known": {"focal_px": 520, "pin": True}})
    reached.wait(30)
    threading.Timer(0.3, go_on.set).start()
    make_engine().services.forget(room.photo.digest)
    assert go_on.is_set()
    assert list((server.services.settings.home / "pictures").iterdir()) == []
    assert server.services.store.rows("SELECT id FROM jobs UNION SELECT photo FROM pins") == []


def test_a_running_server_keeps_its_logs_bounded(engine, image, monkeypatch):
    services, home = engine.services, engine.services.settings.home
    teaching.solve(engine, image, "cabinet", "desk")
    old = loc(engine, data_url(image))
    services.store.change("UPDATE jobs SET updated = 0")
    shutil.copy(image, home / "inbox")
    for path in home.glob("*/*"):
        os.utime(path, (0, 0))
    for name, value in {"EVERY_S": 0, "MOST_JOBS": 5, "MOST_BYTES": 100_000}.items():
        monkeypatch.setattr(sweeper, name, value)
    loc(engine, image)
    assert engine.call("get_result", {"job_id": old["job_id"]})["code"] == "not_found"
    counts = [len(list((home / name).iterdir())) for name in ("pictures", "received", "photos", "inbox")]
    assert (counts, services.store.rows("SELECT id FROM calls")) == ([1, 0, 1, 1], [])
    for _ in range(12):
        loc(engine, image)
    assert len(services.store.rows("SELECT id FROM jobs")) == 5
    assert sum(path.stat().st_size for path in (home / "pictures").iterdir()) < 170_000


@pytest.mark.parametrize(
    "text", ["'); DROP TABLE examples; --", '"""{{ 7 * 7 }}{% raw %}', "$\\frac{$ %s {0}\0\x1b[2J"]
)
def test_hostile_text_stays_text_in_queries_prompts_programs_and_pictures(engine, room, image, draft, review, text):
    thing = {"label": text, "bbox": room.bbox("cabinet")}
    request = engine.call("solve_spatial", {"image": image, "question": f"How tall is {text}?"})
    assert ("7 * 7" in request["prompt"]) == ("7 * 7" in text)
    result = teaching.play(engine, request, json.loads(draft(objects={"cabinet": thing})), json.loads(review()))
    example = engine.services.examples.get(result["example_id"])
    assert (example.question, example.objects) == (f"How tall is {text}?", {"cabinet": thing})
    assert engine.call("view", {"image": image, "kind": "plan", "objects": [thing]})["status"] == "done"
    engine.services.tools.add(define(teaching.SOURCE), {})
    assert engine.call("height_ratio", {"image": image, "a": thing, "b": thing})["answer"] == 1
    assert engine.call("find_tools", {"query": text})["status"] == "done"
