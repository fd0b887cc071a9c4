"""The pictures that models and people get."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from rendered import SIZE, Eyes
from tvp_engine.models.provider import Prompt
from tvp_engine.models.relay import TALLEST_PX, with_code
from tvp_engine.prompts.mark import mark_xyxy
from tvp_gpu_tools.contract.arguments import Known, Spot
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Frame
from tvp_gpu_tools.photos.photo import WORKING_SIDE_PX, jpeg
from tvp_gpu_tools.scene.scene_cache import SceneCache
from tvp_gpu_tools.tools import comparisons, readings, views
from tvp_gpu_tools.tools.canvas import CYAN, RED, WHITE, Canvas
from tvp_gpu_tools.tools.close_ups import GUTTER_PX, TILE_PX, TITLE_PX, lifted
from tvp_gpu_tools.tools.ticks import RIGHT_PX

SIZES = [(640, 480), (1024, 768), (768, 1024), (1536, 512), (512, 1536), (320, 240), (1536, 90)]


class Blind(Eyes):
    def depth_m(self, *_):
        raise AssertionError("a network was run")

    scored_boxes = mask = depth_m


def survey_of(room):
    """The fronts of the cabinet and the desk. "stray" is on the desk's top, and is said to be on the floor."""
    cabinet, desk = (room.things[name].place() for name in ("cabinet", "desk"))
    places = dict(zip("ABCDEF", [*cabinet[:2], *desk[:2], *cabinet[4:6]], strict=True)) | {"stray": desk[4]}
    return {
        "points": {
            name: {"pixel": room.pixel(*place), "away_m": float(np.linalg.norm(place - room.camera.position))}
            for name, place in places.items()
        },
        "planes": [
            {"kind": "floor", "points": [*"ABCD", "stray"]},
            {"kind": "upright", "points": [*"ABEF"], "angle_deg": 23, "square": True},
        ],
        "plumb": [["E", "A"], ["F", "B"], ["stray", "C"]],
        "lengths": [{"between": ["E", "A"], "length_m": 1.1}, {"between": ["stray", "C"], "length_m": 0.75}],
        "camera_height_m": 1.45,
    }


@pytest.fixture(scope="module")
def surveyed(room):
    scenes = SceneCache(Blind(room))
    return lambda frame=None: scenes.look(room.photo, Known(survey=survey_of(room)), frame)


def near(picture, pixel, reach):
    x, y = np.floor(pixel).astype(int)
    return picture[y - reach : y + reach + 1, x - reach : x + reach + 1]


def has(picture, colour):
    return (np.abs(picture.astype(int) - colour).max(-1) < 60).any()


@pytest.mark.parametrize("size", SIZES)
def test_ticks_and_the_magenta_square_cover_nothing_and_move_nothing(size):
    photo = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    picture = views.with_ticks(photo)
    assert (picture[3 : size[1], 3 : size[0]] == photo[3:, 3:]).all()
    assert (picture[:, size[0] + 5 :] < 100).any() and (picture[size[1] + 5 :] < 100).any()
    left, top, right, bottom = map(round, mark_xyxy(size))
    assert left > size[0] and right < picture.shape[1] and bottom < picture.shape[0]
    assert (picture[top : bottom + 1, left : right + 1] == 255).all()


@pytest.mark.parametrize("shape", [(WORKING_SIDE_PX, 512, 3), (512, WORKING_SIDE_PX, 3)])
def test_the_longest_photo_with_its_ticks_and_code_is_too_small_to_be_shrunk(shape):
    prompt = Prompt("", "", (jpeg(views.with_ticks(np.zeros(shape, np.uint8))),))
    assert max(Image.open(io.BytesIO(with_code(prompt, "r").jpegs[0])).size) <= TALLEST_PX


@pytest.mark.parametrize("zoom", [1, 4])
def test_a_crop_has_its_ticks_at_the_callers_pixels(surveyed, zoom):
    look = surveyed(Frame((SIZE[0] * zoom, SIZE[1] * zoom), SIZE))
    views.show(look, "crop", [92, 10, 156, 42], [])
    numbered = np.flatnonzero(look.pictures[0][512 + 3, :1024, 0] < 100) / 16 + 92
    assert numbered == pytest.approx(np.arange(95, 156, 5))


def test_a_survey_that_stands_alone_is_drawn_with_no_network(surveyed):
    look = surveyed()
    comparisons.distance(look, Spot(point="A"), Spot(point="D"))
    for kind in ("crop", "floor", "plan"):
        views.show(look, kind, None, [])
    photo, sheet = views.for_review(look)
    assert all(has(picture, RED) and has(picture, CYAN) for picture in (*look.pictures, photo, sheet))
    assert photo.shape == views.with_ticks(look.scene.photo.pixels).shape and sheet[..., 0].size <= 1e6


