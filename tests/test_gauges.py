"""Known rectangles, coins and rulers, in photos drawn with none of the product's code."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from rendered import CAMERA, Eyes, Room, box
from teaching import play
from tvp_gpu_tools.contract.arguments import Known, Spot
from tvp_gpu_tools.contract.gauges import gauge_named, may_name_a_gauge
from tvp_gpu_tools.contract.reading import interval
from tvp_gpu_tools.scene.scene_cache import SceneCache
from tvp_gpu_tools.tools import comparisons

SIZE = (2000, 1500)
A4 = np.array([(-0.25, -0.15), (-0.04, -0.15), (-0.04, 0.147), (-0.25, 0.147)])
CARD = np.array([(0.02, 0.08), (0.1056, 0.08), (0.1056, 0.134), (0.02, 0.134)])
COIN, COIN_M = np.array([0.05, 0.0]), 0.02575
STICKER = np.array([(0.1, -0.16), (0.25, -0.16), (0.25, -0.06), (0.1, -0.06)])
DIAGONAL_M = np.hypot(0.15, 0.1)


class Table:
    """A table with a sheet, a card, a coin and a sticker on it, from 0.7 m at a `tilt` from straight above."""

    def __init__(self, folder, tilt, name="table.jpg", sheets=(A4,)):
        turn = cv2.Rodrigues(np.array([-tilt, 0.0, 0.0]))[0] @ cv2.Rodrigues(np.array([0.0, 0.0, 0.2]))[0]
        lens = np.array([[1600, 0, SIZE[0] / 2], [0, 1600, SIZE[1] / 2], [0, 0, 1]])
        self.to_photo = lens @ np.column_stack([turn[:, :2], [0, 0, 0.7]])
        ring = np.linspace(0, 2 * np.pi, 90)
        self.rim = COIN + COIN_M / 2 * np.column_stack([np.cos(ring), np.sin(ring)])
        fine = np.full((3 * SIZE[1], 3 * SIZE[0]), 110, np.uint8)
        for outline, shade in (*((each, 240) for each in sheets), (CARD, 40), (self.rim, 190), (STICKER, 20)):
            cv2.fillPoly(fine, [np.round((3 * np.array(self.at(outline)) - 0.5) * 16).astype(np.int32)], shade, shift=4)
        taken = cv2.GaussianBlur(cv2.resize(fine, SIZE, interpolation=cv2.INTER_AREA), (0, 0), 1)
        taken = taken + 3 * np.random.default_rng(0).standard_normal(taken.shape, np.float32)
        self.path = str(folder / name)
        Image.fromarray(taken.clip(0, 255).astype(np.uint8)).save(self.path, quality=92)

    def at(self, places):
        return cv2.perspectiveTransform(np.array([places], float), self.to_photo)[0].tolist()

    def box(self, places):
        return [*np.min(self.at(places), 0).tolist(), *np.max(self.at(places), 0).tolist()]

    def loosely(self, places, seed=0):
        return (self.at(places) + np.random.default_rng(seed).uniform(-9, 9, (4, 2))).tolist()

    @property
    def diagonal(self):
        return {name: {"pixel": at, "on": "reference"} for name, at in zip("ab", self.at(STICKER[::2]), strict=True)}


class Blind(Eyes):
    def depth_m(self, *_):
        raise AssertionError("a network ran")

    scored_boxes = mask = depth_m


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return Table(tmp_path_factory.mktemp("table"), 0.6)


@pytest.fixture(scope="module")
def from_above(tmp_path_factory):
    return Table(tmp_path_factory.mktemp("above"), 0.03)


@pytest.fixture
def engine(make_engine):
    return make_engine(Blind())


@pytest.fixture
def span(engine):
    def call(table, reference, **known):
        return engine.call(
            "distance", {"image": table.path, "known": {"reference": reference, **known}, **table.diagonal}
        )

    return call


def assert_within(result, share, widest):
    assert result["status"] == "done", result
    low, high = result["answer"]["intervals"]["distance_m"]
    assert result["answer"]["distance_m"] == pytest.approx(DIAGONAL_M, rel=share)
    assert low < DIAGONAL_M < high < low * (1 + widest)


@pytest.mark.parametrize(
    ("label", "longest_mm"),
    [
        ("a sheet of A4 paper", 297),
        ("US Letter", 279.4),
        ("my credit card", 85.6),
        ("€2 coin", 25.75),
        ("25 mm coin", 25),
    ],
)
def test_a_gauge_is_known_by_its_name(label, longest_mm):
    assert max(gauge_named(label).size_m) == pytest.approx(longest_mm / 1000)


@pytest.mark.parametrize("label", ["coin", "sheet of paper", "card", "letter box", "A4 printer tray"])
def test_a_name_that_fixes_no_size_is_no_gauge(label):
    assert gauge_named(label) is None


@pytest.mark.parametrize("seen", ["table", "from_above"])
def test_a_sheet_measures_to_one_percent_from_corners_a_box_or_its_label_with_no_network(request, span, seen):
    table = request.getfixturevalue(seen)
    for reference in (
        {"corners": table.loosely(A4), "size_m": ["210 mm", "297 mm"]},
        {"corners": table.loosely(A4[[1, 0, 2, 3]], 1), "label": "A4"},
        {"bbox": table.box(A4), "label": "A4 sheet"},
        {"label": "A4 sheet"},
    ):
        assert_within(span(table, reference), 0.01, 0.06)


def test_a_bank_card_and_a_coin_give_the_plane_too(span, table, from_above):
    assert_within(span(table, {"label": "bank card", "corners": table.loosely(CARD)}), 0.015, 0.12)
    assert_within(span(from_above, {"label": "2 euro coin", "bbox": from_above.box(from_above.rim)}), 0.03, 0.3)


def test_a_photo_stored_on_its_side_measures_the_same(span, table, tmp_path):
    upright = span(table, {"label": "A4 sheet"})["answer"]["distance_m"]
    turned, exif = Table(tmp_path, 0.6), Image.Exif()
    exif[ImageOps.ExifTags.Base.Orientation] = 6
    Image.open(table.path).transpose(Image.Transpose.ROTATE_90).save(turned.path, exif=exif, quality=95)
    assert span(turned, {"label": "A4 sheet"})["answer"]["distance_m"] == pytest.approx(upright, rel=0.002)


def test_two_sheets_are_ambiguous_and_none_is_not_found(span, tmp_path):
    two = Table(tmp_path, 0.03, "two.jpg", (A4, A4 * 0.5 + [0.3, 0.1]))
    assert span(two, {"label": "A4 sheet"})["code"] == "ambiguous"
    assert span(Table(tmp_path, 0.03, "none.jpg", ()), {"label": "A4 sheet"})["code"] == "not_found"


def test_sides_that_the_shape_contradicts_are_refused(span, from_above):
    result = span(from_above, {"corners": from_above.loosely(A4), "size_m": [0.21, 0.5]})
    assert result["status"] == "error"
    assert "out of shape" in result["summary"]


def test_a_pinned_sheet_measures_the_same_later(engine, span, table):
    first = span(table, {"label": "A4 sheet"}, pin=True)
    assert engine.call("distance", {"image": table.path, **table.diagonal})["answer"] == first["answer"]


@pytest.mark.parametrize("question", ["The coin is 25 mm. How long?", "Tiles are 30 x 60 cm", "next to the A4"])
def test_the_model_is_told_of_gauges_when_the_question_may_name_one(question):
    assert may_name_a_gauge(question)
    assert not may_name_a_gauge("How tall is the cardboard box in the centre?")
    assert not may_name_a_gauge("Will a sofa of 210 x 95 x 80 cm go in?")


def ask(engine, table, question, **more):
    shrunk = 1024 / SIZE[0]
    ends = {
        name: each | {"pixel": np.multiply(each["pixel"], shrunk).tolist()} for name, each in table.diagonal.items()
    }
    if reference := more.get("reference"):
        reference["corners"] = np.multiply(reference["corners"], shrunk).tolist()
    program = 'final_result = distance(image, objects["a"], objects["b"])["distance_m"]'
    draft = {"answer_type": "number", "unit": "m", "estimate": 0.2, "objects": ends, "programs": [program], **more}
    request = engine.call("solve_spatial", {"image": table.path, "question": question})
    return request["prompt"], play(engine, request, draft, {"ratings": [9]})


def test_a_sheet_that_the_question_names_is_marked_by_the_model_and_kept_for_the_next_question(engine, table):
    sheet = {"label": "A4 sheet", "corners": table.loosely(A4)}
    prompt, result = ask(engine, table, "That sheet is A4. How far across is the sticker?", reference=sheet)
    assert '"reference"' in prompt
    assert result["answer"] == pytest.approx(DIAGONAL_M, rel=0.01), json.dumps(result)
    assert np.ptp(result["interval"]) < 0.08 * DIAGONAL_M
    prompt, again = ask(engine, table, "And from one corner of the black thing to the other?")
    assert "The person's A4 sheet" in prompt
    assert again["answer"] == result["answer"]


def test_a_door_gives_the_floor_that_it_stands_on_with_no_network():
    door = box(0.3, 4.2, (0.83, 2.04, 0.01), 0.4)
    room = Room({"door": door}, replace(CAMERA, pitch=0.1, height_m=1.1))
    corners = room.camera.project(door.place(np.array([(-0.5, 0, 0), (0.5, 0, 0), (0.5, 1, 0), (-0.5, 1, 0)])))
    reference = {"label": "front door", "corners": (corners + 2).tolist(), "size_m": [0.83, 2.04]}
    look = SceneCache(Blind()).look(room.photo, Known(reference=reference))
    a, b = (Spot(pixel=room.pixel(x, 0, 3.4), on="floor") for x in (-1, 1))
    low, high = interval(found := comparisons.distance(look, a, b).uncertain["distance_m"])
    assert found[0] == pytest.approx(2, rel=0.02)
    assert low < 2 < high < 1.15 * low
