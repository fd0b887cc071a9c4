"""Geometry on rendered rooms, whose truth is exact."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from rendered import CAMERA, Room, box, living_room, random_room
from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.scene.typical import UNKNOWN, typical
from tvp_gpu_tools.tools import readings


def sides(look, thing):
    result = readings.measure(look, thing).result()
    return [result[f"{side}_m"] for side in ("width", "height", "depth")]


def sensed(room, folder, **known):
    room.save(folder)
    return room.look(depth_file=str(folder / "room.npy"), **known)


@pytest.mark.parametrize("seed", range(9))
def test_exact_evidence_and_a_known_camera_give_sizes_within_one_percent(seed, tmp_path):
    room, label = random_room(seed)
    thing = room.thing(label, exact=True, support="floor", facing="camera")
    assert sides(sensed(room, tmp_path, focal_px=room.camera.focal_px), thing) == pytest.approx(
        room.things[label].sides_m.tolist(), rel=0.01
    )


@pytest.mark.parametrize("seed", range(20, 26))
def test_a_tenth_size_room_is_within_one_percent_given_one_length(seed):
    room, label = random_room(seed, scale=0.1)
    room.network_scale = 10  # A network takes a doll's house for a house.
    true = room.things[label].sides_m
    thing = room.thing(label, exact=True, support="floor", facing="camera", known_m={"height": true[1]})
    assert sides(room.look(confirmed=True), thing) == pytest.approx(true.tolist(), rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_the_camera_is_recovered_from_lines(seed):
    room, _ = random_room(seed)
    found = readings.camera(room.look()).result()
    assert found["focal_px"] == pytest.approx(room.camera.focal_px, rel=0.02)
    assert np.dot(found["up"], room.camera.axes[1]) > np.cos(np.radians(0.5))
    assert found["sources"]["focal_px"] == "vanishing points"


@pytest.mark.parametrize("kind", ["object", "span", "floor span", "known size"])
def test_one_reference_sets_the_scale_of_the_whole_photo(kind):
    room = living_room(network_scale=1.4)
    span = {"points": [room.pixel(-1.3, 0, 2.6), room.pixel(0.1, 0, 3.2)], "length_m": np.hypot(1.4, 0.6)}
    references = {
        "object": {"label": "cabinet", "side": "height", "length_m": 1.1},
        "span": span,
        "floor span": span | {"on": "floor"},
    }
    look = room.look(reference=references.get(kind))
    look.introduce([room.thing("cabinet", known_m={"height": 1.1})] if kind == "known size" else [])
    assert sides(look, room.thing("desk"))[:2] == pytest.approx([1.3, 0.75], rel=0.03)


def test_a_sheet_of_a4_needs_no_length():
    room = Room(
        {"A4 sheet": box(0.1, 2.0, (0.297, 0.001, 0.21), 0.3), "cabinet": box(-0.8, 3.4, (0.9, 1.1, 0.45))},
        network_scale=0.7,
    )
    look = room.look(reference={"label": "A4 sheet", "bbox": room.bbox("A4 sheet")})
    assert sides(look, room.thing("cabinet"))[1] == pytest.approx(1.1, rel=0.05)


def test_a_reference_that_is_too_short_is_refused(room):
    look = room.look(reference={"points": [[300, 400], [301, 400]], "length_m": 0.01})
    with pytest.raises(UserError, match="too short"):
        sides(look, room.thing("desk"))


def test_a_coarse_sensor_map_with_holes_takes_over_from_the_network(tmp_path):
    room = living_room(network_scale=1.5)
    millimetres = (room.depth[1::2, 1::2] * 1000).astype(np.uint16)
    millimetres[90:130, 60:200] = 0
    Image.fromarray(millimetres).save(tmp_path / "depth.png")
    look = room.look(depth_file=str(tmp_path / "depth.png"))
    assert np.median(np.abs(look.scene.depth_m / room.depth - 1)[180:260, 120:400]) < 0.01
    assert sides(look, room.thing("cabinet"))[:2] == pytest.approx([0.9, 1.1], rel=0.03)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones((640, 480)), "shape"),
        (np.zeros((48, 64)), "empty"),
        (np.ones((48, 64, 3)), "not a depth map"),
    ],
)
def test_a_doubtful_depth_file_is_refused(room, tmp_path, array, cause):
    np.save(tmp_path / "depth.npy", array)
    with pytest.raises(UserError, match=cause):
        room.look(depth_file=str(tmp_path / "depth.npy"))


def test_clear_evidence_overrules_a_typical_size(tmp_path):
    room = Room({"dining table": box(0, 3.2, (0.9, 0.45, 0.6), 0.5)})
    assert sides(sensed(room, tmp_path), room.thing("dining table", facing="camera")) == pytest.approx(
        [0.9, 0.45, 0.6], rel=0.05
    )


def test_a_side_cut_by_the_frame_is_assumed_and_says_so():
    room = Room({"sideboard": box(2.3, 3.4, (1.5, 0.8, 0.45))})
    reading = readings.measure(room.look(), room.thing("sideboard"))
    result = reading.result()
    assert {"width_m", "length_m"} <= set(result["assumed"])
    assert "height_m" not in result["assumed"]
    assert "side" in result["unseen"]
    assert result["cut"] == ["width_m", "length_m"]
    marked = {name for name, caveats in reading.caveats.items() if Caveat("cut", "sideboard", "width") in caveats}
    assert {"width_m", "length_m", "volume_m3", "center_m"} <= marked
    assert not marked & {"height_m", "depth_m", "top_m", "bottom_m"}
    assert result["intervals"]["width_m"][0] < 1.5 < result["intervals"]["width_m"][1]


@pytest.mark.parametrize(
    ("label", "solid", "checked"),
    [
        ("dresser", box(0, 4.2, (1.0, 1.0, 0.5)), 2),
        ("tv", box(-0.8, 4.0, (1.2, 0.7, 0.06), 0.3, bottom=1.2), 2),
        ("round stool", box(1.1, 2.6, (0.4, 0.5, 0.4)), 3),
        ("rug", box(-1.0, 2.4, (0.9, 0.01, 0.6), 0.2), 1),
    ],
    ids=["feet hidden", "on the wall", "round", "thin"],
)
def test_awkward_objects_are_measured_whole(label, solid, checked, tmp_path):
    room = Room({label: solid, "bench": box(0, 3.3, (1.4, 0.75, 0.4))})
    found = sides(sensed(room, tmp_path), room.thing(label, shape="cylinder" if "round" in label else None))
    assert found[:checked] == pytest.approx(solid.sides_m[:checked].tolist(), rel=0.04)


def test_an_object_stands_on_another(room, tmp_path):
    result = readings.measure(sensed(room, tmp_path), room.thing("microwave", support="desk")).result()
    assert [result["bottom_m"], result["height_m"], result["on_floor"]] == pytest.approx([0.75, 0.3, False], abs=0.015)


def test_a_support_is_the_object_of_that_name_that_was_introduced(room):
    look = room.look()
    look.introduce([room.thing("box"), room.thing("box")])
    assert look.locate(room.thing("microwave", support="Box")).thing.label == "microwave"


def test_hints_fill_in_what_the_photo_hides():
    room = Room({"cabinet": box(2.3, 3.4, (1.6, 0.8, 0.45))})
    look, hints = room.look(), {"support": "floor", "facing": "camera", "shape": "box"}
    height = sides(look, room.thing("cabinet", **hints))[1]
    assert sides(look, room.thing("cabinet", aspect_ratio=2.0, **hints))[0] == pytest.approx(2 * height, rel=0.05)
    assert sides(look, room.thing("cabinet", expected_m={"width": 2.5, "height": 0.8}, **hints))[0] > 2.1


def test_a_box_far_from_what_was_expected_carries_a_warning(room):
    def warnings(height):
        return readings.measure(room.look(), room.thing("cabinet", expected_m={"height": height})).result()["warnings"]

    assert warnings(1.0) == []
    assert "times what was expected" in warnings(0.4)[0]


def test_facing_decides_which_side_is_the_width(room):
    look = room.look()
    front, side = (sides(look, room.thing("box", facing=facing)) for facing in ("camera", "left"))
    assert (front[0] - front[2]) * (side[0] - side[2]) < 0


def test_a_known_size_that_the_outline_contradicts_is_refused(room):
    with pytest.raises(UserError, match="contradicts"):
        sides(room.look(), room.thing("cabinet", known_m={"height": 1.1, "width": 90}))


@pytest.mark.parametrize(
    ("sound", "bad", "kind", "hint"),
    [
        ({"support": "floor"}, {"floor_contacts": [[200, 20]]}, "above_horizon", "floor_contacts[0]"),
        ({}, {"top_corners": [[600, 400]]}, "no_corner", "top_corners[0]"),
        ({}, {"top_corners": [{"point": "A"}]}, "not_surveyed", "top_corners[0]"),
        ({}, {"support": "piano"}, "no_support", None),
        ({}, {"support": "box"}, "no_support", None),
        ({}, {"support": "cabinet"}, "no_support", None),
        ({"facing": "camera"}, {"aspect_ratio": 5.0}, "impossible", "aspect_ratio"),
        ({"known_m": {"width": 0.9, "height": 1.1}}, {"aspect_ratio": 1.0}, "impossible", "aspect_ratio"),
        ({"known_m": {"width": 0.9}}, {"known_m": {"width": 0.9, "length": 0.5}}, "impossible", "known_m.length"),
    ],
)
def test_a_bad_hint_is_left_out_and_named(room, sound, bad, kind, hint):
    reading = readings.measure(room.look(), room.thing("cabinet", **sound | bad))
    assert Caveat(kind, "cabinet", hint=hint) in reading.caveats["height_m"]
    assert reading.result()["depth_m"] == sides(room.look(), room.thing("cabinet", **sound))[2]


def test_two_objects_that_stand_on_each_other_are_measured_without_their_supports(room):
    look, desk = room.look(), room.thing("desk", support="microwave")
    look.introduce([desk, room.thing("microwave", support="desk")])
    assert look.locate(desk).dropped == (Caveat("no_support", "desk"),)
    assert sides(look, desk) == sides(room.look(), room.thing("desk"))


def surveyed_furniture(seed, moved=1.0):
    """A network that is 30% out and buckled, a survey of six corners, and the object with and without their names."""
    room, label = random_room(seed)
    rows, columns = np.indices(room.depth.shape)
    room.network_scale = 1.3 * np.exp(0.12 * np.sin(columns / 45 + seed) * np.cos(rows / 70))
    places = dict(zip("ABCDEF", room.things[label].place()[[0, 1, 4, 5, 6, 7]], strict=True))
    places["F"] = room.camera.position + moved * (places["F"] - room.camera.position)
    survey = {
        "points": {
            name: {"pixel": room.pixel(*place), "away_m": np.linalg.norm(place - room.camera.position)}
            for name, place in places.items()
        },
        "planes": [
            {"kind": "floor", "points": ["A", "B"] if moved == 1 else ["A", "B", "F"]},
            {"kind": "level", "points": [*"CDEF"] if moved == 1 else [*"CDE"]},
            {"kind": "upright", "points": [*"ABCD"]},
        ],
        "plumb": [["C", "A"], ["D", "B"]],
        "camera_height_m": {"value": room.camera.height_m, "sigma": 0.02},
    }
    named = [{"point": name} for name in places]
    thing = room.thing(label, facing="camera", floor_contacts=named[:2], top_corners=named[2:])
    return room.look(survey=survey), thing, room.thing(label, facing="camera"), room.things[label]


@pytest.mark.parametrize("seed", range(4))
def test_surveyed_corners_fix_a_box_whatever_the_depth_map_says(seed):
    look, thing, plain, true = surveyed_furniture(seed)
    found, loose = look.locate(thing), look.locate(plain)
    assert found.boxes.sides_m[0] == pytest.approx(true.sides_m, rel=0.04)
    assert found.boxes.center_m[0] == pytest.approx(true.center_m, abs=0.08)
    assert not found.dropped
    assert not found.fit.assumed.any()
    assert (found.boxes.sides_m.std(0) < 0.7 * loose.boxes.sides_m.std(0)).all()


@pytest.mark.parametrize("seed", range(2))
def test_a_corner_that_was_surveyed_on_the_floor_behind_is_outvoted(seed):
    room, label = random_room(seed)
    behind = room.camera.height_m / (room.camera.height_m - room.things[label].sides_m[1])
    look, thing, _, true = surveyed_furniture(seed, moved=behind)
    found = look.locate(thing)
    assert found.dropped == (Caveat("no_corner", label, hint="top_corners[3]"),)
    assert found.boxes.sides_m[0] == pytest.approx(true.sides_m, rel=0.06)


def test_a_label_that_matches_several_objects_gives_the_candidates(room):
    with pytest.raises(UserError) as raised:
        sides(room.look(), Thing(label="box"))
    assert sorted(each["bbox"] for each in raised.value.details["candidates"]) == [
        room.bbox("box"),
        room.bbox("box #2"),
    ]


def test_a_measurement_does_not_depend_on_what_was_measured_before(room):
    look = room.look()
    sides(look, room.thing("cabinet"))
    assert sides(look, room.thing("desk")) == sides(room.look(), room.thing("desk"))


def test_typical_sizes_go_by_the_head_noun():
    assert typical("Tall table lamps on the sofa") is typical("table lamp")
    assert typical("table leg") is UNKNOWN


@pytest.mark.parametrize(
    ("label", "entry"),
    [
        ("painting of a car", "picture"),
        ("framed photograph of a man in a car", "picture"),
        ("poster showing a bus", "picture"),
        ("car drawing", "picture"),
        ("bottle of wine", "bottle"),
        ("oak chest of drawers", "dresser"),
        ("sheet of A4", "a4"),
        ("the taller of the chairs", "chair"),
        ("chair left of the table", "chair"),
        ("toy box", "box"),
    ],
)
def test_what_a_thing_shows_or_holds_does_not_give_its_size(label, entry):
    assert typical(label) is typical(entry) is not UNKNOWN


@pytest.mark.parametrize("label", ["toy car", "model of a car", "car model", "statue of a car", "doll's house car"])
def test_a_likeness_has_the_proportions_of_its_original_and_any_size(label):
    likeness, car = typical(label), typical("car")
    assert likeness.sides_m / likeness.sides_m[0] == pytest.approx(car.sides_m / car.sides_m[0])
    assert likeness.sides_m.max() < 1 < likeness.overall_sigma


def test_a_painting_of_a_car_is_flat():
    room = Room({"painting of a car": box(0, 3.5, (1.0, 0.7, 0.03), bottom=0.9)})
    assert sides(room.look(), room.thing("painting of a car")) == pytest.approx([1.0, 0.7, 0.03], abs=0.07)


def test_a_cut_side_is_noticed_though_its_box_stops_short_of_the_frame():
    room = Room({"sideboard": box(2.3, 3.4, (1.5, 0.8, 0.45))})
    left, top, right, bottom = room.bbox("sideboard")
    result = readings.measure(room.look(), Thing(label="sideboard", bbox=[left, top, right - 20, bottom])).result()
    assert result["cut"] == ["width_m", "length_m"]
    assert result["intervals"]["width_m"][0] < 1.5 < result["intervals"]["width_m"][1]


def test_a_cut_side_that_is_longer_than_is_typical_may_still_go_on(tmp_path):
    room = Room({"sideboard": box(1.4, 3.4, (2.9, 0.8, 0.45))})
    result = readings.measure(sensed(room, tmp_path), room.thing("sideboard")).result()
    assert "width_m" in result["cut"]
    assert result["intervals"]["width_m"][1] > 2.9


def test_an_object_that_ends_just_inside_the_frame_is_not_cut():
    room = Room({"sideboard": box(1.1, 3.4, (1.5, 0.8, 0.45))})
    assert 600 < room.bbox("sideboard")[2] < 630
    assert readings.measure(room.look(), room.thing("sideboard")).result()["cut"] == []


def test_a_doorway_is_measured_in_its_wall_and_not_in_the_room_beyond():
    sides = {"wall": box(-1.45, 4, (2, 2.6, 0.1)), "wall #2": box(1.45, 4, (2, 2.6, 0.1))}
    room = Room(sides | {"lintel": box(0, 4, (0.9, 0.6, 0.1), bottom=2)}, replace(CAMERA, pitch=0.1, roll=0.0))
    opening = [*room.pixel(-0.45, 2, 3.95), *room.pixel(0.45, 0, 3.95)]
    found = room.look().locate(Thing(label="doorway", bbox=opening)).boxes[0]
    assert [*found.sides_m[:2], found.base_m[2]] == pytest.approx([0.9, 2, 4], rel=0.12)


def test_one_known_side_of_a_crisp_door_gives_the_other_within_a_few_centimetres():
    room = Room({"door": box(0.3, 4, (0.9, 2.0, 0.04))}, replace(CAMERA, pitch=0.1), network_scale=1.2)
    look = room.look(reference={"label": "door", "bbox": room.bbox("door"), "side": "height", "length_m": 2.0})
    low, high = readings.measure(look, room.thing("door")).result()["intervals"]["width_m"]
    assert 0.82 < low < 0.9 < high < 0.98


def test_a_headboard_that_the_mask_leaves_out_is_taken_from_the_box(tmp_path):
    room = Room({"bed": box(0, 3.4, (1.5, 0.55, 2.0)), "headboard": box(0, 4.43, (1.5, 1.1, 0.06))})
    left, _, right, bottom = room.bbox("bed")
    bed = Thing(label="bed", bbox=[left, room.bbox("headboard")[1], right, bottom], facing="camera")
    assert sides(sensed(room, tmp_path), bed)[1] == pytest.approx(1.1, rel=0.1)


def test_marked_feet_are_taken_for_the_front_ones_though_the_depth_map_has_the_object_too_near():
    room = Room({"dresser": box(0, 3.6, (1.0, 0.9, 0.5))})
    room.network_scale = np.where(room.owner == 0, 0.85, 1)
    feet = room.camera.project(room.things["dresser"].place()[:2])
    found = room.look().locate(room.thing("dresser", floor_contacts=feet.tolist(), support="floor")).fit.box
    assert room.look().space.camera.project(found.place())[:, 1].max() == pytest.approx(feet[:, 1].max(), abs=6)


def test_a_hall_is_of_less_sure_a_size_than_a_room():
    room, hall = (Room({}, walls=box(0, 1.5, (4, 3, length_m))) for length_m in (6, 17))
    assert hall.look().scene.scale.sigma > 1.05 * room.look().scene.scale.sigma
