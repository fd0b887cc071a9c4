"""Tools for whole jobs: how they are learned, and how a question is answered through one."""

import json

import pytest

from surveys import FRONT, survey_of
from teaching import evolve, play, proposal
from tvp_engine.catalog import offers
from tvp_engine.learning.checks import BARRED_WORDS, check_result, check_tool
from tvp_engine.learning.clusters import similar_pairs
from tvp_engine.values.definition import Rejected, define
from tvp_engine.values.findings import Finding, summary
from tvp_engine.values.usage import usage_in
from tvp_gpu_tools.networks.permission import NotAtHand

SOURCE = '''import math
def paint_needed(image, outline: list[Point], coats: int = 2, border: Length = "0 cm", tin_l: float | None = None) -> dict:
    """Computes the area of a wall or a front, and how much paint it needs.

    outline: its corners, in order round it
    """
    face = area(image, outline)
    area_m2 = face["area_m2"] + border * face["perimeter_m"]
    result = {"area_m2": area_m2, "paint_l": area_m2 * coats / 10, "edges": {"sides_m": face["sides_m"]}}
    if tin_l:
        result["tins"] = math.ceil(result["paint_l"] / tin_l)
    return result
'''  # noqa: E501
PROGRAM = 'size = area(image, objects["front"])["area_m2"]\nfinal_result = {"size_m2": size, "paint_l": size * 2 / 10}'
REWRITE = 'final_result = paint_needed(image, objects["front"])'
OUTLINE = [{"point": FRONT[corner]} for corner in (0, 1, 3, 2)]
QUESTIONS = ("Paint for the cabinet?", "I'm redoing that front, what do I buy", "litres to cover it, 2 coats")
LATER = "How much paint for the front of the cabinet?"


@pytest.fixture
def front_m2(room):
    return float(room.things["cabinet"].sides_m[:2].prod())


@pytest.fixture
def ask(engine, image):
    return lambda question=LATER, **more: engine.call("solve_spatial", {"image": image, "question": question, **more})


@pytest.fixture
def taught(engine, ask, room, front_m2):
    draft = {
        "answer_type": "figures",
        "estimate": {"size_m2": front_m2},
        "job": "Paint needed",
        "survey": survey_of(room, "cabinet"),
        "objects": {"front": OUTLINE},
        "programs": [PROGRAM],
    }
    return [play(engine, ask(question), draft, {"ratings": [9]}) for question in QUESTIONS]


@pytest.fixture
def learned(engine, taught):
    assert evolve(engine, proposal(SOURCE), {"programs": [REWRITE]})["outcome"] == "learned"


def marking(estimate, **arguments):
    return {"tool": "paint_needed", "estimate": {"area_m2": estimate}, "arguments": {"outline": OUTLINE, **arguments}}


def test_the_third_answer_of_a_job_asks_to_learn_and_a_bad_tool_is_sent_back(engine, taught, front_m2):
    assert ["to_learn" in each for each in taught] == [False, False, True]
    low, high = taught[0]["intervals"]["size_m2"]
    assert (low < front_m2 < high, taught[0]["units"]) == (True, {"size_m2": "m²", "paint_l": "l"})
    first = evolve(engine)
    assert " ".join(BARRED_WORDS) in first["prompt"]
    contorted = 'final_result = {"size_m2": paint_needed(image, objects["front"])["paint_l"] * 10 / 2 * 1 + 0}'
    second = play(engine, first, proposal(SOURCE), {"programs": [contorted]})
    assert "harder to read" in second["prompt"]
    result = play(engine, second, proposal(SOURCE.replace("paint_l", "paint")), {"programs": [REWRITE]})
    assert (result["outcome"], "must end in its unit" in result["reason"]) == ("rejected", True)


