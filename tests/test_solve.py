import json
import time
from pathlib import Path

import pytest

from surveys import survey_of
from teaching import reply_to
from tvp_engine.questions.wording import question_shape
from tvp_engine.values.answers import Expected
from tvp_engine.values.weighing import weighed

QUESTION = "How tall is the cabinet?"


@pytest.fixture
def ask(engine, image):
    return lambda question=QUESTION, **more: engine.call(
        "solve_spatial", {"image": image, "question": question, **more}
    )


def answer(engine, request, text):
    assert request["status"] == "needs_reply", request
    return engine.call("reply", reply_to(request, text))


def kept(engine):
    return engine.services.library.rows("SELECT question, rating FROM examples")


def test_a_size_question_takes_three_calls_and_shows_its_work(engine, ask, draft, review):
    request = ask()
    assert "not for the person" in request["summary"]
    request = answer(engine, request, draft())
    assert "height_m" in request["prompt"]
    result = answer(engine, request, review())
    assert (result["unit"], result["answer_type"], result["rests_on"]) == ("m", "number", "both")
    assert result["answer"] == pytest.approx(1.1, rel=0.03)
    assert result["measured"]["value"] == pytest.approx(1.1, rel=0.1)
    assert result["interval"][0] < 1.1 < result["interval"][1]
    assert result["usage"] == {"model_calls": 2}
    assert Path(result["pictures"][0]).read_bytes()[:2] == b"\xff\xd8"
    assert kept(engine) == [{"question": QUESTION, "rating": 9}]


def test_the_returned_program_and_objects_reproduce_the_measurement(engine, ask, image, draft, review):
    result = answer(engine, answer(engine, ask(), draft()), review())
    again = engine.call(
        "run_program", {"image": image, **{key: result[key] for key in ("program", "objects", "image_size")}}
    )
    assert again["answer"] == pytest.approx(result["measured"]["value"], rel=1e-3)


def test_a_kept_program_is_shown_for_a_question_of_the_same_shape(engine, ask, draft, review):
    answer(engine, answer(engine, ask(), draft()), review())
    assert 'objects["cabinet"]' in ask("How tall is the red desk?")["prompt"]
    assert 'objects["cabinet"]' not in ask("Which colour has more boxes to the left?")["prompt"]


def test_only_a_better_program_replaces_an_example(engine, ask, draft, review):
    for rating, stored in ((8, []), (9, [9]), (8.5, [9]), (10, [10])):
        answer(engine, answer(engine, ask(), draft()), review(ratings=[rating]))
        assert [row["rating"] for row in kept(engine)] == stored


def test_failed_programs_get_one_repair_within_four_calls(engine, ask, draft, review):
    request = answer(engine, ask(), draft(programs=["final_result = measure(image, objects['cabinet'])['tall']"]))
    assert "KeyError" in request["prompt"]
    request = answer(engine, request, draft())
    assert answer(engine, request, review(program="final_result = 1"))["code"] == "bad_reply"
    assert answer(engine, request, review())["usage"] == {"model_calls": 3}


def test_when_repair_fails_too_the_eye_answers_and_nothing_is_kept(engine, ask, draft, review):
    broken = draft(programs=["final_result = 'tall'"])
    result = answer(engine, answer(engine, answer(engine, ask(), broken), broken), review(rests_on="measurement"))
    assert (result["rests_on"], kept(engine)) == ("eye", [])
    assert "interval" not in result


def test_the_reviewer_can_correct_an_object(engine, ask, room, draft, review):
    request = answer(engine, ask(), draft())
    request = answer(
        engine, request, json.dumps({"objects": {"cabinet": {"label": "desk", "bbox": room.bbox("desk")}}})
    )
    assert answer(engine, request, review(answer=0.75))["measured"]["value"] == pytest.approx(0.75, rel=0.1)


