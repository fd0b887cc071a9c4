"""Surveys of rendered rooms, with the errors that a model's have."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from rendered import CAMERA, Eyes, Room, box, living_room, random_room
from surveys import FRONT, corners_of, survey_of
from tvp_gpu_tools.contract.arguments import Known, Spot
from tvp_gpu_tools.contract.reading import interval
from tvp_gpu_tools.contract.survey import Survey
from tvp_gpu_tools.geometry.snapping import snapped
from tvp_gpu_tools.scene.scene_cache import SceneCache
from tvp_gpu_tools.tools import comparisons, readings


def span(look, a, b):
    return comparisons.distance(look, Spot(point=a), Spot(point=b)).uncertain["distance_m"]


def width(draws):
    return np.ptp(interval(draws)) / draws[0]


def reference(room, label, a, b):
    ends = [corners_of(room.things[label])[name] for name in (a, b)]
    return {"points": [room.pixel(*end) for end in ends], "length_m": float(np.linalg.norm(ends[0] - ends[1]))}


class Blind(Eyes):
    def depth_m(self, photo):
        raise AssertionError("a network ran")

    scored_boxes = mask = depth_m


def test_an_exact_survey_gives_exact_spans_and_the_camera_with_no_network(room):
    look = SceneCache(Blind(room)).look(room.photo, Known(survey=survey_of(room, "desk")))
    assert span(look, "left foot", "right top")[0] == pytest.approx(np.hypot(1.3, 0.75), rel=0.015)
    assert span(look, "left top", "back left")[0] == pytest.approx(0.65, rel=0.06)
    camera = readings.camera(look).result()
    assert (camera["focal_px"], camera["height_m"]) == pytest.approx((520, 1.45), rel=0.02)


def test_ranges_hold_nine_times_in_ten():
    held = {"alone": [], "with a reference": []}
    for seed in range(10):
        room, label = random_room(seed)
        corners = corners_of(room.things[label])
        for turn in range(2):
            survey = survey_of(room, label, np.random.default_rng([seed, turn]))
            known = reference(room, label, "left foot", "right top")
            known["points"] = [survey["points"][name]["pixel"] for name in ("left foot", "right top")]
            for name, look in zip(
                held, (room.look(survey=survey), room.look(survey=survey, reference=known)), strict=True
            ):
                for a, b in itertools.combinations(list(corners)[1:], 2):
                    low, high = interval(span(look, a, b))
                    held[name].append(low < np.linalg.norm(corners[a] - corners[b]) < high)
    assert all(0.85 <= np.mean(each) <= 0.98 for each in held.values()), {k: np.mean(v) for k, v in held.items()}


@pytest.mark.parametrize("surveyed", [True, False])
def test_a_known_length_narrows_every_range_and_most_beside_it(room, surveyed):
    known = {"survey": survey_of(room, "cabinet", np.random.default_rng(0))} if surveyed else {}
    looks = room.look(**known), room.look(**known, reference=reference(room, "cabinet", "left foot", "right top"))
    beside = [
        room.pixel(*point)
        for point in 0.9 * room.things["cabinet"].place()[[0, 5]] + 0.1 * room.things["cabinet"].place()[[5, 0]]
    ]
    gains = []
    for pixels in (beside, [[500, 60], [620, 200]]):
        before, after = (comparisons.distance(look, *(Spot(pixel=each) for each in pixels)) for look in looks)
        gains.append(width(after.uncertain["distance_m"]) / width(before.uncertain["distance_m"]))
    assert gains[0] < 0.7 * gains[1] and gains[1] < 1.02


def test_a_wrong_tie_is_outvoted_and_named(room):
    survey = survey_of(room, "cabinet")
    survey["planes"][0]["points"] += ["left top", "nowhere"]
    look = room.look(survey=survey)
    assert [str(tie) for tie in look.space.outvoted] == ["nowhere is among the points", "left top is on the floor"]
    reading = comparisons.distance(look, Spot(point="left top"), Spot(point="left foot"))
    assert reading.uncertain["distance_m"][0] == pytest.approx(1.1, rel=0.03)
    assert [caveat.kind for caveat in reading.caveats["distance_m"]] == ["outvoted"]


def test_boxes_and_unsurveyed_pixels_take_their_scale_from_the_survey():
    room = living_room(network_scale=0.6)
    look = room.look(survey=survey_of(room, "cabinet", scale=1.3))
    assert readings.measure(look, room.thing("desk")).result()["height_m"] == pytest.approx(1.3 * 0.75, rel=0.08)
    floor = readings.point(look, Spot(pixel=room.pixel(0, 0, 3))).result()
    assert floor["point_m"] == pytest.approx([0, 0, 3.9], abs=0.15)


def test_the_survey_says_which_surface_is_the_floor():
    """The top of a wide platform is the only level surface in view."""
    room = Room({"cabinet": box(0, 3, (0.9, 0.8, 0.45), 0.4, bottom=0.4), "stage": box(0, 1.5, (7, 0.4, 9), 0.4)})
    survey = survey_of(room, "cabinet")
    survey["planes"] = [{"kind": "level", "points": list(FRONT[:2]), "height_m": 0.4}, survey["planes"][2]]
    assert readings.point(room.look(survey=survey), Spot(point="left top")).result()["height_m"] == pytest.approx(
        1.2, 0.05
    )


def test_a_misleading_exif_focal_length_is_outvoted(room):
    photo = replace(room.photo, exif_focal_px=0.6 * CAMERA.focal_px)
    look = SceneCache(Blind(room)).look(photo, Known(survey=survey_of(room, "cabinet")))
    assert look.space.camera.focal_px == pytest.approx(CAMERA.focal_px, rel=0.03)


@pytest.mark.parametrize(
    "survey",
    [
        {},
        {"camera_height_m": "5 ft"},
        {"points": {"A": {"pixel": [300, 400]}}},
        {
            "points": {"A": {"pixel": [300, 400]}, "B": {"pixel": [300, 400]}},
            "lengths": [{"between": ["A", "B"], "length_m": 1}],
        },
        {
            "points": {"A": {"pixel": [9, 9]}, "B": {"pixel": [99, 9]}},
            "planes": [{"kind": "floor", "points": ["A", "B"]}],
            "camera_height_m": 1.4,
        },
        {
            "points": {"A": {"pixel": [300, 400]}},
            "planes": [{"kind": "upright", "points": ["A", "A"]}],
            "plumb": [["A", "A"]],
        },
    ],
)
def test_any_part_of_a_survey_may_be_missing_or_senseless(room, survey):
    result = readings.measure(room.look(survey=survey), room.thing("desk")).result()
    assert np.isfinite(result["intervals"]["height_m"]).all()


def test_equal_lengths_carry_a_size_to_a_point_that_nothing_else_places(room):
    survey = survey_of(room, "cabinet")
    survey["planes"][1]["points"].remove("back left")
    survey["points"]["back left"]["away_m"] *= 1.15
    loose = span(room.look(survey=survey), "left top", "back left")[0]
    survey["equal"] = [[["left top", "back left"], ["right top", "back right"]]]
    assert abs(span(room.look(survey=survey), "left top", "back left")[0] - 0.45) < 0.05 < abs(loose - 0.45)


def test_a_follow_up_adds_points_to_a_named_plane(room):
    first = Survey() | Survey(**survey_of(room, "cabinet"))
    more = Survey(points={"C": {"pixel": [300, 400]}}, planes=[{"kind": "floor", "name": "plane 1", "points": ["C"]}])
    assert (first | more).planes[0].points == ["left foot", "right foot", "C"]


def test_a_mark_snaps_to_a_corner_or_an_edge_and_stays_put_on_a_plain_surface():
    pixels = np.full((480, 640, 3), 200, np.uint8)
    pixels[200:, 300:] = 40
    marks = np.array([[301.5, 198.5], [400.0, 201.5], [100.0, 100.0]])
    assert snapped(pixels, marks) == pytest.approx(np.array([[300, 200], [400, 200], [100, 100]]), abs=0.6)


def test_a_point_that_is_removed_and_given_again_loses_its_offset():
    points = {"a": {"pixel": [10, 10]}, "b": {"pixel": [90, 10]}}
    wall = {"kind": "upright", "name": "wall", "points": ["a", "b"]}
    earlier = Survey(points=points, planes=[wall | {"offsets_m": {"a": 0.14, "b": 0.05}}])
    (plane,) = (earlier.without({"a"}) | Survey(points=points, planes=[wall])).planes
    assert plane.offsets_m == {"b": 0.05}