def test_the_review_rings_each_point_and_reddens_only_the_outvoted(surveyed, room):
    look = surveyed()
    comparisons.distance(look, Spot(point="A"), Spot(point="D"))
    photo = views.for_review(look)[0]
    assert {name for tie in look.space.outvoted for name in tie.points} == {"stray"}
    for name, point in look.space.survey.points.items():
        assert has(near(photo, point.pixel, 7), RED) == (name == "stray")
        assert has(near(photo, point.pixel, 7), CYAN) == (name != "stray")
        middle, bare = (near(each, point.pixel, 1).astype(int) for each in (photo, room.photo.pixels))
        assert np.median(np.abs(middle - bare)) < 25


def test_the_review_shows_the_horizon(surveyed, room):
    look = surveyed()
    red, _, blue = np.moveaxis(views.for_review(look)[0][:, 300:340].astype(int), -1, 0)
    assert (red - blue).sum(1).argmax() == pytest.approx(room.pixel(0, room.camera.height_m, 99)[1], abs=6)


def test_the_first_close_ups_are_of_the_measured_points_and_centred_on_them(room):
    pixels, survey = room.photo.pixels.copy(), survey_of(room)
    for name in "FD":
        near(pixels, survey["points"][name]["pixel"], 0)[:] = 0, 255, 0
    look = SceneCache(Blind(room)).look(replace(room.photo, pixels=pixels), Known(survey=survey))
    comparisons.distance(look, Spot(point="F"), Spot(point="D"))
    sheet = views.for_review(look)[1].astype(int)
    for left in (0, TILE_PX + RIGHT_PX + GUTTER_PX):
        part = sheet[TITLE_PX : TITLE_PX + TILE_PX, left : left + TILE_PX]
        rows, columns = np.nonzero(part[..., 1] - part[..., ::2].max(-1) > 100)
        assert (rows.mean(), columns.mean()) == pytest.approx((TILE_PX / 2, TILE_PX / 2), abs=4)


def test_with_no_survey_the_sheet_has_the_objects_beside_the_plan(room):
    look = room.look()
    assert len(views.for_review(look)) == 1
    readings.measure(look, room.thing("microwave"))
    sheet = views.for_review(look)[1]
    assert sheet.shape[1] > 2 * views.SHEET_PLAN_PX and sheet[..., 0].size <= 1e6


def test_a_person_sees_a_span_end_on_its_marks_and_no_helper_points(surveyed, room):
    look = surveyed()
    comparisons.distance(look, Spot(point="A"), Spot(point="D"))
    ((key, span),) = look.sketch.spans.items()
    picture = views.annotated(look, 0)
    look.sketch.spans[key] = replace(span, ends_world=span.ends_world + 0.1)
    assert (views.annotated(look, 0) == picture).all()
    for name in "EF":
        pixel = look.space.survey.points[name].pixel
        assert (near(picture, pixel, 10) == near(room.photo.pixels, pixel, 10)).all()


def test_captions_keep_off_an_object_and_its_mark_and_one_another():
    ground = np.full((400, 500, 3), (0, 200, 0), np.uint8)

    def covered(count):
        canvas = Canvas(ground)
        canvas.keep_clear([(150, 120), (350, 120), (350, 280), (150, 280)])
        canvas.dot((250, 120), WHITE)
        for _ in range(count):
            canvas.caption((250, 120), "W 1.20  H 0.75", WHITE)
        return canvas.finish()[..., 1] < 90

    bare, one, six = covered(0), covered(1), covered(6)
    assert not six[128:276, 154:346].any()
    assert (six == bare)[117:123, 247:253].all()
    assert (six.sum() - bare.sum()) == pytest.approx(6 * (one.sum() - bare.sum()), rel=0.03)


def test_a_dark_crop_is_lifted_and_a_bright_one_is_left(room):
    dark = room.photo.pixels // 14
    assert np.median(lifted(dark)) > 5 * np.median(dark) and len(np.unique(lifted(dark))) == len(np.unique(dark))
    assert (lifted(room.photo.pixels) == room.photo.pixels).all()


@pytest.mark.parametrize("pixel", [[0, 0], [640, 480], [640, 0]])
def test_a_point_in_the_very_corner_with_a_long_name_gets_its_close_up(room, pixel):
    survey = survey_of(room)
    survey["points"] = {"the far corner of the shelf by the door": {"pixel": pixel, "away_m": 4}} | survey["points"]
    look = SceneCache(Blind(room)).look(room.photo, Known(survey=survey))
    readings.point(look, Spot(pixel=pixel))
    assert has(views.for_review(look)[1][TITLE_PX : TITLE_PX + TILE_PX, :TILE_PX], CYAN)


def test_a_program_that_failed_on_its_reference_can_still_be_reviewed(room):
    look = room.look(survey=survey_of(room), reference={"label": "piano", "side": "width", "length_m": 1.5})
    with pytest.raises(UserError, match="piano"):
        readings.point(look, Spot(point="A"))
    assert all(has(picture, CYAN) for picture in views.for_review(look))
