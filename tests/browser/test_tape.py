"""Measuring by marking points, and correcting them."""

import math

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from rendered import SIZE
from tvp_gpu_tools.geometry.camera import Camera
from viewing import BY_EVERY_HAND, BY_POINTER, encoded

OVER_A_TABLE = Camera(SIZE, 520.0, (320.0, 240.0), 0.9, 0.03, 0.5)


def on_table(*places):
    return OVER_A_TABLE.project(np.array([[x, 0, z] for x, z in places])).tolist()


SHEET = on_table((-0.2, 0.3), (0.01, 0.3), (0.01, 0.597), (-0.2, 0.597))


def table_with(outline):
    picture = Image.new("RGB", (4 * SIZE[0], 4 * SIZE[1]), "#6b4a2f")
    ImageDraw.Draw(picture).polygon([(4 * x - 0.5, 4 * y - 0.5) for x, y in outline], "#f4f4f0")
    return encoded(picture.reduce(4))


@BY_EVERY_HAND
def test_a_tape_is_drawn_and_its_end_is_corrected(me, room, metre):
    me.choose("Floor")
    me.draw(*metre)
    assert me.value("Length 1") == pytest.approx(1, rel=0.05)
    expect(me(".body")).to_contain_text("90% range")
    expect(me(".chip")).to_have_text("On the floor")
    before = me("#marks .label").text_content()
    me.move("Point 2 of Length 1", room.pixel(0.1, 0, 2))
    expect(me("#marks .label")).not_to_have_text(before)
    me.wait_until_kept(lambda kept: kept["figures"][0]["value"] == pytest.approx(0.6, rel=0.07))
    assert me.value("Length 1") == pytest.approx(0.6, rel=0.07)


@BY_POINTER
def test_the_magnifier_and_the_figure_follow_a_drag_and_a_point_snaps_to_a_corner(me, room, metre):
    corner = room.camera.project(room.things["box"].place()[:4])
    corner = corner[corner[:, 1].argmax()]
    beside = corner + np.array([2, 2])
    me.choose("Floor")
    me.hold(metre[1], beside)
    expect(me("#loupe.snapped")).to_be_visible()
    expect(me("#marks .label")).to_contain_text(" m")
    loupe, (x, y) = me("#loupe").bounding_box(), me.on_screen(*beside)
    assert math.dist((x, y), (loupe["x"] + loupe["width"] / 2, loupe["y"] + loupe["height"] / 2)) > loupe["width"] / 2
    me.let_go()
    expect(me("#loupe")).to_be_hidden()
    me.wait_until_kept(lambda kept: math.dist(kept["arguments"]["b"]["pixel"], corner) < 1.5)

    me.press("Snap to corners and edges")
    me.draw((600, 380), corner + np.array([0, 4]))
    me.wait_until_kept(lambda kept: kept["name"] == "Length 2" and kept["arguments"]["b"]["pixel"][1] > corner[1] + 3)


@BY_EVERY_HAND
def test_an_area_an_angle_and_a_tape_on_a_wall_are_all_shown_together(me, room):
    corners = [room.pixel(x, 0, z) for x, z in ((-0.9, 1.8), (0.1, 1.8), (0.1, 2.1), (-0.9, 2.1))]
    me.press("Snap to corners and edges")
    me.choose("Area", "Floor")
    me.mark(*corners)
    me.press("Finish")
    assert me.value("Area 1") == pytest.approx(0.3, rel=0.12)

    me.choose("Angle")
    me.mark(*(room.pixel(x, 0, z) for x, z in ((0.4, 1.8), (0.9, 1.8), (0.9, 2.3))))
    assert me.value("Angle 1") == pytest.approx(90, abs=4)

    def on_far_wall(along_m, height_m):
        walls = room.walls
        return room.pixel(*(walls.base_m + np.array([along_m, height_m, 4.5]) @ walls.axes))

    me.choose("Tape", "Wall")
    expect(me("#hint")).to_contain_text("where the wall meets the floor")
    me.draw(on_far_wall(0.5, 0), on_far_wall(2.5, 0))
    me.draw(on_far_wall(1.5, 0.8), on_far_wall(1.5, 2.3))
    assert me.value("Length 1") == pytest.approx(1.5, rel=0.08)
    expect(me(".chip")).to_have_text("On a wall")
    expect(me("#marks .label")).to_have_count(3)


@BY_EVERY_HAND
def test_a_tape_on_a_marked_rectangles_plane_needs_no_network(visit, served):
    me, eyes = visit(served, with_photo=False), served.engine.services.perception
    runs = eyes.runs
    me.open("table.png", table_with(SHEET))
    me.choose("Scale", "Rectangle")
    me.mark(*(np.array(SHEET) + np.array([2, -2])))
    me.press("Pin")
    expect(me(".known")).to_contain_text("A4 sheet")
    me.draw(*on_table((0.06, 0.28), (0.18, 0.44)))
    assert me.value("Length 1") == pytest.approx(0.2, rel=0.025)
    expect(me(".chip")).to_have_text("On the reference's plane")
    assert eyes.runs == runs


def test_a_sheet_is_found_by_name_and_shown_and_another_rectangle_is_given_its_sides(visit, served):
    me = visit(served, with_photo=False)
    me.open("table.png", table_with(SHEET))
    me.choose("Scale", "Rectangle")
    me.press("Pin")
    me.press("A4 sheet")
    expect(me(".handle")).to_have_count(4)
    assert all(min(math.dist(at, me.on_screen(*each)) for each in SHEET) < 2 for at in me.handles())
    me.draw(*on_table((0.06, 0.28), (0.18, 0.44)))
    assert me.value("Length 1") == pytest.approx(0.2, rel=0.02)

    me.choose("Scale")
    me.mark(*SHEET)
    me("#rectangle").select_option("Other")
    me("#first-side").fill("42 cm")
    me.enter("Second side", "594 mm")
    expect(me(".known")).to_contain_text("0.42 m \N{MULTIPLICATION SIGN} 0.594 m")
    assert me.value("Length 1") == pytest.approx(0.4, rel=0.02)


def test_a_coin_in_a_box_sets_the_scale(visit, served):
    turns = np.linspace(0, 2 * np.pi, 90)
    rim = np.array(on_table(*zip(0.04 * np.cos(turns), 0.35 + 0.04 * np.sin(turns), strict=True)))
    me = visit(served, with_photo=False)
    me.open("coin.png", table_with(rim))
    me.choose("Scale", "Coin")
    me.draw(rim.min(0) - 2, rim.max(0) + 2)
    me("#coin").select_option("Another coin")
    me.enter("Its diameter", "80 mm")
    expect(me(".known")).to_contain_text("Coin: 80 mm")
    me.draw(*on_table((-0.1, 0.3), (0.1, 0.3)))
    assert me.value("Length 1") == pytest.approx(0.2, rel=0.08)


@pytest.mark.parametrize("hand", ["touch"])
def test_two_fingers_zoom_and_mark_nothing(me):
    (x, y), width = me.on_screen(320, 240), me("#photo").bounding_box()["width"]
    me.fingers("touchStart", (x - 30, y), (x + 30, y))
    me.fingers("touchMove", (x - 60, y), (x + 60, y))
    me.fingers("touchEnd")
    expect(me("#zoom-out")).to_be_visible()
    assert me("#photo").bounding_box()["width"] == pytest.approx(2 * width, rel=0.05)
    expect(me(".handle, .measurement")).to_have_count(0)
