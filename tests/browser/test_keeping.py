"""Photos and their measurements over time."""

import csv
import io
import os
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from rendered import SIZE
from viewing import BY_EVERY_HAND, encoded

MONTH_S = 31 * 24 * 3600


def tape(me, ends):
    me.choose("Tape", "Floor")
    me.draw(*ends)
    return me.value()


def saved(me, button):
    with me.page.expect_download() as download:
        me.press(button)
    return download.value.suggested_filename, download.value.path().read_bytes()


@BY_EVERY_HAND
def test_a_measurement_is_renamed_kept_in_the_chosen_units_saved_and_deleted(me, metre):
    length_m = tape(me, metre)
    me.press("Rename")
    me.enter("Name", "=Gap, by the door")
    expect(me("#marks .label")).to_contain_text("=Gap, by the door")
    me.choose("Imperial")

    assert "#photo/room-" in me.page.url
    me.page.reload()
    expect(me(".value")).to_contain_text("3 ft")
    name, content = saved(me, "Save as CSV")
    (row,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert (name, row["name"], row["unit"]) == ("room measurements.csv", "'=Gap, by the door", "in")
    assert float(row["low_90"]) < float(row["value"]) == pytest.approx(length_m / 0.0254, rel=0.01)

    picture = Image.open(io.BytesIO(saved(me, "Save as a picture")[1]))
    on_the_tape = np.average(metre, 0, [9, 1]) * picture.width / SIZE[0]
    red, _, blue = picture.getpixel(tuple(on_the_tape.astype(int)))
    assert abs(red - blue) > 40  # The room is grey, and the tape is not.
    assert picture.height > picture.width * 3 / 4  # It has a legend.

    me.press("Delete")
    expect(me(".measurement, #marks .label")).to_have_count(0)
    me.press("Undo")
    me.value("=Gap, by the door")
    me.press("Delete")
    expect(me("#notice")).to_contain_text("is deleted")
    me.page.reload()
    expect(me("#empty")).to_be_visible()


def test_measurements_outlast_a_restart_and_a_month(visit, serve, metre, monkeypatch):
    first = serve()
    me = visit(first)
    length_m, address = tape(me, metre), me.page.url.partition("#")[2]
    first.close()
    expect(me("#notice")).to_contain_text("cannot be reached")

    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + MONTH_S)
    second = serve()
    visit(second, with_photo=False).page.goto(f"{second.url}/#{address}")
    expect(me(".value")).to_have_text(f"{length_m:.2f} m")
    assert not second.engine.services.store.rows("SELECT id FROM jobs")


@pytest.mark.parametrize("hand", ["touch", "keyboard"])
def test_every_photo_can_be_reached_and_forgotten(visit, serve, image, metre):
    served = serve()
    me = visit(served)
    tape(me, metre)
    os.utime(next(served.settings.inbox.iterdir()), (1, 1))
    for number in range(30):
        (served.settings.inbox / f"{number}.png").write_bytes(encoded(Image.new("L", (64, 48), number)))
    me.press("Photos")
    expect(me(".tile")).to_have_count(31)
    expect(me(".tile").last).to_contain_text("room.png1 measurement")
    me("#photo-search").fill("ROOM")
    expect(me(".tile img[src]")).to_have_count(1)
    me.press("Open room.png")
    expect(me(".measurement")).to_be_visible()

    me.page.go_back()
    me.press("Forget room.png")
    me.press("Forget it")
    expect(me("#notice")).to_contain_text("room.png is forgotten")
    assert not list(served.settings.inbox.glob("room*"))
    assert not served.engine.services.store.rows("SELECT * FROM measurements")
    me.open("room.png", Path(image).read_bytes())
    expect(me("#empty")).to_be_visible()


def test_every_dropped_file_is_accounted_for(visit, served):
    me = visit(served, with_photo=False)
    red, blue = (Image.new("RGB", (96, 64), colour) for colour in ("red", "blue"))
    me.send({"a.HEIC": encoded(red, "HEIF"), "b.png": encoded(blue), "notes.txt": b"hello"})
    expect(me("#notice")).to_contain_text("notes.txt is not an image")
    expect(me("#notice")).to_contain_text("2 photos added")
    expect(me("#photo")).to_have_js_property("naturalWidth", 96)
    me.send({"image.png": encoded(blue.resize((80, 64)))}, "paste")
    expect(me("#photo")).to_have_js_property("naturalWidth", 80)
    me.press("Photos")
    expect(me(".tile")).to_have_count(3)
