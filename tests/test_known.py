"""What the user says is checked against the photo."""

import numpy as np
import pytest
from PIL import Image

from rendered import Eyes, living_room, random_room
from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.scene.scene_cache import SceneCache
from tvp_gpu_tools.tools import readings

DESK = {"label": "desk", "side": "height"}


@pytest.fixture
def measure(engine, image):
    def measure(label="cabinet", known_m=None, **known):
        return engine.call("measure", {"image": image, "label": label, "known_m": known_m, "known": known})

    return measure


@pytest.fixture
def run(engine, image):
    return lambda *lines: engine.call("run_program", {"image": image, "program": "\n".join(lines)})


@pytest.fixture
def saved(tmp_path):
    def saved(depth):
        if depth.dtype.kind == "f":
            np.save(path := tmp_path / "depth.npy", depth)
        else:
            Image.fromarray(depth).save(path := tmp_path / "depth.png")
        return str(path)

    return saved


@pytest.mark.parametrize(
    ("steps", "kind", "named"),
    [
        (5000, np.uint16, ("5,000", "4,000")),
        (4000, np.uint16, ("5,000", "4,000")),
        (256, np.uint16, ("256",)),
        (1000, np.float32, ("millimetres",)),
    ],
)
def test_a_depth_file_in_another_unit_is_refused_until_that_is_given(measure, saved, room, steps, kind, named):
    file = saved((room.depth * steps).astype(kind))
    refusal = measure(depth_file=file)
    assert refusal["status"] == "error"
    assert all(words in refusal["summary"] for words in (*named, "depth_unit_m", "confirmed"))
    assert measure(depth_file=file, depth_unit_m=1 / steps)["answer"]["height_m"] == pytest.approx(1.1, rel=0.03)


def test_a_depth_file_of_another_shape_is_refused_with_the_cause(measure, saved, room):
    others = {"inverse": 10 / room.depth, "mirrored": room.depth[:, ::-1], "another photo": random_room(1)[0].depth}
    for cause, depth in others.items():
        assert cause in measure(depth_file=saved(depth))["summary"]


def test_a_pinned_unit_is_not_applied_to_another_depth_file(measure, saved, room):
    measure(depth_file=saved((room.depth * 5000).astype(np.uint16)), depth_unit_m=0.0002, pin=True)
    assert measure()["answer"]["height_m"] == pytest.approx(1.1, rel=0.03)
    assert measure(depth_file=saved(room.depth))["answer"]["height_m"] == pytest.approx(1.1, rel=0.03)


def test_with_a_depth_file_doubt_about_the_lens_widens_sizes_and_not_depths(saved, monkeypatch):
    monkeypatch.setattr("tvp_gpu_tools.geometry.lines.MOST_LINES", 0)
    room = living_room()
    result = readings.measure(room.look(depth_file=saved(room.depth)), room.thing("cabinet")).result()
    (low, high), (nearest, farthest) = (result["intervals"][name] for name in ("height_m", "camera_distance_m"))
    assert low < 1.1 < high
    assert high / low > 1.5 * farthest / nearest


@pytest.mark.parametrize(
    "known",
    [
        {"intrinsics": [208, 208, 128, 96]},
        {"intrinsics": [416, 416, 256, 192]},
        {"intrinsics": [1560, 1560, 960, 720]},
        {"focal_px": 208},
        {"focal_px": 1560},
    ],
)
def test_a_lens_for_another_picture_size_is_refused(measure, known):
    result = measure(**known)
    assert (result["status"], "for a picture of" in result["summary"]) == ("error", True)


def test_a_lens_that_is_a_little_off_is_used_with_a_caveat(measure):
    assert "given focal length" in measure(focal_px=620)["summary"]
    assert "focal" not in measure(focal_px=520)["summary"]


@pytest.mark.parametrize(("length", "meant"), [(75, "75 cm"), (750, "750 mm"), (30, "30 in"), (2.5, "2.5 ft")])
def test_a_length_without_its_unit_is_refused_with_the_likely_meaning(measure, length, meant):
    assert meant in measure(reference=DESK | {"length_m": length})["summary"]
    assert meant in measure("desk", {"height": length})["summary"]


