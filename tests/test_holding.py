"""Panoramas, and photos that are mirrored, turned, or taken from above."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from rendered import CAMERA, SIZE, Eyes, Room, box, living_room, random_room
from tvp_gpu_tools.contract.arguments import Known, Thing
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import interval
from tvp_gpu_tools.geometry.camera import Camera, pixel_grid
from tvp_gpu_tools.geometry.lines import find_lines
from tvp_gpu_tools.geometry.panorama import is_panorama
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.holding import quarters_to_upright
from tvp_gpu_tools.scene.scene_cache import SceneCache


class Swept(Camera):
    def rays(self, pixels):
        turn, drop = np.moveaxis((pixels - self.centre_px) / self.focal_px, -1, 0)
        return np.stack([np.sin(turn), -drop, np.cos(turn)], -1)


def wide(camera):
    room = living_room()
    room.camera = camera
    shades = room._trace(pixel_grid(camera.size[::-1], camera.size))[2]
    return Photo(np.repeat(shades[..., None], 3, -1).astype(np.uint8), camera.size)


def changed(room, change):
    """The room with its photo, depths and masks all mirrored or turned."""
    other = Room.__new__(Room)
    pixels = np.ascontiguousarray(change(room.photo.pixels))
    seen = {"photo": Photo(pixels, pixels.shape[1::-1]), "depth": change(room.depth), "owner": change(room.owner)}
    vars(other).update(vars(room) | seen)
    return other


class UprightEyes(Eyes):
    """To them, things look upright only in the first room."""

    def uprightness(self, photo):
        return np.array([1 if photo.digest == next(iter(self.rooms)) else -1])


@pytest.mark.parametrize(("size", "sweep_deg"), [((1200, 400), 150), ((1100, 500), 200), ((1500, 330), 240)])
def test_a_panorama_is_named_before_any_network_runs(size, sweep_deg):
    photo = wide(Swept(size, size[0] / np.radians(sweep_deg), (size[0] / 2, size[1] * 0.45), height_m=1.45))
    with pytest.raises(UserError, match=r"is a panorama.*confirmed"):
        SceneCache(Eyes()).look(photo, Known()).locate(Thing(label="desk", bbox=[10, 10, 90, 90]))


@pytest.mark.parametrize("focal_px", [400.0, 720.0, 1400.0])
def test_a_wide_picture_through_one_lens_is_no_panorama(focal_px):
    photo = wide(Camera((1240, 375), focal_px, (620.0, 187.0), 0.15, 0.03, 1.45))
    assert not is_panorama(find_lines(photo.pixels), photo.size)


@pytest.mark.parametrize(("quarters", "words"), [(1, "side.* clockwise"), (2, "upside down"), (3, "anticlockwise")])
def test_a_turned_photo_is_named_with_its_fix_unless_confirmed(room, quarters, words):
    turned = changed(room, lambda array: np.rot90(array, quarters))
    scenes = SceneCache(UprightEyes(room, turned))
    with pytest.raises(UserError, match=words):
        scenes.look(turned.photo, Known()).locate(turned.thing("desk"))
    assert scenes.look(turned.photo, Known(confirmed=True)).space.camera.size == turned.photo.size


@pytest.mark.parametrize(("own", "others"), [(0.5, 1.6), (-1.5, -0.2), (-0.1, 0.6)])
def test_a_photo_that_looks_upright_or_odd_in_every_turn_is_not_refused(room, own, others):
    eyes = Eyes(room, *(changed(room, partial(np.rot90, k=quarters)) for quarters in (1, 2, 3)))
    eyes.uprightness = lambda photo: np.array([own if photo is room.photo else others])
    assert quarters_to_upright(eyes, room.photo) == 0


def test_a_survey_shows_that_a_photo_is_on_its_side_with_no_network(room):
    turned, corners = changed(room, np.rot90), room.things["desk"].place()
    points = {
        str(index): {"pixel": [y, SIZE[0] - x], "away_m": 4.0}
        for index, (x, y) in enumerate(room.camera.project(corners).tolist())
    }
    feet = {"kind": "floor", "points": ["0", "1", "2", "3"]}
    survey = {"points": points, "planes": [feet], "plumb": [["4", "0"], ["1", "5"]]}
    with pytest.raises(UserError, match=r"side.* clockwise"):
        SceneCache(Eyes()).look(turned.photo, Known(survey=survey)).space.camera  # noqa: B018


@pytest.mark.parametrize(("label", "pitch_deg"), [("tray", 90), ("tray", 75), ("ruler", 90)])
def test_things_lying_on_one_flat_surface_are_seen_from_above(label, pitch_deg):
    camera = replace(CAMERA, pitch=np.radians(pitch_deg), roll=0.0, height_m=1.0)
    room = Room({label: box(0.1, 0.1, (0.45, 0.04, 0.32), 0.3)}, camera, tile_m=5.0)
    assert np.degrees(room.look().space.camera.pitch) == pytest.approx(pitch_deg, abs=5)


@pytest.mark.parametrize("height_m", [0.45, 0.7, 1.0])
def test_from_above_the_scale_does_not_follow_a_network_that_takes_a_table_for_a_floor(height_m):
    camera = replace(CAMERA, pitch=np.radians(90), roll=0.0, height_m=height_m)
    room = Room({"plate": box(0, 0, (0.2, 0.02, 0.2))}, camera, tile_m=0.13)
    room.network_scale = 1.3 / height_m
    low, high = interval(room.look().locate(Thing(label="plate")).boxes.sides_m[:, 0])
    assert 0.08 < low < 0.2 < high < 0.5


@pytest.mark.parametrize("things", [{}, {"picture": box(0.1, 1.48, (0.5, 0.4, 0.03), bottom=1.2)}])
def test_a_wall_seen_square_on_is_level(things):
    room = Room(things, replace(CAMERA, pitch=0.0, roll=0.0), box(0, 0, (7, 3, 3)))
    assert np.degrees(room.look().space.camera.pitch) == pytest.approx(0, abs=3)


@pytest.mark.parametrize("seed", range(3))
def test_a_mirrored_photo_measures_as_the_original_does(seed):
    room, label = random_room(seed)
    mirrored = changed(room, np.fliplr)
    first, second = (each.look() for each in (room, mirrored))
    assert second.space.camera.focal_px == pytest.approx(first.space.camera.focal_px, rel=0.005)
    sides_m = first.locate(room.thing(label)).boxes.sides_m[0]
    assert second.locate(mirrored.thing(label)).boxes.sides_m[0] == pytest.approx(sides_m, rel=0.02)