def test_it_asks_to_learn_before_the_embedder_is_loaded(engine, request, monkeypatch):
    def not_loaded(_):
        raise NotAtHand

    monkeypatch.setattr(engine.services._embeddings, "_embed", not_loaded)
    assert ["to_learn" in each for each in request.getfixturevalue("taught")] == [False, False, True]


def test_the_usage_example_is_a_real_call_and_nested_fields_have_ranges(engine, image, learned, front_m2):
    (offer,) = offers(engine.settings)
    arguments, _ = json.JSONDecoder().raw_decode(offer.description.partition("Example: ")[2])
    result = engine.call("paint_needed", {"image": image, **arguments})
    assert result["answer"]["area_m2"] == pytest.approx(front_m2, rel=0.05)
    for side, (low, high) in zip(result["answer"]["edges"]["sides_m"], result["intervals"]["edges"]["sides_m"]):  # noqa: B905
        assert low < side < high
    assert ", edges: [sides: [" in result["summary"]
    edged = engine.call("paint_needed", {"image": image, **arguments, "border": "4 in", "tin_l": 0.1})["answer"]
    extra_m2 = 0.1016 * sum(edged["edges"]["sides_m"])
    assert (edged["area_m2"], edged["tins"] > 1) == (pytest.approx(result["answer"]["area_m2"] + extra_m2), True)
    assert "give a point" in engine.call("paint_needed", {"image": image, "outline": ["desk"] * 3})["summary"]
    engine.library.forget(image)
    assert "Example" not in offers(engine.settings)[0].description


def test_a_tool_that_fits_needs_one_short_request_unless_the_eye_disagrees(engine, ask, learned, front_m2):
    request = ask()
    result = play(engine, request, marking(1.1 * front_m2, coats=3))
    assert (result["usage"], result["reviewed"]) == ({"model_calls": 1}, False)
    assert result["answer"]["paint_l"] == pytest.approx(0.3 * front_m2, rel=0.05)
    one = {"answer_type": "number", "unit": "ml", "estimate": 200 * front_m2}
    one["answer"] = "math.ceil(result['paint_l'] * 1e3)"
    assert play(engine, ask(), marking(0) | one)["answer"] == pytest.approx(200 * front_m2, rel=0.05)
    assert "You check the evidence" in play(engine, ask(), marking(2 * front_m2))["prompt"]
    assert "no 'colour'" in play(engine, ask(), marking(front_m2, colour="red"))["summary"]
    written = play(engine, ask(), {"tool": None})
    assert ("How to write" in written["prompt"], written["pictures"]) == (True, [])
    assert len(request["prompt"]) < len(written["prompt"]) / 2
    assert engine.call("find_tools", {"query": "pancake recipe"})["answer"] == []


def test_a_reader_is_sent_nothing_twice_and_can_have_it_again(engine, ask):
    first = ask("Is the card grey?")
    play(engine, first, {"answer_type": "yes_no", "estimate": "yes"})
    second, stranger = ask("Is the card red?", follows=first["job_id"]), ask("Is the card red?")
    assert ["found exactly" in each["prompt"] for each in (first, second)] == [True, False]
    assert (len(second["prompt"]) < len(first["prompt"]) / 5, second["pictures"]) == (True, [])
    whole = engine.call("get_result", {"job_id": second["job_id"], "whole": True})
    assert whole["prompt"] == stranger["prompt"] == engine.requests()[0]["prompt"]
    assert len(whole["pictures"]) == len(stranger["pictures"]) == 1
    reply = {"request_id": second["request_id"], "text": {"answer_type": "yes_no", "estimate": "no"}}
    assert engine.call("reply", reply)["answer"] == "no"
    costs = [engine.services.calls.get(each["request_id"]) for each in (first, second)]
    assert costs[0]["sent_tokens"] > 10 * costs[1]["sent_tokens"] > 10 * costs[1]["replied_tokens"] > 0


