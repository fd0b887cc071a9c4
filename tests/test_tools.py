"""The other base tools, called as a client calls them."""

import numpy as np
import pytest
from PIL import Image

from rendered import Eyes, Room, box
from tvp_gpu_tools.geometry.between import horizontal_gap
from tvp_gpu_tools.scene.detection import distinct


@pytest.fixture
def call(engine, image):
    def call(tool, **arguments):
        known = {"depth_file": image.replace(".png", ".npy")}
        return engine.call(tool, {"image": image, "known": known} | arguments)

    return call


def test_the_papers_tools_keep_their_meaning(call, room):
    (desk,) = call("loc", object_prompt="desk")["answer"]
    assert desk == room.bbox("desk")
    assert call("loc", object_prompt="zebra")["answer"] == []
    assert call("depth", bbox=[100, 400, 120, 420])["answer"] == pytest.approx(room.depth[410, 110], rel=1e-3)
    assert call("get_2D_object_size", bbox=[10, 20, 110, 70])["answer"] == [100, 50]
    assert call("same_object", bbox1=desk, bbox2=[desk[0] + 1, *desk[1:]])["answer"] is True
    assert call("same_object", bbox1=desk, bbox2=room.bbox("microwave"))["answer"] is False


def test_repeats_parts_and_groups_of_a_detection_are_dropped():
    boxes = np.array(
        [[0, 0, 100, 100], [4, 4, 104, 104], [10, 10, 40, 40], [200, 0, 300, 100], [0, 0, 300, 100]], float
    )
    kept = distinct(boxes, np.array([0.5, 0.4, 0.3, 0.35, 0.2]), 0.1)
    assert [each.box_xyxy for each in kept] == boxes[[0, 3]].tolist()


def test_image_size_changes_the_pixels_in_and_out_but_not_the_metres(call, room):
    plain = call("measure", label="desk", bbox=room.bbox("desk"))["answer"]
    doubled = call("measure", label="desk", bbox=[2 * v for v in room.bbox("desk")], image_size=[1280, 960])["answer"]
    assert (doubled["bbox"], doubled["height_m"]) == ([2 * v for v in plain["bbox"]], plain["height_m"])
    assert call("camera", image_size=[1280, 960], known={"focal_px": 1040})["answer"]["focal_px"] == pytest.approx(
        1040, rel=0.002
    )


def test_a_confirmed_focal_length_is_used_and_checked_against_the_lines(call):
    found = call("camera", known={"intrinsics": [900, 900, 320, 240], "confirmed": True})["answer"]
    assert (found["focal_px"], found["sources"]["focal_px"]) == (pytest.approx(900, rel=0.01), "given")
    assert "lines suggest" in found["notes"][0]


def test_a_reference_lasts_one_call_unless_pinned(call):
    def height(**known):
        return call("measure", label="cabinet", known=known)["answer"]["height_m"]

    reference, unscaled = {"label": "cabinet", "side": "height", "length_m": 2.2}, height()
    assert [height(reference=reference), height()] == [2.2, unscaled]
    assert [height(reference=reference, pin=True), height()] == [2.2, 2.2]
    assert [height(pin=True), height()] == [unscaled, unscaled]


def test_points_land_on_the_floor_a_level_a_wall_and_the_surface(call, room):
    corners = room.things["cabinet"].place()
    wall = [room.pixel(*corner) for corner in corners[:2]]
    for point, plane in [
        ((-1, 0, 2.5), {"on": "floor"}),
        ((-1, 0, 2.5), {}),
        ((0.5, 0.75, 3.0), {"on": "level", "height_m": 0.75}),
        (corners[4], {"on": "wall", "wall": wall}),
    ]:
        assert call("point_3d", pixel=room.pixel(*point), **plane)["answer"]["point_m"] == pytest.approx(
            point, abs=0.04
        )


def test_a_pixel_above_the_horizon_is_not_on_the_floor(call):
    assert call("point_3d", pixel=[320, 20], on="floor")["code"] == "bad_hint"


