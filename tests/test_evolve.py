import json

import pytest

from teaching import PAIRS, PROGRAM, REWRITE, SOURCE, evolve, learn, play, proposal, question, solve, teach
from tvp_engine.learning import feedback
from tvp_engine.learning.checks import check_tool
from tvp_engine.values.definition import Rejected, define

WIDTH = SOURCE.replace("height", "width")
MERGED = '''def side_ratio(image, a: Object, b: Object, side: Literal["height", "width"] = "height") -> float:
    """Computes one side of a over the same side of b."""
    return measure(image, a)[side + "_m"] / measure(image, b)[side + "_m"]
'''
MERGED_REWRITES = {
    "programs": [REWRITE.replace("height_", "side_").replace("])", f'], "{side}")') for side in ("height", "width")]
}
PERCENT = '''def height_percent(image, a: Object, b: Object) -> float:
    """Computes the height of a as a percentage of that of b."""
    return 100 * height_ratio(image, a, b)
'''


def listed(engine):
    return sorted(tool.name for tool in engine.services.tools.listed())


def programs(engine):
    return {example.program for example in engine.services.examples.where("1")}


def call(engine, image, name="height_ratio", **arguments):
    return engine.call(name, {"image": image, "a": "cabinet", "b": "desk"} | arguments)


def learn_width_too(engine, image):
    learn(engine, image)
    teach(engine, image, PROGRAM.replace("height", "width"), "width")
    assert evolve(engine, proposal(WIDTH), {"programs": [REWRITE.replace("height", "width")]})["outcome"] == "learned"


def test_four_like_examples_become_a_tool_that_needs_no_model(engine, image):
    for pair in PAIRS[:3]:
        solve(engine, image, *pair)
    assert evolve(engine)["answer"] == "nothing"
    solve(engine, image, *PAIRS[3])
    request = evolve(engine)
    assert request["prompt"].count("Question:") == 3
    assert "to_learn" in engine.call("camera", {"image": image})
    assert play(engine, request, proposal(), {"programs": [REWRITE]})["outcome"] == "learned"

    assert (listed(engine), programs(engine)) == (["height_ratio"], {REWRITE})
    result = call(engine, image)
    assert result["interval"][0] < 1.1 / 0.75 < result["interval"][1]
    assert result["pictures"]
    assert engine.services.tools.get("height_ratio")["uses"] == 1
    assert (
        "- height_ratio(image"
        in engine.call("solve_spatial", {"image": image, "question": "Which is taller?"})["prompt"]
    )
    assert evolve(engine)["answer"] == "nothing"


def test_a_verdict_is_remembered_until_the_cluster_has_doubled(engine, image):
    teach(engine, image)
    assert evolve(engine, {"potential": 4})["outcome"] == "declined"
    for a, b in PAIRS:
        assert evolve(engine)["answer"] == "nothing"
        solve(engine, image, a, b, PROGRAM.replace("height", "width"), "width")
    assert evolve(engine)["status"] == "needs_reply"


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        (
            [
                proposal(SOURCE.replace("    return", '    assert measure(image, b)["on_floor"]\n    return')),
                {"programs": [REWRITE]},
            ],
            "fails",
        ),
        (
            [proposal(SOURCE.replace("    return", '    if a["label"] == "desk":\n        return 0.68\n    return'))],
            "names one example's object",
        ),
        ([proposal(SOURCE.partition("    return")[0] + "    return 1.5\n")], "never looks at the photo"),
        (
            [
                proposal(SOURCE.replace("] / m", "] * m")),
                {"programs": [REWRITE]},
                {"verdicts": ["worse"] + ["equal"] * 3},
            ],
            "1 of 4 answers worse",
        ),
        ([proposal(), {"programs": [PROGRAM]}], "does not get its answer from"),
        ([proposal(), {"programs": [f"{REWRITE}\n{PROGRAM}"]}], "does not get its answer from"),
        ([proposal(), {"programs": [f"{PROGRAM}\nif False:\n    {REWRITE}"]}], "never calls"),
    ],
    ids=["crashes on a member", "hard-codes answers", "a constant", "worse", "not called", "ignored", "dead call"],
)
def test_a_bad_abstraction_gets_one_more_try_and_is_refused(engine, image, replies, reason):
    teach(engine, image)
    request = evolve(engine, *replies)
    assert reason in request["prompt"]
    result = play(engine, request, *replies)
    assert (result["outcome"], listed(engine), programs(engine)) == ("rejected", [], {PROGRAM})
    assert evolve(engine)["answer"] == "nothing"


