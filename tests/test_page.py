"""The page, in real Chromium."""

import base64
import io
import os
import re
import shutil
import sys
from contextlib import closing

import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import teaching
from rendered import SIZE, Eyes
from served import TOKEN, Served, spawned
from tvp_engine.values.definition import define

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script><b id=injected>&amp;"
QUESTION = "How tall is the cabinet?"
SEND_FILE = """([type, name, data]) => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([Uint8Array.from(atob(data), (each) => each.charCodeAt(0))], name));
  const options = { bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer };
  document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=CHROMIUM)) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Any script error, breach of the content policy or request to elsewhere fails the test."""
    faults = []
    with closing(browser.new_context()) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda sent: re.match(r"(blob:)?http://127.0.0.1:|file:", sent.url) or faults.append(sent))
        yield page
    assert faults == []


@pytest.fixture
def visit(page, room, image, tmp_path):
    made = []

    def visit(*, with_photo=True, **flags):
        made.append(served := Served(Eyes(room), home=tmp_path / "home", **flags))
        page.goto(f"{served.url}/#ticket={served.access.issue_ticket()}")
        expect(page.get_by_text("How big is that?")).to_be_visible()
        if with_photo:
            page.set_input_files("#file", image)
        return served

    yield visit
    page.close()
    for served in made:
        served.close()


def submit(page, field, text):
    page.get_by_label(field, exact=True).fill(text)
    page.keyboard.press("Enter")


def on_screen(page, x, y):
    frame = page.locator("#marks").bounding_box()
    return frame["x"] + x / SIZE[0] * frame["width"], frame["y"] + y / SIZE[1] * frame["height"]


def drag(page, mode, start, end):
    page.get_by_role("radio", name=mode).check()
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=2)
    page.mouse.up()


def shown_value(page):
    return float(page.locator("#result .value").first.inner_text())


def test_upload_ask_and_correct(page, visit, api, draft, review):
    api.script += [draft(), review()]
    services = visit(model="openai:scripted").engine.services
    submit(page, "Question", QUESTION)
    expect(page.locator(".headline")).to_have_text(re.compile(r"1\.(09|10?)m3 ft 7 in"))
    expect(page.locator(".range")).to_have_text(re.compile(r"90% range0\.\d+ to 1\.\d+ m"))
    expect(page.locator("#result")).to_contain_text("To narrow it")
    expect(page.locator("#result pre").first).to_have_text(
        'final_result = measure(image, objects["cabinet"])["height_m"]'
    )
    expect(page.locator("#picture")).to_have_js_property("complete", True)
    expect(page.locator("#picture")).not_to_have_js_property("naturalWidth", 0)
    assert services.examples.count() == 1

    page.get_by_role("button", name="Wrong").click()
    submit(page, "The true answer", "95 cm")
    expect(page.locator(".rating")).to_contain_text("removed")
    assert services.examples.count() == 0
    assert services.library.rows("SELECT correct, correction FROM ratings") == [{"correct": 0, "correction": "95 cm"}]


def test_with_no_model_it_recalls_or_says_why_not(page, visit, room):
    visit(starter=True)
    submit(page, "Question", "How tall is the desk?")
    assert shown_value(page) == pytest.approx(0.75, rel=0.1)
    page.get_by_role("button", name="Right").click()
    expect(page.locator(".rating")).to_contain_text("The rating is recorded")

    submit(page, "Question", "How tall is the box?")
    expect(page.locator("#result")).to_contain_text("Which box?")
    expect(page.locator("#result")).to_contain_text("tvp-mcp ui --model anthropic")
    page.get_by_role("button", name="Measure one object").click()
    submit(page, "What it is", "box")
    expect(page.get_by_text("Which one?")).to_be_visible()
    left, top, right, bottom = room.bbox("box #2")
    page.mouse.click(*on_screen(page, (left + right) / 2, (top + bottom) / 2))
    assert shown_value(page) == pytest.approx(0.2, rel=0.15)


def test_a_pinned_length_rescales_the_answer_and_outlasts_a_reload(page, visit, room):
    services = visit().engine.services
    drag(page, "One object", room.bbox("cabinet")[2:], room.bbox("cabinet")[:2])
    submit(page, "What it is", "cupboard")
    assert shown_value(page) == pytest.approx(1.1, rel=0.1)

    drag(page, "Known length", room.pixel(-0.5, 0, 2), room.pixel(0.5, 0, 2))
    page.get_by_label("Both ends are on the floor").check()
    for typed, complaint in (("188", "Add the length's unit"), ("two paces", "is not a length")):
        submit(page, "Its real length", typed)
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    submit(page, "Its real length", "6'2\"")
    expect(page.locator("#pinned")).to_contain_text("1.88 m")
    assert shown_value(page) == pytest.approx(1.1 * 1.88, rel=0.07)

    page.reload()
    page.locator(".thumbnail").click()
    expect(page.locator("#marks .ruler")).to_have_count(2)
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#pinned")).to_be_hidden()
    assert "1.87" not in str(services.store.rows("SELECT known FROM pins"))


