"""Areas and angles."""

import numpy as np
import pytest

from rendered import Room, box
from tvp_gpu_tools.geometry import polygons
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

ELL = np.array([(-1, 2.5), (1, 2.5), (1, 3.5), (0, 3.5), (0, 4.5), (-1, 4.5)])


@pytest.fixture
def call(engine, image):
    return lambda tool, **arguments: engine.call(tool, {"image": image, **arguments})


def on_floor(room, corners):
    return [{"pixel": room.pixel(x, 0, z), "on": "floor"} for x, z in corners]


def test_an_l_shaped_floor_has_one_area_either_way_round_and_closed_or_not(call, room):
    results = [call("area", outline=on_floor(room, each)) for each in (ELL, ELL[::-1], [*ELL, ELL[0]])]
    answer = results[0]["answer"]
    assert (answer["area_m2"], answer["perimeter_m"]) == pytest.approx((3, 8), rel=0.06)
    assert answer["intervals"]["area_m2"][0] < 3 < answer["intervals"]["area_m2"][1]
    assert {each["answer"]["area_m2"] for each in results} == {answer["area_m2"]}
    assert "sq ft" in results[0]["summary"]
    assert len(results[0]["pictures"]) == 1


def test_an_upright_face_is_measured_from_bare_pixels(call, room):
    face = room.things["cabinet"].place(
        np.array([(x, y, -0.5) for x, y in [(-0.4, 0.3), (0.4, 0.3), (0.4, 0.9), (-0.4, 0.9)]])
    )
    answer = call("area", outline=room.camera.project(face).tolist())["answer"]
    assert answer["area_m2"] == pytest.approx(0.72 * 0.66, rel=0.08)


def test_a_wall_is_measured_behind_the_furniture_that_hides_its_corners():
    things = {"cabinet": box(-1.15, 3.3, (0.7, 1.0, 0.5)), "desk": box(1.15, 3.3, (0.7, 0.9, 0.5))}
    room = Room(things, walls=box(0, 0, (7, 3, 9)))
    outline = [room.pixel(x, y, 4.5) for x, y in [(-1.5, 0.1), (1.5, 0.1), (1.5, 2.1), (-1.5, 2.1)]]
    assert BASE_TOOLS["area"].call(room.look(), {"outline": outline}).result()["area_m2"] == pytest.approx(6, rel=0.08)


def test_an_opening_is_not_moved_back_to_what_is_seen_through_it():
    jambs = {f"panel #{x}": box(x, 4, (2, 3, 0.02)) for x in (-1.45, 1.45)}
    room = Room(jambs | {"lintel": box(0, 4, (1, 1, 0.02), bottom=2)}, walls=box(0, 0, (7, 3, 9)))
    outline = [room.pixel(x, y, 4) for x, y in [(-0.47, 0.3), (0.47, 0.3), (0.47, 2.02), (-0.47, 2.02)]]
    result = BASE_TOOLS["area"].call(room.look(), {"outline": outline}).result()
    assert result["area_m2"] == pytest.approx(0.94 * 1.72, rel=0.08)


def test_a_crossed_straight_or_folded_outline_is_refused_with_the_cause(call, room):
    assert "crosses itself" in call("area", outline=on_floor(room, ELL[[0, 2, 1, 5]]))["summary"]
    assert "one line" in call("area", outline=[[100, 400], [200, 400], [300, 400]])["summary"]
    assert "one line" in call("area", outline=[[100, 400]] * 3)["summary"]
    raised = {"pixel": room.pixel(0, 0.9, 2.2), "on": "level", "height_m": 0.9}
    folded = [*on_floor(room, [(-1, 3), (0, 2.4), (1, 3)]), raised]
    assert "far from flat" in call("area", outline=folded)["summary"]


def test_angles_and_slopes_are_those_in_the_room_and_not_in_the_picture(call, room):
    a, b, c = on_floor(room, [(1, 2.5), (0, 2.5), (-1, 3.5)])
    assert call("angle", a=a, b=b, c=c)["answer"]["angle_deg"] == pytest.approx(135, abs=1.5)
    top = {"pixel": room.pixel(1, 0.577, 2.5), "on": "level", "height_m": 0.577}
    slopes = [call("angle", a=first, b=second)["answer"]["angle_deg"] for first, second in ((top, b), (b, top))]
    assert slopes == pytest.approx([30, 30], abs=1.5)
    assert call("angle", a=a, b=a)["code"] == "bad_input"


def test_a_program_may_still_call_a_variable_area_or_angle(call):
    program = "area = measure(image, 'desk')['width_m']\nangle = 2\nfinal_result = area * angle"
    assert call("run_program", program=program)["answer"] == pytest.approx(2.6, rel=0.1)


def test_a_caption_goes_inside_a_hollow_shape():
    x, y = polygons.innermost(np.array([(0, 0), (5, 0), (5, 1), (1, 1), (1, 5), (0, 5)], float))
    assert 0 < min(x, y) < 1