def test_distance_gives_centres_and_the_clear_gap(call, room):
    cabinet, desk = room.things["cabinet"], room.things["desk"]
    found = call("distance", a="cabinet", b={"label": "desk", "bbox": room.bbox("desk")})["answer"]
    assert found["distance_m"] == pytest.approx(np.linalg.norm(cabinet.center_m - desk.center_m), rel=0.02)
    assert found["gap_m"] == pytest.approx(cabinet.axes[0] @ (desk.base_m - cabinet.base_m) - 1.1, abs=0.03)


@pytest.mark.parametrize("seed", range(20))
def test_the_gap_between_footprints_agrees_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    a, b = (box(*rng.uniform(-1, 1, 2), rng.uniform(0.1, 2, 3), rng.uniform(0, 6)) for _ in range(2))
    grid = np.mgrid[-0.5:0.5:30j, 0:0:1j, -0.5:0.5:30j].reshape(3, -1).T
    nearest = np.linalg.norm(a.place(grid)[:, None] - b.place(grid), axis=-1).min()
    assert horizontal_gap(a, b)[0] == pytest.approx(nearest, abs=0.05)


def test_relations_from_the_camera_and_from_an_object(call):
    seen = call("relation", a="cabinet", b="desk")["answer"]
    assert (seen["left"], seen["right"], seen["on"], seen["closer"]) == (True, False, False, True)
    assert call("relation", a="cabinet", b={"label": "desk", "facing": "camera"}, viewpoint="b")["answer"]["right"]
    stacked = call("relation", a="microwave", b="desk")["answer"]
    assert (stacked["on"], stacked["above"], stacked["probabilities"]["above"]) == (True, True, 1)
    assert not call("relation", a="desk", b="microwave")["answer"]["on"]


def test_will_fit_has_three_verdicts(call):
    gap = call("distance", a="cabinet", b="desk")["answer"]["gap_m"]
    fits = [call("will_fit", item=gap + more, between=["cabinet", "desk"])["answer"] for more in (-0.4, 0.001, 0.4)]
    assert [each["verdict"] for each in fits] == ["fits", "too close to call", "does not fit"]
    assert fits[0]["margin_m"] == pytest.approx(0.4, abs=0.001)
    assert call("will_fit", item="microwave", space="desk")["answer"]["verdict"] == "fits"
    assert call("will_fit", item=1)["code"] == "bad_input"


def test_every_view_draws_its_own_picture(call):
    views = [call("view", kind=kind, objects=["desk"]) for kind in ("crop", "boxes", "floor", "depth", "plan")]
    views.append(call("view", bbox=[100, 100, 300, 200]))
    pictures = [Image.open(view["pictures"][0]) for view in views]
    assert len({picture.tobytes() for picture in pictures}) == 6
    assert pictures[-1].size == (1024 + 32, 512 + 16)


def test_vqa_takes_a_long_question(call):
    question = "Is the cabinet, which stands to the left of the desk, made of wood? " * 40
    assert question.strip() in call("vqa", question=question)["prompt"]


def test_a_blank_picture_is_not_measured(make_engine, tmp_path):
    room = Room({})
    room.photo.pixels[:] = 128
    result = make_engine(Eyes(room)).call(
        "measure", {"image": room.save(tmp_path), "label": "sofa", "bbox": [9, 9, 99, 99]}
    )
    assert (result["code"], "blank" in result["summary"]) == ("bad_image", True)


def test_numbers_in_a_dict_or_a_list_get_their_ranges(engine, image):
    def run(value):
        return engine.call(
            "run_program", {"image": image, "program": f"m = measure(image, 'desk')\nfinal_result = {value}"}
        )

    named, listed = run("{'label': 'desk', 'size_m': m['height_m']}"), run("[m['height_m'], m['width_m']]")
    assert named["intervals"] == {"size_m": listed["intervals"][0]}
    assert listed["intervals"][1][0] < 1.3 < listed["intervals"][1][1]
    assert " in; 90% range" in named["summary"]
    assert "probability" not in run("f\"{m['height_m']:.3f} m\"")


def test_a_result_says_that_a_pinned_reference_was_used(engine, image):
    known = {"reference": {"label": "desk", "side": "height", "length_m": 0.75}, "pin": True}
    assert "known" not in engine.call("camera", {"image": image})
    assert "now pinned" in engine.call("camera", {"image": image, "known": known})["known"]
    assert engine.call("camera", {"image": image})["known"] == "Used the reference."