def test_a_refused_reference_is_not_pinned_and_costs_no_model_call(engine, image, measure):
    known = {"reference": DESK | {"length_m": 75}, "pin": True}
    for tool, rest in (("solve_spatial", {"question": "How tall is it?"}), ("loc", {"object_prompt": "desk"})):
        assert engine.call(tool, {"image": image, "known": known} | rest)["code"] == "bad_hint"
    assert measure()["answer"]["height_m"] == pytest.approx(1.1, rel=0.1)


def test_a_dolls_house_is_measured_once_confirmed_and_that_covers_no_later_reference(measure):
    tiny = DESK | {"length_m": 0.075}
    assert "miniature" in measure(reference=tiny)["summary"]
    assert measure("desk", {"height": 0.075}, confirmed=True)["answer"]["width_m"] == pytest.approx(0.13, rel=0.05)
    measure(reference=tiny, confirmed=True, pin=True)
    assert measure()["answer"]["height_m"] == pytest.approx(0.11, rel=0.05)
    assert measure(reference=DESK | {"length_m": 75}, pin=True)["code"] == "bad_hint"


def test_a_pin_that_was_never_checked_still_works_and_carries_a_caveat(engine, room, measure):
    engine.services.photos.pin(room.photo.digest, Known(reference=DESK | {"length_m": 0.075}))
    result = measure()
    assert result["answer"]["height_m"] == pytest.approx(0.11, rel=0.05)
    assert "times the size that the photo suggests" in result["summary"]


def test_known_lengths_that_disagree_are_refused(measure, run, saved, room):
    desk = DESK | {"length_m": 0.75}
    both = run(
        "measure(image, 'desk', known_m={'height': 0.75})",
        "final_result = measure(image, 'cabinet', known_m={'height': 1.8})['width_m']",
    )
    assert "disagree" in both["summary"]
    assert (
        "depth file contradicts" in measure(reference=DESK | {"length_m": 1.1}, depth_file=saved(room.depth))["summary"]
    )
    measure(reference=desk, pin=True)
    assert "disagree" in measure("cabinet", {"height": 1.8})["summary"]
    cabinet = {"label": "cabinet", "side": "height", "length_m": 1.8}
    assert measure(reference=cabinet)["code"] == "bad_hint"
    assert measure(reference=cabinet, pin=True)["answer"]["height_m"] == pytest.approx(1.8)


def test_known_sizes_give_the_same_result_in_any_order(run):
    steps = [
        "a = measure(image, 'microwave')['height_m']",
        "b = measure(image, 'desk', known_m={'height': 1.05})['width_m']",
        "c = measure(image, 'cabinet', known_m={'height': 1.6})['width_m']",
    ]
    first, *others = (
        run(*(steps[index] for index in order), "final_result = [a, b, c]")
        for order in ((1, 2, 0), (0, 1, 2), (2, 0, 1))
    )
    assert first["answer"][0] == pytest.approx(0.3 * 1.43, rel=0.1)
    assert all((each["answer"], each["intervals"]) == (first["answer"], first["intervals"]) for each in others)


def test_a_known_size_that_was_itself_measured_does_not_set_the_scale(run, measure):
    result = run(
        "a = measure(image, 'cabinet')['height_m']",
        "measure(image, 'desk', known_m={'height': 0.8 * a})",
        "final_result = a",
    )
    assert result["answer"] == pytest.approx(measure()["answer"]["height_m"], rel=1e-3)


def test_depths_are_estimated_in_detail_only_with_a_reference(room):
    eyes, detailed = Eyes(room), Eyes(room)
    eyes.in_detail, scenes = lambda: detailed, SceneCache(eyes)
    ruled = Known(reference={"label": "desk", "side": "height", "length_m": 0.75})
    assert [scenes.look(room.photo, known).scene.eyes for known in (Known(), ruled, Known())] == [eyes, detailed, eyes]