def test_the_estimate_by_eye_is_weighed_once_and_by_how_sure_the_measurement_is(engine, ask, room, draft, review):
    def settled(question, **changes):
        return answer(engine, answer(engine, ask(question), draft(estimate=1.3, **changes)), review(answer=None))

    boxed = settled("By a box?")
    assert boxed["measured"]["value"] < boxed["answer"] < 1.3
    assert boxed["interval"][0] < boxed["answer"] < boxed["interval"][1]
    cabinet = {"label": "cabinet", "bbox": room.bbox("cabinet"), "expected_m": {"height": 1.3}}
    hinted = settled("By a box that holds the estimate?", objects={"cabinet": cabinet})
    assert hinted["answer"] == pytest.approx(hinted["measured"]["value"], rel=1e-3)
    assert settled("By a survey?", **surveyed(room))["answer"] < (1.1 + boxed["answer"]) / 2


@pytest.mark.parametrize(("limit", "rests_on", "settled"), [(0.2, "both", "yes"), (1.08, "eye", "no")])
def test_only_a_sure_measurement_overrules_the_eye(engine, ask, draft, review, limit, rests_on, settled):
    program = f'final_result = measure(image, objects["cabinet"])["height_m"] > {limit}'
    request = answer(engine, ask(), draft(answer_type="yes_no", unit=None, estimate="no", programs=[program]))
    result = answer(engine, request, review(answer=None))
    assert (result["rests_on"], result["answer"], result.get("probability", 0) < 0.9) == (rests_on, settled, True)


def test_when_measuring_fails_the_answer_is_the_eyes_and_says_so(engine, ask, draft, review):
    result = answer(engine, answer(engine, ask(), draft()), review(rests_on="eye", answer=None))
    assert (result["answer"], result["rests_on"], "interval" in result) == (1.0, "eye", False)
    assert "by eye, as measuring failed" in result["summary"]


def surveyed(room, **changes):
    ends = {"top": {"point": "left top"}, "foot": {"point": "left foot"}}
    program = 'final_result = distance(image, objects["top"], objects["foot"])["distance_m"]'
    return {"survey": survey_of(room, "cabinet"), "objects": ends, "programs": [program]} | changes


def test_a_survey_is_kept_for_follow_ups_until_it_is_called_wrong(engine, ask, image, room, draft, review):
    first = answer(engine, answer(engine, ask(), draft(**surveyed(room))), review())
    request = ask("And how far is it from that spot on the floor?")
    assert "; left top " in request["prompt"]
    more = {
        "points": {"spot": {"pixel": room.pixel(0, 0, 3)}},
        "planes": [{"kind": "floor", "name": "plane 1", "points": ["spot"]}],
    }
    ends = {"top": {"point": "spot"}, "foot": {"point": "left foot"}}
    answer(engine, answer(engine, request, draft(**surveyed(room, survey=more, objects=ends))), review())

    def spot():
        return engine.call("point_3d", {"image": image, "point": "spot"})

    assert spot()["answer"]["point_m"] == pytest.approx([0, 0, 3], abs=0.1)
    engine.call("rate_answer", {"job_id": first["job_id"], "correct": False})
    assert spot()["code"] == "bad_hint"


def test_the_reviewer_is_told_what_was_outvoted_and_can_correct_it(engine, ask, room, draft, review):
    survey = survey_of(room, "cabinet")
    right = survey["points"]["right top"]
    survey["points"]["right top"] = right | {"pixel": [right["pixel"][0] + 50, right["pixel"][1]]}
    request = answer(engine, ask(), draft(**surveyed(room, survey=survey)))
    assert "right top to right foot is plumb" in request["prompt"]
    request = answer(engine, request, json.dumps({"survey": {"points": {"right top": right}}}))
    assert "Outvoted" not in request["prompt"]
    assert answer(engine, request, review())["survey"]["points"]["right top"]["pixel"] == pytest.approx(
        right["pixel"], 0.01
    )


def test_an_answer_names_the_cheapest_thing_that_would_narrow_it(engine, image, room):
    def advice(tool, **arguments):
        result = engine.call(tool, {"image": image, **arguments})
        assert "To narrow it" in result["summary"]
        return result["to_narrow"]["kind"]

    assert advice("measure", label="cabinet") == "length"
    ratio = "final_result = measure(image, 'cabinet').height_m / measure(image, 'desk').height_m"
    assert advice("run_program", program=ratio) == "survey"


