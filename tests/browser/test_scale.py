"""Known lengths and further photos."""

import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from rendered import SIZE
from tvp_engine.jobs.subject import Subject
from viewing import BY_EVERY_HAND, Person, encoded


def pin(me, ends, length):
    me.choose("Scale", "Length")
    me.draw(*ends)
    me("#on-floor").check()
    me.enter("Its real length", length)


def measure_the_cabinet(me):
    me.choose("Object")
    me.enter("What it is", "cabinet")


@BY_EVERY_HAND
def test_a_known_length_rescales_what_was_measured_until_it_is_removed(me, metre):
    measure_the_cabinet(me)
    assert me.value("cabinet") == pytest.approx(1.1, rel=0.1)
    pin(me, metre, "4'11\"")
    expect(me(".known")).to_contain_text("Known length: 1.499 m")
    assert me.value("cabinet") == pytest.approx(1.65, rel=0.08)
    me.press("Remove")
    expect(me(".known")).to_have_count(0)
    assert me.value("cabinet") == pytest.approx(1.1, rel=0.1)


def test_moving_an_end_of_the_known_length_rescales_too(me, room, metre):
    measure_the_cabinet(me)
    pin(me, metre, "1 m")
    me.press("Known length: 1 m")
    me.move("Point 2 of the reference", room.pixel(0.25, 0, 2))
    me.wait_until_kept(lambda kept: kept["figures"][0]["value"] == pytest.approx(1.1 / 0.75, rel=0.08))


@pytest.fixture
def allowed(monkeypatch):
    """Pinning takes until this is set."""
    allowed, keep = threading.Event(), Subject.pin
    monkeypatch.setattr(Subject, "pin", lambda subject: allowed.wait(60) and keep(subject))
    return allowed


def test_pinning_can_be_cancelled(me, served, metre, allowed):
    pin(me, metre, "1.5 m")
    me.press("Cancel")
    expect(me(".known")).to_have_count(0)
    allowed.set()
    while served.engine.is_busy:
        me.page.wait_for_timeout(20)
    assert not served.engine.services.store.rows("SELECT * FROM pins")


@pytest.mark.parametrize(("hand", "in_second_tab"), [("touch", False), ("mouse", True)])
def test_a_question_that_is_asked_while_pinning_waits_for_the_scale(me, metre, allowed, in_second_tab):
    pin(me, metre, "1.5 m")
    expect(me(".known")).to_contain_text("Setting the scale")
    if in_second_tab:
        (tab := me.page.context.new_page()).goto(me.page.url)
        me = Person(tab, "mouse", SIZE)
        expect(me(".known")).to_contain_text("Setting the scale")
    me.choose("Ask")
    me.enter("Question", "How tall is the desk?")
    expect(me(".measurement")).to_contain_text("Waiting for the scale")
    allowed.set()
    assert me.value("How tall is the desk?") == pytest.approx(1.5 * 0.75, rel=0.1)
    expect(me(".known")).to_have_text("Known length: 1.5 mRemove")


@pytest.mark.parametrize("hand", ["mouse", "touch"])
def test_a_refusal_is_shown_in_every_tab_and_can_be_overruled(me, metre):
    pin(me, metre, "10 cm")
    measure_the_cabinet(me)
    expect(me(".refused [role=alert]")).to_contain_text("miniature")
    expect(me(".refused [role=alert]")).to_be_in_viewport(ratio=1)
    me.page.reload()
    expect(me(".refused")).not_to_contain_text("confirmed")
    me.press("It is right: use it")
    expect(me(".known")).to_contain_text("0.1 m")
    me.wait_until_kept(lambda kept: kept["figures"][0]["value"] == pytest.approx(0.11, rel=0.1))

    me.press("Remove")
    pin(me, metre, "11 cm")
    me.press("Dismiss")
    expect(me("#known > *")).to_have_count(0)


def test_errors_are_in_a_persons_words_and_nothing_typed_carries_over_to_the_next_photo(me, room, metre):
    for typed, complaint in (("188", "Add the length's unit"), ("two paces", "is not a length"), ("0 m", "zero")):
        pin(me, metre, typed)
        expect(me("#notice")).to_contain_text(complaint)
    me.enter("Its real length", "100 m")
    expect(me(".refused")).to_contain_text("if you meant 100 cm, write that")
    expect(me(".handle")).to_have_count(2)
    me.choose("Rectangle")
    me.mark(metre[0], metre[1], room.pixel(0.5, 0, 3), room.pixel(-0.5, 0, 3))
    me("#rectangle").select_option("Other")
    me("#first-side").fill("210 m")
    me.enter("Second side", "297 m")
    expect(me("#notice")).to_have_text("297 m is too long for that; write its unit, as in '210 mm'.")
    me.choose("Object")
    me.enter("What it is", "piano")
    expect(me(".measurement [role=alert]")).to_have_text(
        "No 'piano' was found; try a plainer name, or drag a box round it."
    )
    me.open("other.png", encoded(Image.fromarray(room.photo.pixels[:, ::-1])))
    for field in ("#length", "#first-side", "#label"):
        expect(me(field)).to_have_value("")
    expect(me(".handle, .measurement, .known")).to_have_count(0)


@pytest.mark.parametrize("hand", ["touch"])
def test_further_photos_add_up_and_outlast_the_known_length(me, served, room, image, metre):
    def add(name, content):
        with me.page.expect_file_chooser() as chooser:
            me.press("Add photos of this scene")
        chooser.value.set_files({"name": name, "mimeType": "image/png", "buffer": content})

    me.choose("Scale", "More photos")
    add("again.png", Path(image).read_bytes())
    expect(me("#notice")).to_contain_text("this same photo")
    for count, words in ((1, "1 more photo of"), (2, "2 more photos of")):
        add(f"{count}.png", encoded(Image.fromarray(np.roll(room.photo.pixels, 9 * count, 1))))
        expect(me(".known")).to_contain_text(words)
    pin(me, metre, "1 m")
    expect(me(".known .link")).to_have_count(2)
    me(".known", has_text="Known length").get_by_role("button", name="Remove").tap()
    expect(me(".known")).to_have_text(["2 more photos of the sceneRemove"])
    measure_the_cabinet(me)
    me.value("cabinet")
    expect(me(".caveat")).to_contain_text("left out")
