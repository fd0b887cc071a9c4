"""The view inside the extension's own AppBridge, under its default content policy."""

import base64
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import teaching
from rendered import SIZE
from viewing import BY_EVERY_HAND, NPM, Person, chat_host, encoded, join_chat

QUESTION = "How tall is the cabinet?"


@pytest.fixture(scope="module")
def host(pytestconfig):
    if not NPM:
        pytest.skip("npm is not on PATH")
    return chat_host(pytestconfig.cache.mkdir("chat_host"))


@pytest.fixture(scope="module")
def heic(room):
    """12 megapixels, with the grain that makes a phone's file take several calls to send."""
    pixels = np.array(Image.fromarray(room.photo.pixels).resize((4032, 3024)))
    pixels += np.random.default_rng(0).integers(0, 8, (*pixels.shape[:2], 1), np.uint8)
    return encoded(Image.fromarray(pixels), "HEIF", quality=60, enc_params={"preset": "ultrafast"})


@pytest.fixture
def show(page, hand, served, host):
    """The model calls a tool that has the view."""
    join_chat(page, served.url, host)

    def show(name, args, **options):
        result = page.evaluate("(call) => chat.show(call)", {"name": name, "args": args, **options})
        return Person(page, hand, SIZE, page.frame_locator("iframe")), result

    return show


def last(page, kind, containing):
    """The latest that the host was sent of that kind, once it has these words."""
    found = "([kind, words]) => chat[kind].at(-1)?.includes(words) && chat[kind].at(-1)"
    return page.wait_for_function(found, arg=[kind, containing]).json_value()


def call(page, name, arguments):
    result = page.evaluate("([name, args]) => chat.call(name, args)", [name, arguments])
    return call(page, "get_result", {"job_id": result["job_id"]}) if result["status"] == "running" else result


def length_in(context):
    return float(re.search(r'"Length 1": length ([\d.]+) m', context)[1])


@BY_EVERY_HAND
def test_a_dropped_heic_is_measured_and_the_model_hears_of_a_dragged_point(show, page, room, metre, heic):
    me, result = show("open_view", {"question": QUESTION})
    assert "drop the photo" in result["summary"]
    expect(me("#welcome-title")).to_have_text(QUESTION)
    me.open("IMG_0001.HEIC", heic)
    question, path = last(page, "messages", "The photo is ").split("\nThe photo is ")
    assert (question, Path(path).read_bytes(), len(heic) > 1_000_000) == (QUESTION, heic, True)

    me.choose("Floor")
    me.draw(*metre)
    assert length_in(last(page, "contexts", "Length 1")) == pytest.approx(1, rel=0.06)
    me.move("Point 2 of Length 1", room.pixel(0.1, 0, 2))
    assert length_in(last(page, "contexts", "corrected a point")) == pytest.approx(0.6, rel=0.08)
    assert page.evaluate("chat.largestResult") < 1_000_000


def test_the_models_answer_appears_and_it_hears_of_a_corrected_box_and_a_known_length(
    show, page, served, image, room, metre, draft, review
):
    path = served.upload(Path(image).read_bytes())["image"]
    question = "What would a tape say of that tall thing on the left?"
    me, result = show("solve_spatial", {"image": path, "question": question})
    result = call(page, "get_result", {"job_id": result["job_id"]})
    expect(me(".measurement")).to_contain_text("The model is working on it")
    while result["status"] == "needs_reply":
        is_review, is_pick = "You check the evidence" in result["prompt"], "marking the arguments" in result["prompt"]
        text = review() if is_review else json.dumps({"tool": None}) if is_pick else draft()
        result = call(page, "reply", teaching.reply_to(result, text))
    expect(me("#marks .label")).to_contain_text(re.compile(r"1\.\d+ m"))
    assert page.evaluate("[...chat.messages, ...chat.contexts]") == []

    left, top, *_ = room.bbox("cabinet")
    me.move(f"Corner 1 of {question}", (left - 12, top - 12))
    told = json.loads(last(page, "contexts", "corrected a box").partition(" From ")[2].partition("\n")[0])
    assert told["objects"]["cabinet"]["bbox"][:2] == pytest.approx([left - 12, top - 12], abs=2)

    me.choose("Scale")
    me.draw(*metre)
    me("#on-floor").check()
    me.enter("Its real length", "1.5 m")
    assert re.search(r"Known length: 1.5 m.*answer 1\.[5-8]", last(page, "contexts", "pinned a known"), re.DOTALL)
    measured = call(page, "measure", {"image": path, "label": "desk"})
    assert measured["answer"]["height_m"] == pytest.approx(1.5 * 0.75, rel=0.1)
    expect(me(".measurement")).to_have_count(2)

    me.choose("Ask")
    me.enter("Question", "Would a piano fit?")
    assert last(page, "messages", "piano") == f"Would a piano fit?\nThe photo is {path}"


def test_a_path_that_only_the_chat_has_leads_to_asking_for_the_photo(show, page, image):
    me, result = show("solve_spatial", {"image": "/mnt/user-data/uploads/room.png", "question": QUESTION})
    assert (result["code"], "Ask the person to drop the photo" in result["summary"]) == ("not_found", True)
    with page.expect_file_chooser() as chooser:
        me.press("Choose a photo")
    chooser.value.set_files(image)
    assert last(page, "messages", "The photo is ").startswith(QUESTION)


def test_units_and_the_photo_are_remembered_and_files_are_saved_through_the_chat(show, page, image, metre):
    me, _ = show("open_view", {})
    me.open("room.png", Path(image).read_bytes())
    me.draw(*metre)
    me.choose("Imperial")
    me.value("Length 1")
    me.press("Save as CSV")
    saved = page.wait_for_function("chat.downloads[0]").json_value()
    assert (saved["mimeType"], b"Length 1,Length," in base64.b64decode(saved["blob"])) == ("text/csv", True)

    me, _ = show("open_view", {}, theme="dark", savesFiles=False)
    expect(me(".value")).to_contain_text("3 ft")
    expect(me("body")).to_have_css("background-color", "rgb(17, 20, 21)")
    me.press("Save as a picture")
    expect(me("dialog img")).to_have_js_property("naturalWidth", 1800)
    me.press("Close")
    me.press("Full screen")
    expect(me("html")).to_have_css("height", "800px")
    assert len(page.evaluate("chat.messages")) == 1