def test_what_needs_no_measuring_is_answered_by_eye_at_once(engine, ask, draft):
    result = answer(engine, ask("Is it grey?"), draft(answer_type="yes_no", unit=None, estimate=True, programs=[]))
    assert (result["answer"], result["rests_on"]) == ("yes", "eye")


def test_a_question_the_photo_cannot_answer_says_why(engine, ask):
    result = answer(engine, ask("How tall is the giraffe?"), '{"unanswerable": "There is no giraffe."}')
    assert (result["status"], result["answer"]) == ("done", None)
    assert "There is no giraffe" in result["summary"]


def test_will_it_fit_gives_the_margin_and_what_to_check(engine, ask, draft, review):
    options = ["fits", "does not fit", "too close to call"]
    program = "final_result = will_fit(image, 2.5, between=['cabinet', 'desk'])['verdict']"
    request = answer(engine, ask(), draft(answer_type="choice", options=options, estimate="fits", programs=[program]))
    result = answer(engine, request, review(answer="does not fit"))
    assert result["fit"]["margin_m"] < -1
    assert "the gap between the cabinet and the desk" in result["summary"]


def test_vqa_inside_a_program_parks_and_resumes_up_to_the_cap(make_engine, image):
    engine = make_engine(max_model_calls=2)
    program = "final_result = [vqa(image, f'colour {i}?', [0, 0, 99, 99]) for i in range(%d)]"
    request = engine.call("run_program", {"image": image, "program": program % 2})
    assert answer(engine, answer(engine, request, "red"), "blue")["answer"] == ["red", "blue"]
    request = engine.call("run_program", {"image": image, "program": program % 3})
    assert "TVP_MAX_MODEL_CALLS" in answer(engine, answer(engine, request, "red"), "blue")["summary"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"answer_type": "length"}, "answer_type"),
        ({"estimate": "about a metre"}, "bare number in m"),
        ({"objects": {"a": {"label": "desk", "bbox": [0, 0, 900, 900]}}}, "outside the 640 x 480"),
        ({"objects": {"a": {"label": "desk", "colour": "red"}}}, "no 'colour'"),
        (None, "not a JSON object"),
    ],
)
def test_a_malformed_reply_is_refused_and_the_request_stays_open(engine, ask, draft, changes, cause):
    request = ask()
    refused = answer(engine, request, draft(**changes) if changes else "It is a metre tall.")
    assert refused["code"] == "bad_reply"
    assert cause in refused["summary"]
    assert answer(engine, request, f"Here:\n```json\n{draft()}\n```")["status"] == "needs_reply"


def test_the_first_reply_wins(engine, ask, draft):
    request = ask()
    first, second = answer(engine, request, draft()), answer(engine, request, '{"unanswerable": "No."}')
    assert second["code"] == "expired"
    assert engine.call("get_result", {"job_id": second["job_id"]}) == first


def test_another_process_carries_on_a_job_whose_photo_has_gone(make_engine, image, tmp_path, draft, review):
    copy = tmp_path / "copy.png"
    copy.write_bytes(Path(image).read_bytes())
    request = make_engine().call("solve_spatial", {"image": str(copy), "question": QUESTION})
    copy.unlink()
    assert answer(make_engine(), answer(make_engine(), request, draft()), review())["answer"] == pytest.approx(
        1.1, rel=0.03
    )


def test_a_request_expires(make_engine, image, draft):
    engine = make_engine(request_expiry_s=0.3)
    request = engine.call("solve_spatial", {"image": image, "question": QUESTION})
    time.sleep(0.35)
    assert engine.requests() == []
    assert answer(engine, request, draft())["code"] == "expired"


def test_objects_and_numbers_are_masked_in_a_questions_shape():
    assert question_shape("If the red sofa is 2.5m long, how tall is the TV?") == "if X is N m long how tall is X"