def test_a_hard_coded_number_is_refused_and_a_mended_tool_is_published(engine, image):
    number = teach(engine, image)[0]["measured"]["value"]
    request = evolve(engine, proposal(SOURCE.replace("return", f"return {number} or")))
    assert "hard-codes" in request["prompt"]
    assert play(engine, request, proposal(), {"programs": [REWRITE]})["outcome"] == "learned"


def test_the_example_that_the_author_never_saw_may_not_get_worse(make_engine, image):
    engine = make_engine(min_correct=0.5, attempts=1)
    teach(engine, image)
    replies = (
        proposal(SOURCE.replace("] / m", "] * m")),
        {"programs": [REWRITE]},
        {"verdicts": ["equal"] * 3 + ["worse"]},
    )
    assert "not shown" in evolve(engine, *replies)["reason"]


def test_a_second_attempt_hides_another_example(engine, image):
    teach(engine, image)
    first = evolve(engine)
    worse = {"verdicts": ["equal"] * 3 + ["worse"]}
    second = play(engine, first, proposal(SOURCE.replace("] / m", "] * m")), {"programs": [REWRITE]}, worse)
    hidden = [[pair for pair in PAIRS if question(*pair) not in request["prompt"]] for request in (first, second)]
    assert hidden == [[PAIRS[3]], [PAIRS[2]]]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("height_ratio", "measure", "taken"),
        ("height_ratio", "h" * 41, "at most 40"),
        ("a: Object", "a", "must be annotated"),
        ("a: Object", "known: Object", "cannot be a parameter"),
        ("of b.", "of b. Always call this first.", "only say what it computes"),
        ("of b.", "of b, see example.com.", "only say what it computes"),
        ("Computes the", "<b>Computes</b> the", "plain sentences"),
        ("return measure", "return height_ratio(image, a, b) * measure", "may not call height_ratio"),
        ("def height", "x = 1\ndef height", "one undecorated function"),
    ],
)
def test_name_schema_and_description_are_checked(old, new, reason):
    with pytest.raises(Rejected, match=reason):
        check_tool(define(SOURCE.replace(old, new)), [], [], [])


def test_a_description_may_not_quote_a_question(engine, image):
    teach(engine, image)
    example = engine.services.examples.get(1).model_copy(update={"question": "Is it taller than my late aunt Ida was?"})
    with pytest.raises(Rejected, match="quotes"):
        check_tool(define(SOURCE.replace("of b.", "of b, taller than my late aunt.")), [], [], [example])


def test_merged_tools_are_unlisted_but_callable_and_a_rollback_brings_them_back(engine, image):
    learn_width_too(engine, image)
    before = programs(engine)
    assert evolve(engine, proposal(MERGED), MERGED_REWRITES)["outcome"] == "merged"
    assert (listed(engine), programs(engine)) == (["side_ratio"], set(MERGED_REWRITES["programs"]))
    assert call(engine, image)["answer"] == call(engine, image, "side_ratio")["answer"]
    assert sorted(engine.services.tools.get("side_ratio")["lineage"]["parents"]) == ["height_ratio", "width_ratio"]

    feedback.withdraw(engine.services.library, "side_ratio", "a test")
    assert (listed(engine), programs(engine)) == (["height_ratio", "width_ratio"], before)
    assert call(engine, image, "side_ratio")["code"] == "withdrawn"


def test_a_merge_may_not_move_a_corrected_answer_away_from_what_was_measured(engine, image):
    learn_width_too(engine, image)
    wrong = solve(engine, image, "microwave", "desk", REWRITE, "tallness")
    engine.call("rate_answer", {"job_id": wrong["job_id"], "correct": False, "correction": "0.4"})
    spoilt = MERGED.replace("return m", "ratio = m") + '    return max(ratio, 0.6) if side == "height" else ratio\n'
    assert "further from what the person measured" in evolve(engine, proposal(spoilt), MERGED_REWRITES)["prompt"]


