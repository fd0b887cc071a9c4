"""A correction is a tape measure."""

import pytest

from surveys import survey_of
from teaching import PROGRAM, REWRITE, SOURCE, evolve, play, proposal, solve, teach
from tvp_engine.values.correction import true_figures
from tvp_mcp.cli.main import execute, parser

ENDS = {"top": {"point": "left top"}, "foot": {"point": "left foot"}}
SPAN = 'distance(image, objects["top"], objects["foot"])["distance_m"]'


@pytest.fixture
def too_tall(engine, image, room):
    """An answer about the cabinet, which is 1.1 m tall, from a survey that makes everything 15% too large."""

    def ask(program=SPAN, **changes):
        request = engine.call("solve_spatial", {"image": image, "question": "Its height?"})
        draft = {"answer_type": "number", "unit": "m", "estimate": 1.27, "objects": ENDS}
        draft |= {"survey": survey_of(room, "cabinet", scale=1.15), "programs": [f"final_result = {program}"]}
        return play(engine, request, draft | changes, {"ratings": [9], "ends": "given"})

    return ask


def rate(engine, result, correction, correct=False):
    return engine.call("rate_answer", {"job_id": result["job_id"], "correct": correct, "correction": correction})


def width(engine, image):
    return engine.call("distance", {"image": image, "a": {"point": "left foot"}, "b": {"point": "right foot"}})


@pytest.mark.parametrize(
    ("program", "changes", "correction"),
    [
        (SPAN, {}, "no, it's 110 cm"),
        ('100 * point_3d(image, objects["top"])["height_m"]', {"unit": "cm", "estimate": 127}, "3 ft 7.3 in"),
        (f'{{"height_m": {SPAN}, "n": 1}}', {"answer_type": "figures", "estimate": {"height_m": 1.3}}, "1.1 m tall"),
    ],
)
def test_later_answers_about_the_photo_gain(engine, image, room, too_tall, program, changes, correction):
    true_m, result = room.things["cabinet"].sides_m[0], too_tall(program, **changes)
    assert width(engine, image)["answer"]["distance_m"] > 1.1 * true_m
    assert "now sets this photo's scale" in rate(engine, result, correction)["summary"]
    assert width(engine, image)["answer"]["distance_m"] == pytest.approx(true_m, rel=0.03)


def test_a_length_that_is_far_out_sets_no_scale_but_is_on_the_record_until_forgotten(engine, image, too_tall, capsys):
    said = rate(engine, too_tall(), "2.5 m")["summary"]
    assert ("scale" in said, "held 0 of the 1" in said, width(engine, image)["code"]) == (False, True, "bad_hint")
    assert "held 1 of the 1" in rate(engine, too_tall(), "1.25", correct=True)["summary"]
    execute(parser().parse_args(["library", "list", "--home", str(engine.settings.home)]))
    assert "held 1 of the 1" in capsys.readouterr().out
    engine.library.forget(image)
    assert engine.library.range_record().figures == 0


def test_a_tool_may_not_move_an_answer_away_from_what_was_measured(engine, image):
    rate(engine, solve(engine, image, "microwave", "desk", side="tallness"), "0.4")
    teach(engine, image, PROGRAM)
    spoilt = SOURCE.replace("return m", "ratio = m") + "    return max(ratio, 0.6)\n"
    request = evolve(engine, proposal(spoilt), {"programs": [REWRITE]})
    assert "further from what the person measured" in request["prompt"]
    assert play(engine, request, proposal(), {"programs": [REWRITE]})["reason"] == "4 examples now call height_ratio"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("width 120 cm, drop 6'", {"width_m": 1.2, "drop_cm": 182.88}),
        ('{"pole_width_m": 1.5, "area_m2": "2,5"}', {"pole_width_m": 1.5, "area_m2": 2.5}),
        ("area 3 m2", {"area_m2": 3}),
        ("area 30 sq ft; 1.2 m; width 1.2 m or 1.3 m", {}),
    ],
)
def test_a_correction_names_its_figures_and_what_is_unclear_is_left_out(text, found):
    answer = {"width_m": 1.0, "pole_width_m": 1.3, "drop_cm": 170.0, "area_m2": 2.0}
    assert {each.field: each.true for each in true_figures(text, answer, None, None)} == pytest.approx(found)
