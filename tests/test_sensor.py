"""Measuring with a depth sensor's file, on a table and in a room."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from rendered import CAMERA, Eyes, Room, box, random_room
from tvp_gpu_tools.contract.arguments import Known, Spot, Thing
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.scene.scene_cache import SceneCache
from tvp_gpu_tools.tools import comparisons, readings

INTRINSICS = [520.0, 520.0, 320.0, 240.0]
TABLE_M = 0.75


class NoDepthNetwork(Eyes):
    def depth_m(self, photo):
        raise AssertionError("the depth network was run")


@pytest.fixture(scope="module")
def table():
    things = {
        "table": box(0, 1.15, (1.0, TABLE_M, 0.9), 0.2),
        "round tin": box(-0.2, 1.0, (0.2, 0.07, 0.2), bottom=TABLE_M),
        "round cup": box(-0.2, 1.0, (0.08, 0.1, 0.08), bottom=TABLE_M + 0.07),
        "carton": box(0.2, 1.1, (0.16, 0.24, 0.06), 0.5, bottom=TABLE_M),
    }
    return Room(things, replace(CAMERA, pitch=0.55))


@pytest.fixture
def sensed(tmp_path):
    def sensed(room, depth_m=None, eyes=None, steps=1000):
        """With a sensor's noise, and two pixels out of register."""
        depth_m = room.depth if depth_m is None else depth_m
        noisy = np.roll(depth_m, 2, 1) * np.random.default_rng(0).normal(1, 0.002, depth_m.shape)
        Image.fromarray(np.round(noisy * steps).astype(np.uint16)).save(tmp_path / "depth.png")
        known = Known(depth_file=str(tmp_path / "depth.png"), intrinsics=INTRINSICS)
        look = SceneCache(eyes or NoDepthNetwork(room)).look(room.photo, known)
        look.check(["depth_file", "lens"])
        return look

    return sensed


@pytest.mark.parametrize("label", ["round tin", "round cup", "carton"])
def test_an_unnamed_thing_is_measured_from_the_table_or_the_thing_that_it_stands_on(table, sensed, label):
    found = readings.measure(sensed(table, eyes=Eyes(table)), Thing(label="object", bbox=table.bbox(label))).result()
    true, (low, high) = table.things[label], found["intervals"]["height_m"]
    assert found["height_m"] == pytest.approx(true.sides_m[1], abs=0.004)
    assert found["bottom_m"] == pytest.approx(true.base_m[1], abs=0.005)
    assert low < true.sides_m[1] < high < low + 0.02
    assert not found["on_floor"]


def test_a_span_between_measured_pixels_needs_no_network(room, sensed):
    ends = [Spot(pixel=room.pixel(*point)) for point in ((-1.3, 0, 2.6), (1.1, 0, 3.0))]
    found = comparisons.distance(sensed(room, eyes=NoDepthNetwork()), *ends).result()
    low, high = found["intervals"]["distance_m"]
    assert found["distance_m"] == pytest.approx(np.hypot(2.4, 0.4), rel=0.003)
    assert high / low < 1.04


def test_a_corner_that_falls_just_off_its_object_is_still_the_corner(table, sensed):
    corners = table.things["carton"].place()[4:]
    corner = corners[table.camera.project(corners)[:, 1].argmin()]
    found = readings.point(sensed(table, eyes=Eyes(table)), Spot(pixel=table.pixel(*corner))).result()
    assert found["point_m"] == pytest.approx(corner.tolist(), abs=0.015)


def test_only_a_pixel_in_a_wide_hole_waits_for_the_network(room, sensed):
    depth_m = room.depth.copy()
    depth_m[room.owner == 0] = depth_m[440:444] = 0
    look = sensed(room, depth_m)
    assert look.point(Spot(pixel=[100, 442]))[0, 1] == pytest.approx(0, abs=0.02)
    middle = np.reshape(room.bbox("cabinet"), (2, 2)).mean(0).round()
    with pytest.raises(AssertionError, match="network was run"):
        look.point(Spot(pixel=middle.tolist()))
    points = sensed(room, depth_m, Eyes(room)).point(Spot(pixel=middle.tolist()))
    depths_m = room.camera.in_camera_frame(points)[:, 2]
    assert depths_m[0] == pytest.approx(room.depth[int(middle[1]), int(middle[0])], rel=0.04)
    assert depths_m.std() > 0.03 * depths_m[0]


@pytest.mark.parametrize("fault", ["4,000 steps", "256 steps", "moved", "another photo"])
def test_a_wrong_file_is_still_refused_when_the_intrinsics_are_given(room, sensed, fault):
    depths = {"moved": np.roll(room.depth, 150, 1), "another photo": random_room(1)[0].depth}
    steps = {"4,000 steps": 4000, "256 steps": 256}.get(fault, 1000)
    with pytest.raises(UserError, match="depth file"):
        sensed(room, depths.get(fault), Eyes(room), steps)