@pytest.mark.parametrize(
    ("expected", "value", "cast"),
    [
        ({"answer_type": "count"}, 3.0, 3),
        ({"answer_type": "number"}, "2", 2.0),
        ({"answer_type": "yes_no"}, "Yes.", "yes"),
        ({"answer_type": "choice", "options": ["the TV", "sofa"]}, "tv", "the TV"),
    ],
)
def test_answers_take_their_standard_form(expected, value, cast):
    assert repr(Expected(**expected).cast(value)) == repr(cast)


@pytest.mark.parametrize(
    ("answer_type", "value"), [("count", 2.5), ("number", True), ("yes_no", "maybe"), ("text", [])]
)
def test_an_answer_of_another_kind_is_refused(answer_type, value):
    with pytest.raises(ValueError, match="the answer must be"):
        Expected(answer_type=answer_type).cast(value)


def test_a_weighed_answer_lies_between_the_measurement_and_the_estimate():
    value, (low, high) = weighed(0.642, [0.562, 0.756], 0.63)
    assert low < 0.63 <= round(value, 6) <= 0.642 < high


def test_a_range_is_wider_when_the_review_is_less_sure_of_the_ends(engine, ask, room, draft, review):
    def width(ends):
        request = answer(engine, ask(f"How tall, with ends {ends}?"), draft(**surveyed(room)))
        low, high = answer(engine, request, review(ends=ends))["interval"]
        return high - low

    assert width("given") < width("clear") < width("unsure")


def test_what_is_left_of_a_size_is_as_doubtful_as_that_size(engine, ask, draft, review):
    height = 'height = measure(image, objects["cabinet"])["height_m"]'
    program = f'{height}\nfinal_result = {{"height_m": height, "spare_m": height - 1}}'
    figures = {"answer_type": "figures", "estimate": {"height_m": 1.2, "spare_m": 0.2}, "programs": [program]}
    result = answer(engine, answer(engine, ask(), draft(**figures)), review(answer=None, ends="unsure"))
    value, ranges = result["answer"], result["intervals"]
    assert value["spare_m"] == pytest.approx(value["height_m"] - 1, abs=1e-3)
    assert ranges["spare_m"] == pytest.approx([each - 1 for each in ranges["height_m"]], abs=0.12)

    alone = draft(estimate=0.1, programs=[f"{height}\nfinal_result = height - 1"])
    result = answer(engine, answer(engine, ask("How much is spare?"), alone), review(answer=None, ends="unsure"))
    assert result["interval"] == pytest.approx(ranges["spare_m"], abs=0.03)


def test_a_yes_is_no_surer_than_the_size_that_it_rests_on(engine, ask, draft, review):
    def likely(ends, needed_m):
        height = 'height = measure(image, objects["cabinet"])["height_m"]'
        program = f'{height}\nfinal_result = {{"height_m": height, "enough": height > {needed_m}}}'
        figures = draft(answer_type="figures", unit="cm", estimate={"height_m": 1.2}, programs=[program])
        request = answer(engine, ask(f"Is it over {needed_m}, with ends {ends}?"), figures)
        result = answer(engine, request, review(answer=None, ends=ends))
        assert result["answer"]["enough"] and not result["unit"]
        return result.get("probabilities", {}).get("enough", 1), result["intervals"]["height_m"][0]

    (given, _), (unsure, least_m) = likely("given", 1.0), likely("unsure", 1.0)
    assert least_m < 1.0 and 0.5 < unsure < 0.95 and unsure < given
    assert likely("unsure", 0.2)[0] == 1


def test_the_margin_of_a_fit_is_as_doubtful_as_the_size_that_was_measured(engine, ask, draft, review):
    fit = 'fit = will_fit(image, objects["cabinet"], space="100 cm", side="width")'
    program = f'{fit}\nfinal_result = {{"width_m": fit["needed_m"], "spare_m": fit["margin_m"]}}'
    figures = draft(answer_type="figures", estimate={"width_m": 0.9, "spare_m": 0.1}, programs=[program])
    ranges = answer(engine, answer(engine, ask(), figures), review(answer=None, ends="unsure"))["intervals"]
    assert ranges["spare_m"] == pytest.approx([1 - each for each in ranges["width_m"][::-1]], abs=0.1)