def test_a_length_that_the_photo_contradicts_is_pinned_only_once_confirmed(page, visit, room):
    visit()
    drag(page, "One object", room.bbox("cabinet")[2:], room.bbox("cabinet")[:2])
    submit(page, "What it is", "cupboard")
    assert shown_value(page) == pytest.approx(1.1, rel=0.1)
    drag(page, "Known length", room.pixel(-0.5, 0, 2), room.pixel(0.5, 0, 2))
    submit(page, "Its real length", "10 cm")
    expect(page.get_by_role("alert")).to_contain_text("miniature")
    expect(page.locator("#pinned")).to_be_hidden()
    page.get_by_role("button", name="It is right").click()
    expect(page.locator("#pinned")).to_contain_text("0.1 m")
    assert shown_value(page) == pytest.approx(0.11, rel=0.1)
    expect(page.locator("#result")).to_contain_text("times the size that the photo suggests")


def test_dropped_and_pasted_photos_show_even_as_heic(page, visit):
    pillow_heif.register_heif_opener()
    visit(with_photo=False)
    for way, name, kind, width in (("drop", "a.HEIC", "HEIF", 96), ("paste", "image.png", "PNG", 80)):
        Image.new("RGB", (width, 64), "red").save(buffer := io.BytesIO(), kind)
        page.evaluate(SEND_FILE, [way, name, base64.b64encode(buffer.getvalue()).decode()])
        expect(page.locator("#photo")).to_have_js_property("naturalWidth", width)
    page.evaluate(SEND_FILE, ["drop", "notes.txt", "aGVsbG8="])
    expect(page.get_by_role("alert")).to_contain_text("notes.txt is not an image")
    expect(page.get_by_label("Question")).to_be_enabled()
    expect(page.locator(".thumbnail")).to_have_count(2)


def test_a_new_tool_appears_with_its_source_lineage_and_evidence(page, visit, engine, image):
    visit(with_photo=False)
    expect(page.locator("#tool-count")).to_have_text("0")
    teaching.learn(engine, image)
    page.get_by_role("status").get_by_role("link", name="height_ratio").click()
    expect(page.locator("#tool > pre")).to_have_text(teaching.SOURCE)
    expect(page.locator(".lineage")).to_contain_text("Verified on 4 rewritten programs")
    expect(page.locator(".example summary span")).to_have_text([teaching.question(*pair) for pair in teaching.PAIRS])


def test_hostile_text_stays_text(page, visit, api, room, draft, review):
    program = f'final_result = tall(image, objects["cabinet"])  # {HOSTILE}'
    api.script += [draft(programs=[program]), review(reason=HOSTILE)]
    source = f'def tall(image, a: Object) -> float:\n    """{HOSTILE}"""\n    return measure(image, a)["height_m"]\n'
    visit(model="openai:scripted").engine.services.tools.add(define(source), {})
    submit(page, "Question", HOSTILE)
    for place in (".asked", ".answer > .quiet", "#result .comment"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    drag(page, "One object", room.bbox("desk")[:2], room.bbox("desk")[2:])
    submit(page, "What it is", HOSTILE)
    expect(page.locator(".answer:has(.side) .asked")).to_have_text(HOSTILE)
    page.get_by_role("link", name="Tools").click()
    for place in (".entry", "#tool > p", "#tool > pre", ".example summary"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    assert page.locator("#injected, main script, img[src=x]").count() == 0


def test_a_browser_without_a_link_signs_in_with_the_token_and_does_not_keep_it(page, visit):
    visit(with_photo=False)
    page.evaluate("localStorage.clear()")
    page.reload()
    submit(page, "Token", "not the token")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    submit(page, "Token", TOKEN)
    expect(page.get_by_text("How big is that?")).to_be_visible()
    assert TOKEN not in page.url + str(page.context.storage_state())


def test_the_ui_command_signs_the_browser_in_with_no_secret_on_its_command_line(page, tmp_path):
    echo = f"'{sys.executable}' -c 'import sys; print(sys.argv[1])' %s"
    environment = os.environ | {"TVP_HOME": str(tmp_path), "BROWSER": echo}
    with spawned(environment, "ui") as (process, url, _):
        opened = process.stdout.readline().strip()
        assert opened == (tmp_path / "open.html").as_uri()
        page.goto(opened)
        expect(page.get_by_text("How big is that?")).to_be_visible()
        assert page.url == f"{url}/"
        page.close()
