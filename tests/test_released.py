"""A data folder that version 0.1.0 wrote from the rendered room, with a scripted model. It must open for ever.

Each later version's folder holds the databases whose format it changed, as that version left them.
"""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from rendered import Eyes
from teaching import PROGRAM, play
from tvp_engine.learning import feedback, import_export
from tvp_engine.questions.form import form_of

RELEASED = Path(__file__).parent / "released" / "0.1.0"


@pytest.fixture(params=["0.1.0", "0.2.0", "0.3.0"])
def released(request, make_engine, room, tmp_path):
    """An engine on it, and its photo."""
    home = tmp_path / "home"
    (photo,) = shutil.copytree(RELEASED / "photos", home / "photos").iterdir()
    for name in ("library", "activity"):
        with closing(sqlite3.connect(home / f"{name}.db")) as db:
            dumps = (path for path in RELEASED.parent.glob(f"*/{name}.sql") if path.parent.name <= request.param)
            db.executescript(max(dumps).read_text("utf-8"))
            if name == "activity":
                db.execute("UPDATE jobs SET updated = ?", [time.time()])
                db.commit()
    eyes = Eyes(room)
    eyes.rooms[photo.stem] = room
    return make_engine(eyes), str(photo)


def test_its_library_opens_whole(released):
    services = released[0].services
    statuses = {name: services.tools.get(name)["status"] for name in services.tools.names()}
    assert statuses == {"height_ratio": "merged", "width_ratio": "merged", "side_ratio": "listed"}
    examples = services.examples.calling("side_ratio")
    assert len(services.reviews.examples_of(form_of(examples[0].question))) == 4
    assert len(examples) == services.examples.count() == 8
    for example in examples:
        assert services.photos.load(example.photo).digest == example.photo.digest
        assert services.replayer.replay(example, services.tools.usable()).answer == pytest.approx(
            example.answer, rel=0.15
        )
    assert [each["outcome"] for each in services.verdicts.all()] == ["learned", "learned", "merged"]
    assert services.library.rows("SELECT correct FROM ratings") == [{"correct": 1}]
    for store in (services.library, services.store):
        assert store.rows("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
        assert store.rows("PRAGMA foreign_key_check") == []


def test_its_rewrites_can_be_undone(released):
    services = released[0].services
    for name in ("side_ratio", "height_ratio"):
        feedback.withdraw(services.library, name, "a test")
    assert services.examples.get(1).program == PROGRAM


def test_its_pin_holds_and_its_jobs_carry_on(released):
    engine, photo = released
    assert engine.call("measure", {"image": photo, "label": "desk"})["answer"]["height_m"] == pytest.approx(1.5, 0.1)
    first = engine.services.store.row("SELECT id, result FROM jobs ORDER BY rowid")
    assert engine.call("get_result", {"job_id": first["id"]}) == json.loads(first["result"])
    (request,) = engine.requests()
    assert play(engine, request, {"answer_type": "number", "estimate": 1.4})["answer"] == 1.4


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_its_export_imports_whole(engine, image, version):
    report = import_export.import_(
        engine.services.library, engine.services.replayer, RELEASED.parent / version / "export.json"
    )
    assert report == {"tools": ["height_ratio", "width_ratio", "side_ratio"], "examples": 8, "refused": []}
    assert engine.call("side_ratio", {"image": image, "a": "cabinet", "b": "desk"})["answer"] == pytest.approx(
        1.47, 0.1
    )
