"""A photo's kept measurements, below the view."""

from pathlib import Path
from shutil import copy

import pytest

from test_gauges import A4, DIAGONAL_M, Blind, Table, ask
from tvp_engine.worksheets import gallery
from tvp_engine.worksheets.worksheet import Worksheet
from tvp_mcp.view.figures import Words, value_of
from tvp_mcp.view.plain_words import plain

TAPE = {"a": [200, 450], "b": [400, 450]}


def test_an_answer_whose_model_marked_a_sheet_stands_and_the_sheet_can_be_removed(make_engine, tmp_path):
    engine, table = make_engine(Blind()), Table(tmp_path, 0.6)
    marked = {"label": "A4 sheet", "corners": table.loosely(A4)}
    ask(engine, table, "That sheet is A4. How far across is the sticker?", reference=marked)
    sheet = Worksheet.open(engine, str(table.path))
    state = sheet.state(30)
    (entry,) = state.entries
    assert entry.measurement.result["answer"] == pytest.approx(DIAGONAL_M, rel=0.01)
    assert (state.known.reference.label, entry.can_be_rated, entry.is_outdated) == ("A4 sheet", True, False)
    sheet.unpin("reference")
    assert sheet.state().known.reference is None


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_photo_whose_file_has_changed_or_gone_can_still_be_forgotten(engine, image, tmp_path, is_replaced):
    path = Path(copy(image, tmp_path)).resolve()
    Worksheet.open(engine, str(path)).add("distance", TAPE)
    copy(Path(__file__).parents[1] / "docs" / "page.jpg", path) if is_replaced else path.unlink()
    assert [(each.path, each.is_missing) for each in gallery.photos(engine)] == [(path, not is_replaced)]
    gallery.forget(engine, str(path))
    assert not engine.services.store.rows("SELECT * FROM measurements")


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("In known, 'reference.length_m' is wrong: 'x' is not a length.", "'x' is not a length."),
        ("No reference gives a plane; give a sheet in known.reference.", "No reference gives a plane."),
        ("No coin was found; give its bbox, tight round it.", "No coin was found; drag a box round it."),
    ],
)
def test_errors_are_put_in_a_persons_words(message, words):
    assert plain(message) == words


@pytest.mark.parametrize(
    ("value", "unit", "interval", "metric", "imperial"),
    [
        (4.15, "m", [3.4, 5.2], Words("4.2 m", "3.4 to 5.2 m"), Words("13 ft 9 in", "11 ft 2 in to 17 ft 1 in")),
        (30.0, "in", None, Words("0.762 m"), Words("30 in")),
        (0.0254, "m", [0.025, 0.026], Words("25.4 mm", "25.0 to 26.0 mm"), Words("1 in", "0.98 to 1.02 in")),
        ("does not fit", "m", None, Words("does not fit"), Words("does not fit")),
        (3, None, None, Words("3"), Words("3")),
    ],
)
def test_a_value_is_worded_in_either_system(value, unit, interval, metric, imperial):
    shown = value_of(value, unit, interval)
    assert (shown.words("metric"), shown.words("imperial")) == (metric, imperial)
