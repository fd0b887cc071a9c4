"""Objects, questions and verdicts."""

import re

import pytest
from playwright.sync_api import expect

from tvp_engine.values.definition import define
from tvp_gpu_tools.contract.arguments import Known
from viewing import BY_EVERY_HAND, BY_POINTER

QUESTION = "How tall is the cabinet?"
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script><b id=injected>&amp;"


def box_round(me, room, label):
    me.draw(room.bbox(label)[:2], room.bbox(label)[2:])
    expect(me("#hint")).to_contain_text("what is in the box")


def ask(me, question):
    me.choose("Ask")
    me.enter("Question", question)


@BY_EVERY_HAND
def test_a_box_holds_for_a_second_press_is_cleared_by_escape_and_can_be_asked_about(me, room, hand):
    me.choose("Object")
    box_round(me, room, "box #2")
    me.enter("What it is", "cabinet")
    assert me.value("cabinet") == pytest.approx(0.2, rel=0.2)
    with me.page.expect_response("**/api/add"):
        me.press("Measure", within="#controls")
    assert me.value("cabinet") == pytest.approx(0.2, rel=0.2)
    expect(me(".measurement")).to_have_count(1)

    box_round(me, room, "desk")
    me.press("Clear") if hand == "touch" else me.page.keyboard.press("Escape")
    expect(me("#hint")).to_contain_text("Name it")

    me.choose("Ask")
    box_round(me, room, "box")
    me.enter("Question", "How tall is the box?")
    assert me.value("How tall is the box?") == pytest.approx(0.3, rel=0.15)


@BY_POINTER
def test_one_of_several_is_picked_on_the_photo_and_its_box_is_corrected(me, room):
    me.choose("Object")
    me.enter("What it is", "box")
    expect(me(".measurement")).to_contain_text("Which one?")
    left, top, right, bottom = room.bbox("box #2")
    me.mark(((left + right) / 2, (top + bottom) / 2))
    expect(me(".figure")).to_have_count(3)
    assert me.value("box") == pytest.approx(0.2, rel=0.15)
    me.move("Corner 1 of box", room.bbox("box")[:2])
    me.wait_until_kept(lambda kept: kept["arguments"]["bbox"][:2] == pytest.approx(room.bbox("box")[:2], abs=4))


def test_with_no_model_it_recalls_or_says_why_not(me):
    ask(me, "How tall is the desk?")
    assert me.value("How tall is the desk?") == pytest.approx(0.75, rel=0.1)
    expect(me(".body")).to_contain_text("unreviewed")
    ask(me, "What colour is the wall behind the desk?")
    expect(me(".measurement").first).to_contain_text("tvp-mcp ui --model anthropic")
    expect(me(".measurement [role=alert]")).not_to_contain_text(re.compile("effort|_"))


@pytest.mark.parametrize("hand", ["touch"])
def test_on_a_phone_progress_the_answer_and_its_label_are_on_screen(visit, serve, api, draft, review):
    api.script += [None, draft(), review()]
    served = serve(model="openai:scripted")
    me = visit(served)
    ask(me, QUESTION)
    expect(me(".elapsed")).to_have_text(re.compile(r"[1-9]\d* s"))
    expect(me(".working")).to_be_in_viewport(ratio=1)
    while not api.requests:
        me.page.wait_for_timeout(50)
    me.press("Cancel")
    expect(me(".measurement")).to_have_count(0)

    me.press("Ask")
    assert me.value(QUESTION) == pytest.approx(1.1, rel=0.05)
    for part in ("#photo", ".headline", ".range", "#marks .label"):
        expect(me(part)).to_be_in_viewport(ratio=0.99)
    assert me("#marks .label text").bounding_box()["height"] >= 13
    assert me.page.evaluate("document.documentElement.scrollWidth") == 390

    expect(me(".chips")).to_contain_text("Kept as an example")
    me.press("Wrong")
    me.enter("The true answer", "2 m")
    expect(me(".chips")).to_contain_text("You marked it wrong")
    expect(me(".chips")).not_to_contain_text("Kept as an example")
    assert served.engine.services.examples.count() == 0


@BY_POINTER
def test_a_surveyed_point_is_corrected_with_no_model_and_for_later_questions(
    visit, serve, api, room, metre, draft, review
):
    points = {"A": {"pixel": metre[0]}, "B": {"pixel": metre[1]}}
    survey = {"points": points, "planes": [{"kind": "floor", "points": ["A", "B"]}], "camera_height_m": 1.45}
    program = 'final_result = distance(image, {"point": "A"}, {"point": "B"})["distance_m"]'
    api.script += [draft(survey=survey, objects={}, programs=[program]), review(answer=1.0)]
    served = serve(model="openai:scripted")
    me = visit(served)
    ask(me, "How wide is the gap?")
    assert me.value() == pytest.approx(1, rel=0.05)
    me.hold(metre[1], moved := room.pixel(0.1, 0, 2))
    expect(me("#marks .label")).to_have_text(re.compile(r"0\.[56]\d* m"))
    me.let_go()
    me.wait_until_kept(lambda kept: kept["figures"][0]["value"] == pytest.approx(0.6, rel=0.08))
    expect(me(".range")).to_be_visible()
    kept = served.engine.services.photos.with_pinned(room.photo.digest, Known()).survey
    assert (kept.points["B"].pixel, len(api.requests)) == (pytest.approx(moved, abs=10), 2)


def test_words_are_shown_as_words_and_hostile_text_stays_text(visit, serve, api, draft, review):
    program = f'final_result = "fits" if height < 0.1 else "does not fit"  # {HOSTILE}'
    program = f'height = measure(image, objects["cabinet"])["height_m"]\n{program}'
    api.script += [
        draft(programs=[program], answer_type="text", estimate="does not fit"),
        review(reason=HOSTILE, answer="does not fit"),
    ]
    source = f'def tall(image, a: Object) -> float:\n    """{HOSTILE}"""\n    return measure(image, a)["height_m"]\n'
    served = serve(model="openai:scripted")
    me = visit(served)
    ask(me, HOSTILE)
    expect(me(".headline .words")).to_have_text("does not fit")
    expect(me(".headline .value, .headline .unit")).to_have_count(0)
    for place in (".title .name", ".reason", ".body .comment"):
        expect(me(place)).to_contain_text(HOSTILE)
    me.press("Examples")
    expect(me(".example summary")).to_contain_text(HOSTILE)
    served.engine.services.tools.add(define(source), {})
    me.press(re.compile("^Tools"))
    for place in (".entry", "#tool > p", "#tool > pre"):
        expect(me(place)).to_contain_text(HOSTILE)
    assert me("#injected, main script, img[src=x]").count() == 0
