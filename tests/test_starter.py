import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlite_utils import Database

from tvp_engine.catalog import offers
from tvp_engine.engine import Engine
from tvp_engine.learning import import_export
from tvp_engine.questions.form import form_of
from tvp_engine.services import Services
from tvp_engine.settings import load_settings
from tvp_engine.store import migrations, quick_reader
from tvp_engine.store.database import Store
from tvp_engine.store.starter import begin_library
from tvp_engine.values.answers import same
from tvp_mcp.cli.main import execute, parser


@pytest.fixture
def starter(make_engine):
    return make_engine(starter=True, frozen=True)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How tall is the cabinet?", 1.1),
        ("Roughly how wide is that desk, in cm?", 130),
        ("How deep is the desk?", 0.65),
        ("How long is the desk, in feet?", 4.27),
        ("How far away is the cabinet?", 3.84),
        ("If the desk is 5 feet tall, how tall is the cabinet?", 7.33),
        ("If the desk is 130 cm long, how tall is it?", 75),
        ("How much space is there between the cabinet and the desk?", 0.77),
        ("How far is the desk from the cabinet?", 0.77),
        ("Which is taller, the desk or the cabinet?", "cabinet"),
        ("Is the desk taller than the cabinet?", "no"),
        ("Which is closer to the camera, the box on the right or the cabinet?", "box"),
    ],
)
def test_it_answers_with_no_model(starter, image, question, answer):
    result = starter.call("solve_spatial", {"image": image, "question": question, "effort": "fast"})
    assert result.get("answer") == (answer if isinstance(answer, str) else pytest.approx(answer, rel=0.15)), result
    assert result["usage"] == {"model_calls": 0}


def test_every_tool_has_a_usage_example_and_a_call_in_the_benchmark(starter):
    calls = (Path(__file__).parents[1] / "benchmarks" / "starter_tools.jsonl").read_text("utf-8").splitlines()
    with_usage = {each.tool.name for each in offers(starter.settings) if each.usage}
    assert len(with_usage) >= 15
    assert with_usage == set(starter.library.listed()) == {json.loads(line)["tool"] for line in calls}


def test_its_tools_work_out_what_to_buy_from_surveyed_points(make_engine, room, image):
    """A, B, C and D go round a 2 x 1.5 m wall from its top left. E and F are on the floor, 1 m in front of C and D."""
    places = {"A": (-1, 1.5, 4), "B": (1, 1.5, 4), "C": (1, 0, 4), "D": (-1, 0, 4), "E": (1, 0, 3), "F": (-1, 0, 3)}
    survey = {
        "points": {name: {"pixel": room.pixel(*place)} for name, place in places.items()},
        "planes": [{"kind": "floor", "points": [*"CDEF"]}, {"kind": "upright", "points": [*"ABCD"]}],
        "plumb": [["A", "D"], ["B", "C"]],
        "lengths": [{"between": ["A", "B"], "length_m": {"value": 2, "sigma": 0.002}}],
    }
    a, b, c, d, e, f = ({"point": name} for name in places)
    top = {"top_left": a, "top_right": b}
    jobs = {
        "curtain_size": (top | {"overhang": "10 cm"}, {"pole_m": 2.2, "drop_m": 1.64, "fabric_widths": 4}),
        "blind_size": (top | {"bottom": c, "mount": "outside"}, {"blind_width_m": 2.15, "blind_drop_m": 1.65}),
        "paint_needed": ({"outline": [a, b], "coats": 3}, {"area_m2": 3, "paint_l": 0.75}),
        "wallpaper_rolls": (top | {"repeat": "64 cm"}, {"strips": 4, "strip_length_m": 1.92, "rolls": 1}),
        "flooring_needed": ({"outline": [c, d, f, e], "pack_m2": 1.5, "price_per_m2": 10}, {"packs": 2, "cost": 30}),
        "tiles_needed": ({"outline": [a, b, c, d], "tile": "60 x 85 cm", "per_box": 4}, {"tiles": 7, "boxes": 2}),
        "ceiling_height": ({"top": b, "furniture": "100 x 60 x 145 cm"}, {"height_m": 1.5, "stands_up": False}),
        "fits_through_door": (top | {"bottom_right": c, "item": "250 x 90 x 85 cm"}, {"spare_m": 0.65}),
        "largest_tv": ({"left": a, "right": b, "margin": "20 cm"}, {"largest_in": 65}),
        "stair_size": ({"low": d, "high": b, "steps": 8}, {"rise_m": 0.1875, "going_m": 0.25, "too_steep": False}),
        "roof_pitch": ({"low": d, "high": b}, {"rise_per_foot_in": 9, "rafter_m": 2.5}),
    }
    engine = make_engine(starter=True, frozen=True, interval_draws=20)
    for tool, (arguments, expected) in jobs.items():
        result = engine.call(tool, {"image": image, "known": {"survey": survey}, **arguments})
        assert result["status"] == "done", result
        assert {name: result["answer"][name] for name in expected} == pytest.approx(expected, rel=0.04), tool


