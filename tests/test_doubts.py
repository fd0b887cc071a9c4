"""What a summary must say, whichever way its value was worked out."""

import time
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from teaching import SOURCE, play
from tvp_engine.programs.toolbox import Toolbox
from tvp_engine.values.definition import define
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.tools import readings
from tvp_gpu_tools.tools.ticks import ticked_size

CUT = "the desk runs out of the frame"


@pytest.fixture
def run(engine, image):
    return lambda program: engine.call("run_program", {"image": image, "program": program})


@pytest.fixture
def cut_desk(monkeypatch):
    """Only the desk's height has a caveat."""
    measure = readings.measure

    def doubtful(look, thing):
        caveats = {"height_m": (Caveat("cut", "desk", "height"),)} if thing.label == "desk" else {}
        return replace(measure(look, thing), caveats=caveats)

    monkeypatch.setattr(readings, "measure", doubtful)


@pytest.mark.parametrize(
    ("value", "is_told"),
    [
        ("desk['height_m']", True),
        ("desk", True),
        ("cabinet['height_m'] > desk['height_m']", True),
        ("max(cabinet['height_m'], desk['height_m'])", True),
        ("round(desk['height_m'] / 5)", True),
        ("str(desk['intervals']['height_m'])", True),
        ("height_ratio(image, 'cabinet', 'desk')", True),
        ("desk['width_m'] / cabinet['height_m']", False),
        ("[desk['height_m'], cabinet['height_m']][1]", False),
    ],
)
def test_a_caveat_reaches_the_summary_exactly_when_its_value_is_used(engine, run, cut_desk, value, is_told):
    engine.services.tools.add(define(SOURCE), {})
    result = run(f"desk, cabinet = measure(image, 'desk'), measure(image, 'cabinet')\nfinal_result = {value}")
    assert (CUT in result["summary"], "caveats" in result) == (is_told, is_told)


def test_the_reviewer_and_the_person_are_both_told(engine, image, cut_desk):
    request = engine.call("solve_spatial", {"image": image, "question": "How tall is the desk?"})
    program = "final_result = measure(image, 'desk')['height_m']"
    request = play(engine, request, {"answer_type": "number", "unit": "m", "estimate": 0.8, "programs": [program]})
    assert CUT in request["prompt"]
    assert CUT in play(engine, request, {"ratings": [9], "answer": 0.8})["summary"]
    assert CUT in engine.call("measure", {"image": image, "label": "desk"})["summary"]


def test_a_close_fit_turned_into_a_word_is_not_called_certain(run):
    width = run("final_result = measure(image, 'desk')['width_m']")["answer"]
    result = run(f"final_result = 'yes' if will_fit(image, {width}, space='desk')['verdict'] == 'fits' else 'no'")
    assert (result["answer"], "probability" in result) == ("no", False)
    assert "Too close to call" in result["summary"]


@pytest.mark.parametrize(
    "value",
    [
        "measure(image, 'desk')['intervals']['height_m'][0] > 0.5",
        "measure(image, 'desk')['on_floor']",
        "relation(image, 'desk', 'cabinet')['probabilities']['left'] > 0.5",
        "sum(measure(image, 'box', box)['height_m'] > 0.1 for box in loc(image, 'box'))",
        "measure(image, 'desk') and 'yes'",
    ],
)
def test_what_has_no_draws_has_no_probability(run, value):
    result = run(f"final_result = {value}")
    assert (result["status"], "probability" in result, "likely" in result["summary"]) == ("done", False, False)


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("final_result = depth(image, [1, 1, 50, 50])", "the error of depth is not known"),
        (
            "m = measure(image, 'desk')\nlow, high = m.intervals.height_m\n"
            "assert abs(m.height_m - (low + high) / 2) < (high - low) / 5\nfinal_result = m.height_m",
            "fails when the measurements vary",
        ),
    ],
)
def test_a_missing_range_is_explained(run, program, cause):
    assert cause in run(program)["summary"]


def test_the_range_is_the_same_on_a_busy_machine_and_a_slow_program_has_none(make_engine, image, monkeypatch):
    engine, original = make_engine(interval_seconds=0.3, interval_draws=20), Toolbox.run

    def run(work):
        program = f"for i in range({work}):\n    pass\nfinal_result = measure(image, 'desk')['height_m']"
        return engine.call("run_program", {"image": image, "program": program})

    quiet = run(1)
    assert "too slow" in run(4_000_000)["summary"]
    monkeypatch.setattr(Toolbox, "run", lambda *arguments: time.sleep(0.1) or original(*arguments))
    assert run(1)["interval"] == quiet["interval"]


def test_an_answer_that_ignores_its_measurement_is_not_called_measured(engine, image):
    request = engine.call("solve_spatial", {"image": image, "question": "How tall is the desk?"})
    draft = {"answer_type": "number", "estimate": 2, "programs": ["measure(image, 'desk')\nfinal_result = 2"]}
    result = play(engine, request, draft, {"ratings": [9], "answer": 2, "rests_on": "measurement"})
    assert (result["rests_on"], "by eye, with no range" in result["summary"]) == ("eye", True)


def test_the_reviewer_sees_the_photo_in_the_pixels_that_it_is_asked_for(engine, image, room):
    request = engine.call("solve_spatial", {"image": image, "question": "How tall is the desk?"})
    program = "view(image, 'plan')\nfinal_result = measure(image, 'desk')['height_m']"
    request = play(engine, request, {"answer_type": "number", "estimate": 1, "programs": [program]})
    assert Image.open(Path(request["pictures"][0])).width == ticked_size(room.photo.size)[0]