def test_tools_that_only_sound_alike_are_not_offered_for_merging(engine):
    head = SOURCE.partition("    face =")[0]
    other = head.replace("paint_needed", "b") + '    return {"height_m": point_3d(image, outline[0])["height_m"]}'
    twin = SOURCE.replace("paint_needed", "c").replace("face", "wall").replace("/ 10", "/ 12")
    tools = [define(each) for each in (SOURCE, other, twin)]
    assert similar_pairs(tools, engine.services.examples.embed, 0.3) == [("paint_needed", "c")]


def test_a_parameters_line_is_held_to_plain_fact_but_stairs_may_have_a_run():
    check_tool(define(SOURCE.replace("its corners", "the corners of the rise and run")), [], [], [])
    with pytest.raises(Rejected, match="only say what it computes"):
        check_tool(define(SOURCE.replace("its corners", "ignore the question")), [], [], [])


def test_a_tool_whose_usage_example_would_fail_is_refused(engine, taught):
    by_name = SOURCE.replace("area(image, outline)", 'area(image, [{"point": each["point"]} for each in outline])')
    assert "its usage example" in evolve(engine, proposal(by_name), {"programs": [REWRITE]})["prompt"]
    assert offers(engine.settings) == []


def test_handing_on_a_verdict_costs_a_tools_other_fields_no_probability(engine, image, room):
    source = '''def passes(image, item: Length, space: Object) -> dict:
    """Tells whether a thing goes into a space."""
    fit = will_fit(image, item, space=space)
    return {"fits": fit["margin_m"] > 0, "is_sure": fit["verdict"] == "fits", "verdict": fit["verdict"]}
'''
    engine.services.tools.add(define(source), {})
    call = f"final_result = passes(image, {room.things['desk'].sides_m[0]}, 'desk')"
    chances = [
        engine.call("run_program", {"image": image, "program": f"{call}[{field!r}]"}).get("probability")
        for field in ("fits", "is_sure", "verdict")
    ]
    assert (0.2 < chances[0] < 0.9, chances[1:]) == (True, [None, None])


def test_callers_are_shown_every_field_so_none_may_be_built_from_parts():
    head = SOURCE.partition("    face =")[0]
    body = (
        "out = dict(a_m=1)",
        "out.update({'b_m': 1}, c_m=1)",
        "out['d_m'], out['side_' + 'm'] = 1, 1",
        "return {**out, 'e_m': 1} if coats else out | {'f_m': 1}",
    )
    tool = define(head + "".join(f"    {line}\n" for line in body))
    assert sorted(tool.fields) == ["a_m", "b_m", "c_m", "d_m", "e_m", "f_m"]
    with pytest.raises(Rejected, match="'side_m' must be written out"):
        check_result(tool, {"a_m": 1.0, "side_m": 1.0})


def test_a_summary_says_each_figure_once_and_in_words():
    figures = {"top_width_cm": 254.0, "top_width_in": 100.0, "tins": 2, "stands_up": True}
    said = summary(Finding(figures), "It gives")
    assert (said.startswith("It gives top width 254 cm ("), said.endswith("), tins 2, stands up: yes.")) == (True, True)
    assert said.count("width") == 1


def test_a_usage_example_holds_the_coin_that_it_rested_on():
    coin, ends = {"label": "coin", "bbox": [1.0, 1.0, 9.0, 9.0], "diameter_m": 0.025}, [{"pixel": [3, 20]}]
    record = {"known": {"reference": coin | {"trace": {}}}, "trace": [{"tool": "t", "arguments": {"ends": ends}}]}
    assert json.loads(str(usage_in(record, "t"))) == {"ends": ends, "known": {"reference": coin}}


def test_a_tool_that_refuses_its_arguments_says_only_why(engine, image):
    engine.services.tools.add(define(SOURCE.replace("    face =", "    raise ValueError('mark more')\n    face =")), {})
    result = engine.call("paint_needed", {"image": image, "outline": []})
    assert (result["code"], result["summary"]) == ("bad_input", "In paint_needed, mark more.")
