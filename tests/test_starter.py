import json
import sqlite3
from contextlib import closing

import pytest
from sqlite_utils import Database

from tvp_engine import shelf
from tvp_engine.answers import same
from tvp_engine.catalog import offers
from tvp_engine.learned.verify import replay
from tvp_engine.settings import load_settings
from tvp_engine.store import migrations
from tvp_engine.store.database import Store
from tvp_mcp.cli import execute, parser


@pytest.fixture
def starter(make_engine):
    return make_engine(starter=True, frozen=True)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How tall is the cabinet?", 1.1),
        ("Roughly how wide is that desk, in cm?", 130),
        ("If the desk is 5 feet tall, how tall is the cabinet?", 7.33),
        ("What is the ratio of the width of the desk to the height of the cabinet?", 1.18),
        ("How high off the floor is the microwave?", 0.75),
        ("How much space is there between the cabinet and the desk?", 0.77),
        ("Which is taller, the desk or the cabinet?", "cabinet"),
        ("Which is closer to the camera, the microwave or the desk?", "microwave"),
        ("Is the microwave on the desk?", "yes"),
        ("Is the desk to the left of the cabinet?", "no"),
        ("Will a 210 cm sofa fit between the cabinet and the desk?", "does not fit"),
    ],
)
def test_it_answers_with_no_model(starter, image, question, answer):
    result = starter.call("solve_spatial", {"image": image, "question": question, "effort": "fast"})
    assert result.get("answer") == (answer if isinstance(answer, str) else pytest.approx(answer, rel=0.15)), result
    assert result["usage"] == {"model_calls": 0}


def test_its_examples_replay_and_their_forms_are_current(starter):
    services = starter.services
    examples = services.examples.where("1")
    assert len(examples) > 50
    assert all(same(replay(services, each, services.tools.usable()).answer, each.answer) for each in examples)
    forms = {row["id"]: row["form"] for row in services.library.rows("SELECT id, form FROM examples")}
    assert forms == {each.id: each.form and each.form.text for each in examples}


def test_it_holds_no_path_and_no_question_of_a_benchmark(starter, data):
    asked = json.loads((data / "omni3d-dev" / "annotations.json").read_bytes())["questions"]
    stored = shelf.STARTER.read_bytes()
    assert not any(text.encode() in stored for each in asked for text in (each["question"], each["image_index"]))


def test_it_is_listed_before_it_is_copied_and_never_replaces_a_library(tmp_path, make_engine, capsys, monkeypatch):
    monkeypatch.delenv("TVP_STARTER")
    settings = load_settings(home=tmp_path / "home")
    assert offers(settings)
    assert execute(parser().parse_args(["library", "list", "--home", str(settings.home)])) == 0
    assert "size_ratio (listed" in capsys.readouterr().out
    assert not settings.home.exists()
    Store(settings.home / "library.db", migrations.library).close()
    assert (make_engine().services.examples.count(), offers(settings)) == (0, [])


def test_the_quick_reader_knows_the_newest_format():
    with closing(sqlite3.connect(f"{shelf.STARTER.as_uri()}?mode=ro", uri=True)) as db:
        shipped = db.execute("SELECT max(name) FROM _sqlite_migrations").fetchone()[0]
    assert shipped == migrations.library.pending(Database(memory=True))[-1].name
    assert shipped.startswith(shelf.NEWEST_MIGRATION)


def test_ask_answers_without_a_model_or_says_how_to_connect_one(starter, image, capsys, monkeypatch):
    monkeypatch.setattr("tvp_engine.services.Perception", lambda *_: starter.services.perception)

    def ask(question):
        status = execute(parser().parse_args(["ask", image, question, "--home", str(starter.services.settings.home)]))
        return status, capsys.readouterr().out

    status, printed = ask("How tall is the desk?")
    assert (status, "90% range" in printed) == (0, True)
    status, printed = ask("Würde die Mikrowelle unter den Tisch passen?")
    assert (status, "--model anthropic" in printed, "JSON" in printed) == (3, True, False)