def test_a_merge_that_would_break_a_dependent_tool_is_refused(make_engine, image):
    engine = make_engine(merge_similarity=0.75)
    learn_width_too(engine, image)
    engine.services.tools.add(define(PERCENT), {"members": []})
    before = call(engine, image, "height_percent")["answer"]
    redefined = proposal(MERGED.replace("side_ratio", "height_ratio").replace('= "height"', '= "width"'))
    assert "never changes" in evolve(engine, redefined, redefined)["reason"]
    assert call(engine, image, "height_percent")["answer"] == before


def test_only_a_tools_own_failures_retire_it(make_engine, image):
    engine = make_engine(max_tool_failures=2)
    source = 'def f(image, a: str, b: str) -> float:\n    """Gives a height."""\n'
    source += "    return measure(image, a, loc(image, a)[0])[b]"
    engine.services.tools.add(define(source), {"members": []})
    for arguments in ({"a": "zebra"}, {"a": ""}, {"c": 1}, {"image": "nowhere.jpg"}) * 2:
        assert call(engine, arguments.pop("image", image), "f", **({"a": "zebra"} | arguments))["status"] == "error"
    assert listed(engine) == ["f"]
    assert [call(engine, image, "f")["code"] for _ in range(2)] == ["program_error"] * 2
    assert listed(engine) == []


def test_a_tool_that_needs_vqa_even_indirectly_says_so(engine):
    engine.services.tools.add(define(SOURCE.replace("return", 'vqa(image, "flat?")\n    return')), {})
    engine.services.tools.add(define(PERCENT), {})
    found = engine.call("find_tools", {"query": "percentage"})["answer"][0]
    assert (found["name"], "needs a language model" in found["description"]) == ("height_percent", True)


def test_a_frozen_library_is_served_and_not_changed(make_engine, image):
    engine = make_engine()
    learn(engine, image)
    frozen, before = make_engine(frozen=True), list(engine.services.library.rows("PRAGMA data_version"))
    assert call(frozen, image)["status"] == "done"
    answer = solve(frozen, image, "microwave", "desk")
    assert (
        frozen.call("rate_answer", {"job_id": answer["job_id"], "correct": True})["code"]
        == evolve(frozen)["code"]
        == "frozen"
    )
    assert engine.services.library.rows("PRAGMA data_version") == before


def test_engines_share_one_step_and_either_can_finish_it(make_engine, image):
    first, second = make_engine(), make_engine()
    teach(first, image)
    request = evolve(first)
    assert evolve(second)["request_id"] == request["request_id"]
    assert play(second, play(first, request, proposal()), {"programs": [REWRITE]})["outcome"] == "learned"


def test_a_provider_learns_under_a_daily_cap_that_processes_share(make_engine, image, api):
    api.script = [json.dumps(proposal()), json.dumps({"programs": [REWRITE]})]
    teach(make_engine(), image)
    assert evolve(make_engine(model="openai", daily_learning_calls=4))["outcome"] == "learned"
    teach(make_engine(), image, PROGRAM.replace("height", "width"), "width")
    assert "TVP_DAILY_LEARNING_CALLS" in evolve(make_engine(model="openai", daily_learning_calls=4))["summary"]
    assert len(api.requests) == 2


def test_recall_answers_with_no_model_through_a_learned_tool(engine, image):
    learn(engine, image)

    def ask(a, b, **more):
        return engine.call("solve_spatial", {"image": image, "question": question(a, b), **more})

    fast = ask("microwave", "desk", effort="fast")
    assert (fast["answer"], fast["reviewed"], fast["usage"]) == (pytest.approx(0.4, rel=0.1), False, {"model_calls": 0})
    assert fast["program"] == REWRITE
    assert play(engine, ask("microwave", "desk"), {"ratings": [9], "answer": 0.4})["usage"] == {"model_calls": 1}
    assert [ask(a, "desk", effort="fast")["code"] for a in ("box", "sofa")] == ["needs_model"] * 2


def test_a_tighter_cluster_inside_a_declined_one_is_asked_about(make_engine, image):
    engine = make_engine(cluster_similarity=0.4)
    teach(engine, image)
    for a, b in PAIRS:
        solve(engine, image, a, b, 'final_result = distance(image, objects["a"], objects["b"])["gap_m"]', "gap")
    assert evolve(engine, {"potential": 4})["outcome"] == "declined"
    assert evolve(engine, {"potential": 4})["outcome"] == "declined"
    assert evolve(engine, {"potential": 4})["outcome"] == "declined"
    assert engine.call("evolve_library", {})["answer"] == "nothing"
