"""A person at the view in real Chromium, with a mouse, a finger or a keyboard, on the page or in a chat."""

import base64
import io
import re
import shutil
import subprocess
import time
from pathlib import Path

import pillow_heif
import pytest
from playwright.sync_api import expect

from served import TOKEN

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
NPM = shutil.which("npm")
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
BY_EVERY_HAND = pytest.mark.parametrize("hand", ["mouse", "touch", "keyboard"])
BY_POINTER = pytest.mark.parametrize("hand", ["mouse", "touch"])
SEND_FILES = """(body, [type, files]) => {
  const transfer = new DataTransfer();
  for (const [name, data] of files) {
    transfer.items.add(new File([Uint8Array.from(atob(data), (each) => each.charCodeAt(0))], name));
  }
  const options = { bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer };
  body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""
expect.set_options(timeout=30_000)


def encoded(picture, kind="PNG", **options):
    pillow_heif.register_heif_opener()
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def chat_host(folder):
    """The host's script. Its packages are installed in `folder`, once."""
    source, script = Path(__file__).with_name("chat_host"), folder / "bundle.js"
    wanted = (source / "package.json").read_text()
    if not script.exists() or (folder / "package.json").read_text() != wanted:
        script.unlink(missing_ok=True)
        (folder / "package.json").write_text(wanted)
        flags = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([NPM, "install", *flags], cwd=folder, check=True)
    shutil.copy(source / "host.js", folder)
    esbuild = shutil.which("esbuild", path=folder / "node_modules" / ".bin")
    subprocess.run([esbuild, "host.js", "--bundle", "--log-level=error", f"--outfile={script}"], cwd=folder, check=True)
    return script


def join_chat(page, url, script):
    """The host is given the server's own origin, since the server refuses any other."""
    html = "<!doctype html><meta name=viewport content='width=device-width'>"
    page.route(f"{url}/chat", lambda route: route.fulfill(content_type="text/html", body=html))
    page.goto(f"{url}/chat")
    page.add_script_tag(path=script)
    page.evaluate("(token) => chat.connect(token)", TOKEN)


class Person:
    """`hand` is "mouse", "touch" or "keyboard". Points are in the pixels of a picture of `size`."""

    def __init__(self, page, hand, size, view=None):
        self.page, self.hand, self.size, self.view = page, hand, size, view or page
        self._touch = page.context.new_cdp_session(page)

    def __call__(self, selector, **options):
        return self.view.locator(selector, **options)

    def open(self, name, content):
        expect(self("#units")).to_be_visible()
        self.send({name: content})
        expect(self("#photo-name")).to_have_text(name.replace(".HEIC", ".heic"))

    def send(self, files, way="drop"):
        listed = [[name, base64.b64encode(content).decode()] for name, content in files.items()]
        self("body").evaluate(SEND_FILES, [way, listed])

    def press(self, name, role="button", within="body"):
        target = self(within).get_by_role(role, name=name, exact=isinstance(name, str))
        if self.hand == "keyboard":
            target.press("Enter" if role == "button" else "Space")
        elif self.hand == "touch":
            target.tap()
        else:
            target.click()

    def choose(self, *names):
        for name in names:
            self.press(name, "radio")

    def enter(self, field, text):
        self.view.get_by_label(field, exact=True).fill(text)
        self.page.keyboard.press("Enter")

    def on_screen(self, x, y):
        expect(self("#photo")).to_be_visible()
        frame = self("#photo").bounding_box()
        return frame["x"] + x / self.size[0] * frame["width"], frame["y"] + y / self.size[1] * frame["height"]

    def mark(self, *points):
        if self.hand == "keyboard":
            self("#stage").blur()
            self("#stage").focus()
            cursor = self.on_screen(self.size[0] / 2, self.size[1] / 2)
        for point in points:
            at = self.on_screen(*point)
            if self.hand == "keyboard":
                cursor = self._arrow(cursor, at)
                self.page.keyboard.press("Enter")
            elif self.hand == "touch":
                self.page.touchscreen.tap(*at)
            else:
                self.page.mouse.click(*at)

    def draw(self, start, end):
        """A line or a box."""
        if self.hand == "keyboard":
            return self.mark(start, end)
        self.hold(start, end)
        self.let_go()

    def move(self, handle, to):
        target = self.view.get_by_role("button", name=handle)
        box = target.bounding_box()
        start = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        if self.hand == "keyboard":
            target.focus()
            return self._arrow(start, self.on_screen(*to))
        self._slide(start, self.on_screen(*to))
        self.let_go()

    def hold(self, start, end):
        self._slide(self.on_screen(*start), self.on_screen(*end))

    def let_go(self):
        if self.hand == "touch":
            self.page.wait_for_timeout(80)  # A finger that leaves at speed is a fling, which swallows the next tap.
            self.fingers("touchEnd")
        else:
            self.page.mouse.up()

    def fingers(self, kind, *points):
        touches = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
        self._touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})

    def value(self, name=None):
        """The first figure of the open measurement, once nothing is being worked on."""
        expect(self(".title[aria-expanded=true]")).to_have_text(name or re.compile("."))
        expect(self(".working")).to_have_count(0)
        return float(re.match(r"[\d.]+", self(".body .value").first.inner_text())[0])

    def handles(self):
        boxes = [each.bounding_box() for each in self(".handle").all()]
        return [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]

    def wait_until_kept(self, is_so):
        """Until that is so of the newest measurement, as the server gives it to the page."""

        deadline = time.monotonic() + 30

        def shows_it(response):
            listed = response.json().get("sheet", {}).get("measurements") if "/api/" in response.url else None
            return bool(listed and not listed[-1]["working"] and is_so(listed[-1]))

        while not shows_it(self.page.wait_for_event("response")):
            assert time.monotonic() < deadline

    def _slide(self, start, end):
        middle = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
        if self.hand == "touch":
            for kind, at in (("touchStart", start), ("touchMove", middle), ("touchMove", end)):
                self.fingers(kind, at)
        else:
            self.page.mouse.move(*start)
            self.page.mouse.down()
            self.page.mouse.move(*end, steps=2)

    def _arrow(self, start, end):
        """Gives where it got to. With Shift a key moves 20 pixels."""
        reached = []
        for keys, here, there in zip((("Left", "Right"), ("Up", "Down")), start, end, strict=True):
            long = round((there - here) / 20)
            short = round(there - here - 20 * long)
            for prefix, count in (("Shift+", long), ("", short)):
                for _ in range(abs(count)):
                    self.page.keyboard.press(f"{prefix}Arrow{keys[count > 0]}")
            reached.append(here + 20 * long + short)
        return reached