def test_it_is_added_whole_to_a_library_of_the_last_release(starter, tmp_path, capsys):
    (home := tmp_path / "released").mkdir()
    with closing(sqlite3.connect(home / "library.db")) as db:
        db.executescript((Path(__file__).parent / "released" / "0.3.0" / "library.sql").read_text("utf-8"))
    execute(parser().parse_args(["library", "import", "starter", "--json", "--home", str(home)]))
    report = json.loads(capsys.readouterr().out)
    assert (report["examples"], report["refused"]) == (starter.library.example_count(), [])
    listed = {each.tool.name for each in offers(load_settings(home=home))}
    assert listed == {"side_ratio", *starter.library.listed()}


def test_its_examples_replay_and_their_forms_are_current(starter):
    services = starter.services
    examples = services.examples.where("1")
    assert len(examples) > 50
    assert all(same(services.replayer.replay(each, services.tools.usable()).answer, each.answer) for each in examples)
    forms = {row["id"]: row["form"] for row in services.library.rows("SELECT id, form FROM examples")}
    assert forms == {each.id: form_of(each.question) for each in examples}


def ask_fast(engine, image):
    result = engine.call("solve_spatial", {"image": image, "question": "How tall is the desk?", "effort": "fast"})
    return result.get("declined") or result["answer"]


def test_its_export_counts_as_reviewed_unless_it_was_changed(starter, image, tmp_path):
    import_export.export(
        starter.services.library, starter.services.photos, path := tmp_path / "starter.json", with_photos=False
    )
    (changed := tmp_path / "changed.json").write_text(path.read_text("utf-8").replace('"unit":"m"', '"unit":"cm"'))
    with closing(Services(load_settings(home=tmp_path / "own"), starter.services.perception)) as own:
        import_export.import_(own.library, own.replayer, changed)
        assert ask_fast(Engine(own), image) == "not_confirmed"
        import_export.import_(own.library, own.replayer, path)
        assert ask_fast(Engine(own), image) == pytest.approx(0.75, rel=0.1)


@pytest.mark.parametrize(
    ("photo", "answer"), [("photo", pytest.approx(0.75, rel=0.1)), ("'f' || photo", "not_confirmed")]
)
def test_an_older_folder_trusts_its_starter_but_not_what_was_imported(make_engine, image, tmp_path, photo, answer):
    begin_library(tmp_path / "home")
    with closing(sqlite3.connect(tmp_path / "home" / "library.db")) as db:
        db.executescript(f"""
            DELETE FROM examples WHERE id > 94;
            UPDATE examples SET form = 'what is S of X0', photo = {photo};
            ALTER TABLE examples DROP COLUMN form_version;
            ALTER TABLE examples DROP COLUMN reviewed;
            ALTER TABLE ratings DROP COLUMN created;
            DROP TABLE objections;
            DELETE FROM _sqlite_migrations WHERE name LIKE 'm004%';
        """)
    assert ask_fast(make_engine(frozen=True), image) == answer


def test_it_holds_no_path_and_no_question_of_a_benchmark(starter, data):
    asked = json.loads((data / "omni3d-dev" / "annotations.json").read_bytes())["questions"]
    stored = quick_reader.STARTER.read_bytes()
    texts = {each["question"] for each in asked} | {each["image_index"] for each in asked} | {".jpg", ".png"}
    rows = (json.loads(line) for path in data.glob("*/*.jsonl") for line in path.read_text("utf-8").splitlines())
    texts |= {row["question"] for row in rows if "question" in row}
    assert [text for text in texts if text.encode() in stored] == []


def test_it_is_listed_before_it_is_copied_and_never_replaces_a_library(tmp_path, make_engine, capsys, monkeypatch):
    monkeypatch.delenv("TVP_STARTER")
    settings = load_settings(home=tmp_path / "home")
    assert offers(settings)
    assert execute(parser().parse_args(["library", "list", "--home", str(settings.home)])) == 0
    assert "paint_needed (listed" in capsys.readouterr().out
    assert not settings.home.exists()
    Store(settings.home / "library.db", migrations.library).close()
    assert (make_engine().services.examples.count(), offers(settings)) == (0, [])


def test_the_quick_reader_knows_the_newest_format():
    with closing(sqlite3.connect(f"{quick_reader.STARTER.as_uri()}?mode=ro", uri=True)) as db:
        shipped = db.execute("SELECT max(name) FROM _sqlite_migrations").fetchone()[0]
    assert shipped == migrations.library.pending(Database(memory=True))[-1].name
    assert shipped.startswith(quick_reader.NEWEST_MIGRATION)


def test_ask_answers_without_a_model_or_says_how_to_connect_one(starter, image, capsys, monkeypatch):
    monkeypatch.setattr("tvp_engine.services.Perception", lambda *_: starter.services.perception)

    def ask(question):
        status = execute(parser().parse_args(["ask", image, question, "--home", str(starter.services.settings.home)]))
        return status, capsys.readouterr().out

    status, printed = ask("How tall is the desk?")
    assert (status, "90% range" in printed) == (0, True)
    status, printed = ask("Würde die Mikrowelle unter den Tisch passen?")
    assert (status, "--model anthropic" in printed, "JSON" in printed) == (3, True, False)
    assert printed.startswith("These words were not understood: würde")
    status, printed = ask("How tall is the box?")
    assert (status, printed[:10], printed.count("bbox="), "Picture: " in printed) == (3, "Which box?", 2, True)
