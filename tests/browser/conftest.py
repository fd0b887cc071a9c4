import re
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from rendered import SIZE, Eyes
from served import Served
from viewing import CHROMIUM, DESKTOP, PHONE, Person


class AnyCopy(Eyes):
    """Takes any photo for a copy of the room, and counts the times that a network would have run."""

    def __init__(self, room):
        super().__init__(room)
        self._room, self.runs = room, 0

    def scored_boxes(self, photo, labels):
        self.runs += 1
        boxes, scores = super().scored_boxes(photo if photo.made_from else self._room.photo, labels)
        return boxes * photo.size[0] / SIZE[0], scores

    def mask(self, photo, box_xyxy):
        return self._resized(super().mask(self._room.photo, box_xyxy * SIZE[0] / photo.size[0]), photo)

    def depth_m(self, photo):
        return self._resized(super().depth_m(self._room.photo), photo)

    def _resized(self, values, photo):
        self.runs += 1
        return np.array(Image.fromarray(values).resize(photo.size, Image.Resampling.NEAREST))


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=CHROMIUM)) as browser:
        yield browser


@pytest.fixture(scope="package")
def shared_server(room, tmp_path_factory):
    with closing(Served(AnyCopy(room), home=tmp_path_factory.mktemp("home"), starter=True, model="relay")) as served:
        yield served


@pytest.fixture
def served(shared_server):
    """With no model and no photos. It keeps only the scenes that it has worked out."""
    services = shared_server.engine.services
    for table in ("worksheets", "pins", "surveys", "preferences"):
        services.store.change(f"DELETE FROM {table}")
    services.jobs.remove_where("true")
    for path in shared_server.settings.inbox.glob("*"):
        path.unlink()
    return shared_server


@pytest.fixture
def serve(room, tmp_path):
    """Servers of the test's own, all on one data folder."""
    with ExitStack() as stack:
        yield lambda **flags: stack.enter_context(closing(Served(AnyCopy(room), home=tmp_path / "home", **flags)))


@pytest.fixture
def hand():
    return "mouse"


@pytest.fixture
def page(browser, hand):
    """Any script error, breach of the content policy or request to elsewhere fails the test."""
    faults = []
    with closing(browser.new_context(**PHONE if hand == "touch" else DESKTOP, reduced_motion="reduce")) as context:
        context.on("weberror", lambda thrown: faults.append(thrown.error))
        context.on("dialog", faults.append)
        context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        context.on("request", lambda sent: re.match(r"http://127.0.0.1:|file:", sent.url) or faults.append(sent))
        yield context.new_page()
    assert faults == []


@pytest.fixture
def visit(page, hand, image):
    def visit(served, *, with_photo=True):
        page.goto(f"{served.url}/#ticket={served.access.issue_ticket()}")
        expect(page.get_by_text("How big is that?")).to_be_visible()
        me = Person(page, hand, SIZE)
        if with_photo:
            me.open("room.png", Path(image).read_bytes())
        return me

    return visit


@pytest.fixture
def me(visit, served):
    """At the shared server, with the room open."""
    return visit(served)


@pytest.fixture
def metre(room):
    """The ends of one, on the floor."""
    return room.pixel(-0.5, 0, 2), room.pixel(0.5, 0, 2)
