"""Measuring with more photos of a scene."""

import json
from copy import copy

import numpy as np
import pytest
from PIL import Image

from teaching import play, reply_to
from tvp_gpu_tools.contract.arguments import Known, Spot
from tvp_gpu_tools.photos.photo import Photo
from tvp_gpu_tools.scene.scene_cache import SceneCache
from tvp_gpu_tools.tools import comparisons, readings
from walked import INTRINSICS, THINGS, RoughEyes, round_the_cabinet, saved, seen_from, shot

ON_CABINET, LOW_ON_CABINET = (-0.3, 1.2, 2.575), (0.3, 0.2, 2.575)
ON_BOX, ON_DESK = (THINGS[name].place(np.array([[-0.25, 0.6, -0.5]]))[0] for name in ("box", "desk"))
HIDDEN_FROM_THE_RIGHT = (-0.85, 0, 3.9)


def span(a, b):
    return {"points": [shot().pixel(*a), shot().pixel(*b)], "length_m": float(np.linalg.norm(np.subtract(a, b)))}


@pytest.fixture(scope="module")
def look_with(tmp_path_factory):
    folder, eyes = tmp_path_factory.mktemp("shots"), RoughEyes(shot())
    scenes = SceneCache(eyes)

    def look(*others, **known):
        eyes.rooms |= {each.photo.digest: each for each in others}
        known = {"reference": span(ON_CABINET, LOW_ON_CABINET), "intrinsics": INTRINSICS} | known
        return scenes.look(shot().photo, Known(other_photos=saved(folder, *others), **known))

    return look


def distance(look, a, b):
    """Its error as a share, whether its range holds the truth, and the kinds of its caveats."""
    true = span(a, b)
    reading = comparisons.distance(look, *(Spot(pixel=pixel) for pixel in true["points"]))
    result = reading.result()
    low, high = result["intervals"]["distance_m"]
    kinds = {caveat.kind for caveat in reading.caveats["distance_m"]}
    return abs(result["distance_m"] / true["length_m"] - 1), low <= true["length_m"] <= high, kinds


def test_a_step_aside_measures_to_a_percent_with_no_network(tmp_path, look_with):
    eyes, (other,) = RoughEyes(shot()), saved(tmp_path, shot(0.4, 0, 0.05))
    known = Known(reference=span(ON_CABINET, LOW_ON_CABINET), intrinsics=INTRINSICS, other_photos=[other])
    error, is_held, kinds = distance(SceneCache(eyes).look(shot().photo, known), ON_BOX, ON_DESK)
    assert (error < 0.01, is_held, kinds, eyes.calls_made) == (True, True, set(), 0)
    assert distance(look_with(), ON_BOX, ON_DESK)[0] > 0.05


def reframed(change):
    other = copy(shot(0.4, 0, 0.05))
    pixels = np.ascontiguousarray(change(other.photo.pixels))
    other.photo = Photo(pixels, pixels.shape[1::-1])
    return other


@pytest.mark.parametrize("change", [np.rot90, lambda pixels: np.pad(pixels, ((150, 150), (0, 0), (0, 0)))])
def test_the_other_photo_may_be_on_its_side_or_have_bars(look_with, change):
    error, is_held, kinds = distance(look_with(reframed(change)), ON_BOX, ON_DESK)
    assert (error < 0.01, is_held, kinds) == (True, True, set())


def test_a_cropped_photo_is_named_and_changes_nothing(look_with):
    error, is_held, _ = distance(look_with(), ON_BOX, ON_DESK)
    cropped = reframed(lambda pixels: pixels[20:420, 40:600])
    assert distance(look_with(cropped), ON_BOX, ON_DESK) == (error, is_held, {"other_lens"})


def test_an_unknown_lens_is_found_with_the_depth_map(look_with):
    error, is_held, _ = distance(look_with(shot(1.2, 0.9, 0.4), intrinsics=None), ON_BOX, ON_DESK)
    assert (error < 0.03, is_held) == (True, True)


def test_a_point_that_no_other_photo_shows_is_placed_by_what_is_round_it(look_with):
    error, is_held, kinds = distance(look_with(round_the_cabinet(25)), HIDDEN_FROM_THE_RIGHT, ON_DESK)
    assert (error < 0.04, is_held, kinds) == (True, True, {"unmatched"})


def test_with_no_reference_the_proportions_still_gain(look_with):
    look = look_with(shot(0.4, 0, 0.05), reference=None)
    width, height = (readings.measure(look, shot().thing("cabinet")).result()[side] for side in ("width_m", "height_m"))
    assert height / width == pytest.approx(1.45 / 0.9, rel=0.03)


@pytest.mark.parametrize(
    ("taken", "kind"), [((0, 0, 0.2), "no_step"), ((), "no_step"), ((0.4, 0, 0.05, 0, 1), "no_overlap")]
)
def test_a_useless_photo_is_named_and_changes_nothing(look_with, taken, kind):
    error, is_held, _ = distance(look_with(), ON_BOX, ON_DESK)
    assert distance(look_with(shot(*taken)), ON_BOX, ON_DESK) == (error, is_held, {kind})


