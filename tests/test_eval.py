import csv
import json
import re

import pytest
from PIL import Image
from scipy.stats import binomtest

from rendered import Eyes, random_room
from teaching import PAIRS, PROGRAM, REWRITE, SOURCE, proposal, question
from tvp_engine.batches.question_batch import learn
from tvp_engine.evaluation.evaluate import Evaluation
from tvp_engine.evaluation.runs import Plan
from tvp_engine.settings import load_settings
from tvp_gpu_tools.contract.errors import UserError

TRUTHS = [1.4671, 0.6823, 3.6677, 2.5019]
OBJECTS = {"a": {"label": "cabinet"}, "b": {"label": "desk"}}
REVIEW = {"ratings": [9], "answer": 1.47}


def draft(estimate=1.0, program=PROGRAM):
    return {"answer_type": "number", "estimate": estimate, "objects": OBJECTS, "programs": [program]}


@pytest.fixture
def run(room, image, api, tmp_path):
    rows = [
        {"image": image, "question": question(*pair), "answer": truth, "difficulty": "hard" if truth > 2 else "easy"}
        for pair, truth in zip(PAIRS, TRUTHS, strict=True)
    ]

    def run(arm, *replies, limit=None, frozen=False, rows=rows, **plan):
        (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
        api.script[:] = [each if isinstance(each, int) else json.dumps(each) for each in replies]
        evaluation = Evaluation(tmp_path / "set.jsonl", tmp_path / "out")
        settings = load_settings(home=tmp_path / "home", model="openai", candidates=2, frozen=frozen)
        evaluation.run(settings, arm, Plan(concurrency=1, **plan), limit, Eyes(room), print)
        assert api.script == []
        return evaluation.report()

    return run


def prompts(api):
    return [str([each["messages"][0], each["messages"][1]["content"][-1]]) for each in api.requests]


@pytest.fixture
def predicted(tmp_path):
    def predicted(*cases):
        """Each case is a photo's name, a truth and a prediction."""
        rows = [
            {"id": f"q{index}", "image": f"{photo}.png", "question": "What?", "answer": truth, "prediction": said}
            for index, (photo, truth, said) in enumerate(cases)
        ]
        (path := tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return Evaluation(path, tmp_path / "out").report(path)

    return predicted


def listed(tmp_path):
    """What the page shows of each question before it is opened."""
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    return re.findall(r'(?s)<b class="\w+">(\w+)</b>.*?<span>(.*?)</span></summary>', page)


def test_the_scorer_gives_the_published_totals(data, tmp_path):
    folder = data / "omni3d-dev"
    arm = Evaluation(folder / "annotations.json", tmp_path).report(folder / "by-eye.jsonl")["arms"]["predictions"]
    assert (round(arm["strict"], 1), round(arm["mra"], 1)) == (73.0, 81.5)
    assert arm["strict_interval"][0] < 73 < arm["strict_interval"][1]


def test_a_failure_counts_as_wrong_and_only_it_is_asked_again(run):
    arm = run("direct", draft(1.47), 400, draft(1.47), draft(1.47))["arms"]["direct"]
    assert (arm["questions"], arm["answered"]["questions"], arm["programs"]["count"]) == (4, 3, 0)
    arm = run("direct", draft(1.47))["arms"]["direct"]
    assert (arm["strict"], arm["answered"]["questions"], arm["per_answer"]["input_tokens"]) == (25, 4, 1000)
    assert {name: each["strict"] for name, each in arm["by"]["difficulty"].items()} == {"easy": 50, "hard": 0}
    with pytest.raises(UserError, match="another seed"):
        run("direct", seed=1)


def test_a_failure_and_a_decline_are_listed_with_their_reasons(run, image, tmp_path):
    rows = [{"image": image, "question": "Why is it blue?", "answer": "paint"}]
    with pytest.raises(UserError, match="400"):
        run("direct", 400, rows=rows)
    report = Evaluation(tmp_path / "set.jsonl", tmp_path / "out").report()
    assert report["arms"]["direct"]["failures"] == {"provider_error": 1}
    assert re.search(r"The model's provider failed +direct +1", report["summary"])
    run("default", rows=rows, effort="fast")
    (failed, why), (declined, why_not) = listed(tmp_path)
    assert (failed, declined) == ("Failed", "Declined")
    assert "400" in why and "have a model answer" in why_not
    with (tmp_path / "out" / "answers.csv").open(encoding="utf-8-sig") as file:
        assert "400" in next(csv.DictReader(file))["failure"]


def test_truths_and_answers_are_shown_as_people_write_them(predicted, tmp_path):
    cases = [("1 ft 4 in", None), ("125 cm", "1.5 m"), (2 / 3, 0.1 + 0.55), (123456, "many"), ("yes", True), (0, 0)]
    predicted(*(("a", *case) for case in cases))
    assert listed(tmp_path) == [
        ("Unanswered", "Truth: 1.333 ft. No answer was given."),
        ("Wrong", "Truth: 125 cm. Answer: 150 cm, which is 20.0% too high."),
        ("Right", "Truth: 0.6667. Answer: 0.65, which is 2.5% too low."),
        ("Wrong", "Truth: 123456. Answer: many, which is not a number."),
        ("Right", "Truth: yes. Answer: yes."),
        ("Right", "Truth: 0. Answer: 0."),
    ]
    assert not re.search(r"\d{7}|None", (tmp_path / "out" / "answers.csv").read_text("utf-8"))


@pytest.mark.parametrize(("right", "photos"), [(1, 1), (0, 3), (5, 5), (28, 40)])
def test_with_one_question_a_photo_the_interval_is_the_exact_binomial_one(predicted, right, photos):
    arm = predicted(*((each, "yes", each < right) for each in range(photos)))["arms"]["predictions"]
    exact = [100 * end for end in binomtest(right, photos).proportion_ci()]
    assert arm["strict_interval"] == pytest.approx(exact, abs=4)


def test_many_questions_on_one_photo_and_arms_that_agree_do_not_look_certain(predicted, run, image):
    low, high = predicted(*(("a", "yes", each % 2 == 0) for each in range(20)))["arms"]["predictions"]["mra_interval"]
    assert low < 5 and high > 95
    rows = [{"image": image, "question": "Why is it blue?", "answer": "paint"}]
    run("direct", {"answer_type": "text", "estimate": "dye"}, rows=rows)
    low, high = run("default", rows=rows, effort="fast")["differences"][0]["strict_interval"]
    assert low < -90 and high > 90


def test_a_photo_replaced_under_its_name_is_asked_about_again(run, room, tmp_path):
    rows = [{"image": "a.png", "question": "How tall?", "answer": 2}]
    Image.fromarray(room.photo.pixels).save(tmp_path / "a.png")
    assert run("direct", draft(1), rows=rows)["arms"]["direct"]["strict"] == 0
    Image.fromarray(room.photo.pixels[::-1]).save(tmp_path / "a.png")
    with pytest.raises(UserError, match="holds no run"):
        Evaluation(tmp_path / "set.jsonl", tmp_path / "out").report()
    assert run("direct", draft(2), rows=rows)["arms"]["direct"]["strict"] == 100
    assert run("direct", rows=rows)["arms"]["direct"]["strict"] == 100


def test_learning_again_asks_only_about_a_replaced_photo(make_engine, room, api, tmp_path):
    other = random_room(0)[0]
    engine, said = make_engine(Eyes(room, other), model="openai"), []
    (tmp_path / "set.csv").write_text("image,question\na.png,What colour is it?\n")
    api.script = [json.dumps({"answer_type": "text", "estimate": colour}) for colour in ("red", "blue")]
    for each in (room, room, other):
        Image.fromarray(each.photo.pixels).save(tmp_path / "a.png")
        learn(engine, tmp_path / "set.csv", 1, said.append)
    assert ["blue" in line for line in said] == [False, False, True]


def test_the_spreadsheet_gives_truth_and_answer_in_one_unit(run, image, tmp_path):
    rows = [{"image": image, "question": "How tall?", "answer": "125 cm"}]
    run("direct", draft(1.2) | {"unit": "m"}, rows=rows)
    with (tmp_path / "out" / "answers.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][3:7] == ["125.0", "120.0", "cm", "1.0"]


def test_a_provider_that_is_down_stops_the_run(run):
    with pytest.raises(UserError, match="credentials"):
        run("direct", 401, 401, 401)


def test_the_default_learns_over_passes_never_sees_a_truth_and_is_paired_with_direct(run, api, tmp_path):
    run("direct", *[draft(9)] * 4)
    first = [draft(), *[REVIEW] * 4, proposal(), {"programs": [REWRITE]}]
    api.requests.clear()
    rows = [json.loads(line) for line in (tmp_path / "set.jsonl").read_text().splitlines()]
    # Seed 0 asks about the cabinet and the microwave first.
    first[0]["objects"] = {"a": {"label": "cabinet"}, "b": {"label": "microwave"}}
    report = run("default", *first, *[REVIEW] * 4, passes=2, rows=rows)
    arm, (difference,) = report["arms"]["default"], report["differences"]
    assert [each["only_learned"] for each in arm["passes"].values()] == [0, 100]
    assert arm["tools"] == {"height_ratio": {"status": "listed", "examples": 4}}
    assert (difference["arm"], difference["against"], difference["strict"]) == ("default", "direct", 25)
    assert arm["per_answer"]["model_calls"] == 11 / 8
    stored = b"".join(path.read_bytes() for path in (tmp_path / "out" / "default").glob("*.*"))
    assert not any(str(truth) in str(prompts(api)) or f": {truth}".encode() in stored for truth in TRUTHS)
    assert not (tmp_path / "home" / "library.db").exists()

    (tmp_path / "out").rename(tmp_path / "earlier")
    library = tmp_path / "earlier" / "default" / "library.db"
    arm = run("default", library=library, frozen=True, effort="fast")["arms"]["default"]
    assert (arm["strict"], arm["answered"]["intervals_hold"], arm["programs"]["only_learned"]) == (100, 100, 100)


def test_fixed_keeps_nothing_and_examples_makes_no_tool(run, api):
    run("fixed", *[draft(), REVIEW] * 4)
    assert not any("A similar question" in each for each in prompts(api))
    first = draft() | {"objects": {"a": {"label": "cabinet"}, "b": {"label": "microwave"}}}
    assert run("examples", first, *[REVIEW] * 4)["arms"]["examples"]["tools"] == {}


def test_inductive_guesses_its_tools_first(run, api):
    arm = run("inductive", {"sources": [SOURCE, "def broken("]}, draft(program=REWRITE), REVIEW, limit=1)["arms"]
    assert arm["inductive"]["tools"] == {"height_ratio": {"status": "listed", "examples": 0}}
    assert "height_ratio(image" in prompts(api)[1]


def test_paper_samples_blind_judges_each_alone_and_answers_with_the_best_program(run, api):
    tall = "box = loc(image, 'desk')[0]\ntall = get_2D_object_size(image, box)[1] * depth(image, box)\n"
    samples = [{"answer_type": "number", "program": f"{tall}final_result = {end}"} for end in ("tall", "3.7")]
    arm = run("paper", *samples, {"rating": 3}, {"rating": 9}, limit=1)["arms"]["paper"]
    assert (arm["strict"], arm["ratings"]) == (100, {9: {"questions": 1, "strict": 100}})
    assert [len(each["messages"][1]["content"]) for each in api.requests] == [1, 1, 2, 2]
    assert "measure" not in prompts(api)[0]
    ours = {"answer_type": "number", "program": "final_result = measure(image, 'desk')['height_m']"}
    assert run("paper", ours, ours, limit=2)["arms"]["paper"]["answered"]["questions"] == 1


def test_hostile_text_stays_text_in_the_page_and_the_spreadsheet(run, image, tmp_path):
    text = "=cmd|<script>alert(1)</script>"
    reply = {"answer_type": "text", "estimate": text}
    run("direct", reply, rows=[{"id": text, "image": image, "question": text, "answer": text, "category": text}])
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    with (tmp_path / "out" / "answers.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][1:5] == [f"'{text}"] * 4
