"""Learned tools and kept examples."""

import re

import pytest
from playwright.sync_api import expect

import teaching
from tvp_engine.values.definition import define
from viewing import BY_EVERY_HAND

SKIRTING = '''def skirting(image, path: list[Point], doors: list[Length], beside: Object, spare: float = 0.0,
             is_doubled: bool = False) -> dict:
    """Computes the skirting board along a path.

    doors: The widths to leave out.
    """
    run = sum(distance(image, a, b)["distance_m"] for a, b in zip(path, path[1:])) - sum(doors)
    run *= (1 + spare) * (2 if is_doubled else 1)
    return {"length_m": run, "length_ft": run / 0.3048, "height_m": measure(image, beside)["height_m"]}
'''
IS_UNCOVERED = """(part) => {
  const { x, y, width, height } = part.getBoundingClientRect();
  return part.contains(document.elementFromPoint(x + width / 2, y + height - 2));
}"""


@BY_EVERY_HAND
def test_a_learned_tool_is_tried_from_its_form(me, served, room):
    if "skirting" not in (tools := served.engine.services.tools).names():
        tools.add(define(SKIRTING), {})
    me.press(re.compile("^Tools"))
    me("#tool-search").fill("skirting board along a path")
    expect(me("#tool h2")).to_have_text("skirting")
    me.press("Try it on the photo")
    me.press("Run")
    expect(me("#notice")).to_contain_text("Path is needed")

    me.choose("Floor")
    expect(me("#hint")).to_contain_text("Path: Mark each point")
    me.mark(*(room.pixel(x, 0, z) for x, z in ((-0.9, 2.3), (-0.9, 1.8), (0.6, 1.8))))
    me.press("Finish")
    me.view.get_by_label("Doors", exact=True).fill("30 cm; 0.2 m")
    me.view.get_by_label("Is doubled").select_option("yes")
    me.enter("Beside", "desk")
    assert me.value("Skirting 1") == pytest.approx(2 * (2 - 0.5), rel=0.08)
    expect(me(".figure h3")).to_have_text(["Length", "Height"])
    assert me(".figure").last.evaluate(IS_UNCOVERED)
    expect(me(".range")).to_have_count(2)


def test_a_new_tool_appears_and_examples_are_searched_with_their_verdicts(visit, serve, engine, image):
    me = visit(serve(), with_photo=False)
    expect(me("#tool-count")).to_have_text("0")
    answers = teaching.learn(engine, image)
    me.press("height_ratio", within="#notice")
    expect(me("#tool > pre")).to_have_text(teaching.SOURCE)
    expect(me(".lineage")).to_contain_text("Verified on 4 rewritten programs")
    expect(me("#tool .question")).to_have_text([teaching.question(*pair) for pair in teaching.PAIRS])

    engine.call("rate_answer", {"job_id": answers[0]["job_id"], "correct": True})
    engine.call("rate_answer", {"job_id": answers[3]["job_id"], "correct": False, "correction": "7"})
    me.press("Examples")
    rows = me("#example-list .example")
    expect(rows).to_have_count(engine.library.example_count() + 1)
    me("#example-search").fill("MICROWAVE desk")
    expect(rows).to_have_count(1)
    me.choose("Wrong")
    expect(rows).to_contain_text([re.compile("desk.*microwave.*Wrong.*The true answer: 7")])
    me("#example-search").fill("")
    me.choose("Right")
    expect(rows).to_contain_text([re.compile("cabinet.*desk.*Right")])


@pytest.mark.parametrize("hand", ["touch"])
def test_all_examples_can_be_paged_through(visit, served, monkeypatch):
    total = served.act("examples")["total"]
    monkeypatch.setattr("tvp_mcp.view.actions.EXAMPLES_A_PAGE", total - 1)
    me = visit(served, with_photo=False)
    me.press("Examples")
    me.press("Show more")
    expect(me("#example-list .example")).to_have_count(total)
    expect(me("#more-examples")).to_be_hidden()
