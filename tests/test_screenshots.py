"""Screenshots, and the shapes that phones cut from their sensors."""

import io
import math
from dataclasses import astuple, replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from rendered import SIZE, Eyes
from tvp_gpu_tools.contract.arguments import Known, Spot, Thing
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.geometry.lines import find_lines
from tvp_gpu_tools.geometry.surfaces import find_patches
from tvp_gpu_tools.networks.adapters.zoedepth import ZOEDEPTH
from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.calibration import calibrate
from tvp_gpu_tools.scene.scene_cache import SceneCache

LAYOUTS = {
    "letterbox": ((0, 300, 0, 340), "black"),
    "pillarbox": ((220, 40, 220, 0), (40, 90, 160)),
    "page": ((60, 120, 150, 260), "white"),
}


def screenshot(pixels, margins, colour):
    left, top, right, bottom = margins
    page = Image.new("RGB", (left + SIZE[0] + right, top + SIZE[1] + bottom), colour)
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, page.width, 39), (245, 245, 245))
    draw.text((20, 8), "9:41    Today", "black", font_size=22)
    draw.text((left, top + SIZE[1] + 14), "The living room, from the door", "grey", font_size=24)
    draw.ellipse((10, 250, 50, 290), "grey")
    page.paste(Image.fromarray(pixels), (left, top))
    return Photo(np.asarray(page), page.size)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_photo_is_found_in_a_compressed_screenshot(room, layout):
    (left, top, *_), _ = LAYOUTS[layout]
    shot, file = screenshot(room.photo.pixels, *LAYOUTS[layout]), io.BytesIO()
    Image.fromarray(shot.pixels).save(file, "JPEG", quality=80)
    content = Photo(np.asarray(Image.open(file)), shot.size).content
    assert astuple(content) == pytest.approx((left, top, left + SIZE[0], top + SIZE[1]), abs=1)


@pytest.mark.parametrize("margins", [(0, 90, 0, 0), (0, 0, 0, 200), (213, 0, 0, 0), (0, 50, 150, 0)])
@pytest.mark.parametrize("colour", ["black", "white"])
def test_a_bar_with_none_opposite_is_trimmed(room, margins, colour):
    left, top, right, bottom = margins
    page, file = Image.new("RGB", (left + SIZE[0] + right, top + SIZE[1] + bottom), colour), io.BytesIO()
    ImageDraw.Draw(page).text((20, 8), "9:41", "grey", font_size=22)
    page.paste(Image.fromarray(room.photo.pixels), (left, top))
    page.save(file, "JPEG", quality=80)
    content = Photo(np.asarray(Image.open(file)), page.size).content
    assert astuple(content) == pytest.approx((left, top, left + SIZE[0], top + SIZE[1]), abs=1)


def test_dark_and_blown_out_walls_and_a_plain_backdrop_are_no_bars(room):
    rows, columns = np.mgrid[: SIZE[1], : SIZE[0]]
    one_wall, doorway = columns < 120, np.abs(columns - 320) > 200 + rows / 20
    backdrop = np.hypot(columns - 320, rows - 240) > 150
    for covered in (one_wall, doorway, backdrop):
        for level in (0, 255):
            photo = Photo(np.where(covered[..., None], np.uint8(level), room.photo.pixels), SIZE)
            assert photo.trimmed is photo


@pytest.mark.parametrize("surveyed", [False, True])
def test_a_screenshot_measures_as_its_photo_does_in_its_own_pixels(room, surveyed):
    def measured(photo, origin):
        feet = {"a": (-0.8, 0, 2.6), "b": (1.0, 0, 3.0), "c": (0.1, 0, 3.2)}
        points = {
            name: {"pixel": (room.pixel(*at) + origin).tolist(), "away_m": math.dist(at, room.camera.position)}
            for name, at in feet.items()
        }
        survey = {"points": points, "planes": [{"kind": "floor", "points": [*feet]}]} if surveyed else None
        look = SceneCache(Eyes(room)).look(photo, Known(survey=survey))
        desk = Thing(label="desk", bbox=(room.bbox("desk") + np.tile(origin, 2)).tolist())
        return [
            *look.locate(desk).boxes.sides_m[0],
            *look.locate(Thing(label="cabinet")).fit.box.sides_m,
            *look.point(Spot(pixel=(origin + np.array([100, 420])).tolist()))[0],
            *(look.space.camera.centre_px - origin),
            look.space.camera.focal_px,
        ]

    shot = screenshot(room.photo.pixels, *LAYOUTS["page"])
    assert measured(shot, np.array([60, 120])) == pytest.approx(measured(room.photo, np.zeros(2)), rel=0.002)


def test_a_place_on_a_bar_is_refused(room):
    look = SceneCache(Eyes(room)).look(screenshot(room.photo.pixels, *LAYOUTS["letterbox"]), Known())
    with pytest.raises(UserError, match="on the border"):
        look.point(Spot(pixel=[300, 100]))
    with pytest.raises(UserError, match="on the border"):
        look.locate(Thing(label="desk", bbox=[100, 60, 300, 200]))


def test_forgetting_a_screenshot_forgets_what_was_seen_in_its_photo(room, tmp_path, monkeypatch):
    eyes, shot = Perception(Networks(), tmp_path), screenshot(room.photo.pixels, *LAYOUTS["page"])
    monkeypatch.setattr(eyes.worker, "call", lambda _, pixels, *__, photo: {"depth_m": np.float32(pixels[..., 0])})
    assert (eyes.depth_m(shot.trimmed) == room.photo.pixels[..., 0]).all()
    assert (eyes.depth_m(shot) == shot.pixels[..., 0]).all()
    eyes.forget(shot.digest)
    assert not list(tmp_path.glob("*.npz"))


@pytest.mark.parametrize("cells", [np.s_[60:420], np.s_[:, 80:560]], ids=["16:9", "1:1"])
@pytest.mark.parametrize("is_of_the_sensor", [True, False])
def test_exif_may_be_for_the_whole_sensor_or_for_the_picture_cut_from_it(room, cells, is_of_the_sensor):
    pixels = np.ascontiguousarray(room.photo.pixels[cells])
    photo = Photo(pixels, pixels.shape[1::-1])
    stated_px = room.camera.focal_px * (math.hypot(*photo.size) / math.hypot(*SIZE) if is_of_the_sensor else 1)
    photo, depth_m = replace(photo, exif_focal_px=stated_px), room.depth[cells]
    found = calibrate(photo, find_lines(pixels), depth_m, find_patches(depth_m), None, ZOEDEPTH)
    assert found.sources["focal_px"] == "EXIF"
    assert found.stage.camera.focal_px == pytest.approx(room.camera.focal_px, rel=0.01)