def test_a_thing_that_was_moved_is_named_and_measured_from_the_first_photo(look_with):
    look = look_with(shot(0.4, 0, 0.05, -0.3))
    error, is_held, kinds = distance(look, ON_BOX, ON_DESK)
    assert (error < 0.03, is_held, "moved" in kinds) == (True, True, True)
    assert readings.measure(look, shot().thing("box")).result()["height_m"] == pytest.approx(0.45, rel=0.06)


@pytest.mark.parametrize(
    ("label", "side", "doubt", "other"),
    [("cabinet", 2, "assumed", lambda: round_the_cabinet(25)), ("desk", 0, "cut", lambda: shot(0.5, 0, -0.4))],
)
def test_a_side_that_only_another_photo_shows_is_measured(look_with, label, side, doubt, other):
    name, true_m = ("width_m", "height_m", "depth_m")[side], THINGS[label].sides_m[side]
    alone, both = (readings.measure(look, shot().thing(label)).result() for look in (look_with(), look_with(other())))
    assert (name in alone[doubt], both[doubt]) == (True, [])
    assert both[name] == pytest.approx(true_m, rel=0.08)
    assert np.ptp(both["intervals"][name]) < 0.7 * np.ptp(alone["intervals"][name])


def test_a_photo_from_far_round_is_placed_by_way_of_one_between(look_with):
    far, between = round_the_cabinet(100), round_the_cabinet(50)
    assert [caveat.kind for caveat in look_with(far).caveats] == ["no_overlap"]
    look = look_with(far, between)
    look.attend()
    assert look.space.other_cameras[0][1].position == pytest.approx([2.95, 1.45, 3.52], abs=0.2)


def marked(points, degrees, off_px=0.0):
    rng = np.random.default_rng(0)
    return {
        f"P{number}": {
            "pixel": shot().pixel(*point),
            "other_pixels": [(seen_from(degrees, point) + rng.normal(off_px, 0.5, 2)).tolist()],
        }
        for number, point in enumerate(points)
    }


def test_marks_place_a_photo_that_cannot_be_matched(look_with):
    floor = [(x, 0, z) for x in (-0.4, 0.9) for z in (2.0, 2.5)]
    points = [ON_CABINET, LOW_ON_CABINET, ON_BOX, ON_DESK, *THINGS["cabinet"].place()[[0, 1, 4, 5]], *floor]
    look = look_with(round_the_cabinet(60, seed=1), survey={"points": marked(points, 60)})
    error, is_held, kinds = distance(look, ON_BOX, ON_DESK)
    assert (error < 0.02, is_held, kinds) == (True, True, set())


def test_a_mark_that_cannot_be_that_point_is_outvoted(look_with):
    look = look_with(round_the_cabinet(25), survey={"points": marked([ON_DESK], 25, off_px=30)})
    error, _, kinds = distance(look, ON_BOX, ON_DESK)
    assert (error < 0.02, kinds) == (True, {"outvoted"})


def test_a_sheet_of_paper_and_a_step_work_together(look_with):
    corners = [shot().pixel(x, 0, z) for x, z in ((0.3, 1.9), (0.9, 1.9), (0.9, 2.5), (0.3, 2.5))]
    trace = {"corners": corners, "sigmas_px": [0.2] * 4, "blur_px": 1}
    look = look_with(shot(0.4, 0, 0.05), reference={"corners": corners, "size_m": [0.6, 0.6], "trace": trace})
    assert distance(look, ON_CABINET, ON_DESK)[0] < 0.015


def test_the_writer_sees_the_other_photos_and_the_reviewer_what_was_found_in_them(make_engine, tmp_path):
    shots = shot(), round_the_cabinet(25), shot(0.4, 0, 0.05, 0, 1)
    engine, (image, *others) = make_engine(RoughEyes(*shots)), saved(tmp_path, *shots)
    known = {"reference": span(ON_CABINET, LOW_ON_CABINET), "intrinsics": INTRINSICS, "other_photos": others}
    asked = engine.call(
        "solve_spatial", {"image": image, "question": "How far is the box from the desk?", "known": known}
    )
    assert "other photo 1, 640 x 480 pixels; other photo 2, 640 x 480 pixels, not yet placed." in asked["prompt"]
    for path, each in zip(asked["pictures"], shots, strict=True):
        assert np.median(np.abs(np.asarray(Image.open(path), float)[:480, :640] - each.photo.pixels)) < 6
    draft = {
        "answer_type": "number",
        "unit": "m",
        "estimate": 2.9,
        "survey": {"points": marked([ON_BOX, ON_DESK], 25)},
        "objects": {"a": {"point": "P0"}, "b": {"point": "P1"}},
        "programs": ['final_result = distance(image, objects["a"], objects["b"])["distance_m"]'],
    }
    to_review = engine.call("reply", reply_to(asked, json.dumps(draft)))
    assert "the last picture has them" in to_review["prompt"]
    assert Image.open(to_review["pictures"][-1]).width == 1024
    result = play(engine, to_review, {"ratings": [9], "answer": 2.9, "rests_on": "measurement"})
    assert result["measured"]["value"] == pytest.approx(span(ON_BOX, ON_DESK)["length_m"], rel=0.015)
    assert "other photo 2 has too little in common" in result["summary"]
