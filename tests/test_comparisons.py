"""Gaps, fits and relations, with the caveats that bear on them."""

from dataclasses import replace

import numpy as np
import pytest

from rendered import CAMERA, Eyes, Room, box
from tvp_gpu_tools.contract.arguments import Spot, Thing
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.tools import comparisons, fitting, readings

ENDS = {"cabinet": box(-1.35, 4.2, (0.7, 1.0, 0.5)), "desk": box(1.4, 4.2, (0.8, 0.75, 0.5))}
WALLS = box(0, 0, (7, 3, 8.92))


def fit(room, item, ends=None):
    ends = ends or [room.thing(label) for label in ENDS]
    return fitting.one_length(room.look(), item, ends, None, "width", "width")


def marked(reading, kind):
    return {name for name, caveats in reading.caveats.items() if any(each.kind == kind for each in caveats)}


def on_floor(room):
    return [Spot(pixel=room.pixel(x, 0, 4.2), on="floor") for x in (-0.95, 0.95)]


@pytest.mark.parametrize(
    ("label", "solid", "name"),
    [
        ("dresser", box(-0.4, 4.2, (0.8, 0.9, 0.5)), "dresser"),
        ("wardrobe", box(-0.4, 4.1, (0.8, 2.0, 0.7)), "wardrobe"),
        ("contraption", box(-0.2, 4.2, (0.4, 0.5, 0.55)), "something"),
    ],
)
def test_something_standing_in_a_gap_narrows_it_and_is_named(label, solid, name):
    room = Room(ENDS | {label: solid}, walls=WALLS)
    for reading in (fit(room, 1.6), fit(room, 1.6, on_floor(room))):
        result = reading.result()
        assert (result["verdict"], result["available_m"]) == ("does not fit", pytest.approx(1.0, abs=0.15))
        assert name in reading.caveats["verdict"][0].label
        assert "needed_m" not in marked(reading, "obstacle")


def test_a_wall_a_rug_a_picture_and_a_table_in_front_are_no_obstacles():
    others = {
        "rug": box(0, 4.0, (1.5, 0.01, 0.8)),
        "picture": box(0, 4.44, (0.8, 0.6, 0.03), bottom=0.7),
        "coffee table": box(0, 2.8, (0.9, 0.45, 0.5)),
    }
    room = Room(ENDS | others, walls=WALLS)
    reading = fit(room, 1.4)
    assert (reading.result()["verdict"], marked(reading, "obstacle")) == ("fits", set())


def test_a_fit_that_is_too_close_to_call_gives_its_chance(room):
    gap_m = comparisons.distance(room.look(), *map(room.thing, ENDS)).result()["gap_m"]
    reading = fit(room, gap_m)
    assert f"chance of fitting of about {round(reading.result()['probability'] * 20) * 5}%" in reading.summary


def test_a_cut_side_bears_on_a_fit_that_uses_it_and_not_on_the_gap_at_its_other_end():
    room = Room({"sideboard": box(2.3, 3.4, (1.5, 0.8, 0.45)), "cabinet": box(-0.5, 3.4, (0.9, 1.1, 0.45))})
    look, sideboard, cabinet = room.look(), room.thing("sideboard"), room.thing("cabinet")
    assert marked(comparisons.distance(look, cabinet, sideboard), "cut") == {"distance_m"}
    assert marked(comparisons.relation(look, cabinet, sideboard, "camera"), "cut") == {"right_m"}
    wide, tall = (fitting.one_length(look, cabinet, None, sideboard, side, side) for side in ("width", "height"))
    assert marked(wide, "cut") == {"verdict", "probability", "margin_m", "available_m"}
    assert Caveat("cut", "sideboard", "width") in wide.caveats["verdict"]
    assert marked(tall, "cut") == set()


def test_with_no_floor_in_view_heights_above_it_say_so_and_sizes_do_not():
    room = Room({"picture": box(0, 3, (0.8, 0.6, 0.03), bottom=1.8)}, replace(CAMERA, pitch=-0.35))
    look, picture = room.look(), room.thing("picture")
    assert marked(readings.measure(look, picture), "no_floor") == {"center_m", "bottom_m", "top_m"}
    assert marked(readings.point(look, Spot(pixel=[320, 240])), "no_floor") == {"point_m", "height_m"}
    assert marked(readings.camera(look), "no_floor") == {"height_m"}


def test_two_names_that_the_detector_puts_on_one_object_are_refused(room, monkeypatch):
    scored_boxes = Eyes.scored_boxes

    def confused(eyes, photo, labels):
        boxes, scores = scored_boxes(eyes, photo, tuple("desk" if label == "table" else label for label in labels))
        return boxes + np.array([3, 2, -9, 0]) * (labels == ("table",)), scores

    monkeypatch.setattr(Eyes, "scored_boxes", confused)
    look, desk, table = room.look(), Thing(label="desk"), Thing(label="table")
    for compare in (
        lambda: comparisons.distance(look, desk, table),
        lambda: comparisons.relation(look, room.thing("desk"), table, "camera"),
        lambda: fitting.one_length(look, 1.0, [desk, table], None, "width", "width"),
        lambda: fitting.one_length(look, table, None, desk, "width", "width"),
    ):
        with pytest.raises(UserError, match=r"point at the .*table"):
            compare()
    assert comparisons.distance(look, desk, Thing(label="microwave")).result()["gap_m"] < 0.05


def test_a_panel_seen_edge_on_narrows_a_gap():
    room = Room(ENDS | {"mirror": box(0, 4.2, (0.03, 0.8, 0.5))}, walls=WALLS)
    assert fit(room, 1.6).result()["available_m"] == pytest.approx(1.0, abs=0.15)


def test_in_a_gap_that_runs_away_from_the_camera_an_obstacle_takes_up_its_whole_length():
    ends = {"cabinet": box(0.9, 2.6, (0.5, 0.5, 0.5)), "desk": box(0.9, 5.3, (0.5, 0.8, 0.6))}
    room = Room(ends | {"dresser": box(0.9, 3.9, (0.5, 0.7, 0.8))}, walls=box(0, 0, (7, 3, 12)))
    assert fit(room, 1.2).result()["available_m"] == pytest.approx(0.7, abs=0.15)


@pytest.mark.parametrize("pitch_deg", [90, 75])
def test_from_above_left_and_front_are_those_of_the_picture(pitch_deg):
    camera = replace(CAMERA, pitch=np.radians(pitch_deg), roll=0.0, height_m=1.0)
    look = Room({"tray": box(0.1, 0.1, (0.45, 0.04, 0.32), 0.3)}, camera, tile_m=5.0).look()
    for a, b in np.array([[(0, 0), (80, 80)], [(80, 0), (0, 80)]]):
        for corner in ([40, 30], [500, 30], [280, 200], [40, 380], [500, 380]):
            first, second = (Spot(pixel=(corner + each).tolist(), on="floor") for each in (a, b))
            result = comparisons.relation(look, first, second, "camera").result()
            assert (result["left"], result["in_front"]) == (a[0] < b[0], a[1] > b[1]), corner
