"""The person's verdicts, and taking tools out of use and back."""

import pytest

from teaching import PAIRS, PROGRAM, REWRITE, SOURCE, evolve, learn, play, proposal, question, solve, teach
from tvp_engine.learning import feedback
from tvp_mcp.cli.main import execute, parser


def rate(engine, result, correct, **more):
    return engine.call("rate_answer", {"job_id": result["job_id"], "correct": correct, **more})["answer"]


def ids(engine):
    return [example.id for example in engine.services.examples.where("1")]


def listed(engine):
    return [tool.name for tool in engine.services.tools.listed()]


def programs(engine):
    return {example.program for example in engine.services.examples.where("1")}


def test_a_verdict_has_to_be_given(engine, image):
    refused = engine.call("rate_answer", {"job_id": solve(engine, image, *PAIRS[0])["job_id"]})
    assert ("'correct' is missing" in refused["summary"], ids(engine)) == (True, [1])


def test_wrong_removes_that_example_and_neither_a_right_one_nor_a_sound_tool(engine, image):
    answers = learn(engine, image)
    rate(engine, answers[1], True)
    outcome = rate(engine, answers[3], False, correction="3.5")
    assert (4 in outcome["removed_examples"], outcome["withdrawn_tools"]) == (True, [])
    assert (2 in ids(engine), listed(engine)) == (True, ["height_ratio"])
    assert solve(engine, image, *PAIRS[3])["example_id"] is None


def test_wrong_removes_the_example_that_gave_the_answer_and_what_was_recalled_from_it(engine, image):
    answers = teach(engine, image)
    sources = {each["example_id"]: each.get("recalled_from") for each in answers}
    assert (sources[1], sources[2]) == (None, 1)
    solve(engine, image, "cabinet", "desk", PROGRAM.replace("height", "width"), "girth")
    assert rate(engine, answers[1], False)["removed_examples"] == [1, 2, 3, 4]
    assert ids(engine) == [5]


def test_right_keeps_an_answer_that_the_reviewer_doubted(engine, image):
    request = engine.call("solve_spatial", {"image": image, "question": question("cabinet", "desk")})
    objects = {"a": {"label": "cabinet"}, "b": {"label": "desk"}}
    draft = {"answer_type": "number", "estimate": 1.5, "objects": objects, "programs": [PROGRAM]}
    result = play(engine, request, draft, {"ratings": [7], "answer": 1.47})
    assert ids(engine) == []
    rate(engine, result, True)
    assert programs(engine) == {PROGRAM}


@pytest.fixture
def spoilt(engine, image):
    """A tool that agrees with its examples' programs only while a is the taller, and its wrong answer."""
    for pair in (("cabinet", "desk"), ("cabinet", "microwave"), ("desk", "microwave")):
        solve(engine, image, *pair)
    solve(engine, image, "cabinet", "desk", side="tallness")
    source = SOURCE.replace("return m", "ratio = m") + "    return max(ratio, 1 / ratio)\n"
    assert evolve(engine, proposal(source), {"programs": [REWRITE]})["outcome"] == "learned"
    request = engine.call(
        "solve_spatial", {"image": image, "question": "What share of the cabinet's height is the desk?"}
    )
    objects = {"a": {"label": "desk"}, "b": {"label": "cabinet"}}
    draft = {"answer_type": "number", "estimate": 1.4, "objects": objects, "programs": [REWRITE]}
    return play(engine, request, {"tool": None}, draft, {"ratings": [9], "answer": 1.47})


def test_a_tool_goes_when_the_program_that_it_replaced_would_have_been_right(engine, spoilt):
    assert rate(engine, spoilt, False, correction="0,68")["withdrawn_tools"] == ["height_ratio"]
    assert (listed(engine), programs(engine)) == ([], {PROGRAM})


def test_a_tool_stays_when_that_program_would_have_been_wrong_too(engine, spoilt):
    assert rate(engine, spoilt, False, correction="3")["withdrawn_tools"] == []


def test_withdrawing_deletes_no_example_and_restoring_undoes_it(engine, image, spoilt, monkeypatch):
    services = engine.services
    feedback.withdraw(services.library, "height_ratio", "a test")
    assert (ids(engine), len(services.examples.runnable())) == ([1, 2, 3, 4, 5], 4)
    assert (
        "height_ratio"
        not in engine.call("solve_spatial", {"image": image, "question": services.examples.get(5).question})["prompt"]
    )

    monkeypatch.setattr("tvp_engine.services.Perception", lambda *_: services.perception)
    assert (
        execute(parser().parse_args(["library", "restore", "height_ratio", "--home", str(services.settings.home)])) == 0
    )
    assert (listed(engine), programs(engine), len(services.examples.runnable())) == (["height_ratio"], {REWRITE}, 5)
    feedback.withdraw(services.library, "height_ratio", "a test")
    assert services.examples.get(1).program == PROGRAM
