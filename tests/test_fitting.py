"""Whether a box goes through an opening, into a corner or onto a top."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rendered import Eyes, Room, box
from tvp_gpu_tools.geometry.clutter import CELLS, free_rectangles
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

WALLS = box(0.5, 0, (5, 3, 9))
CORNER = [(-2, 3.0), (-2, 4.5), (0.2, 4.5)]
"""1.5 m along the left wall, and 2.2 m along the back."""


def fit(room, **arguments):
    span = {"points": [room.pixel(x, 0, 2.1) for x in (-0.9, 0.9)], "on": "floor", "length_m": 1.8}
    look = room.look(reference=span, focal_px=room.camera.focal_px)
    return BASE_TOOLS["will_fit"].call(look, arguments, look.frame)


def corner_of(room):
    return [{"pixel": room.pixel(x, 0, z), "on": "floor"} for x, z in CORNER]


def searched_margin(item, space, rotations):
    """The most room that any of these rotations leaves, from the box's eight corners. Both are x, up, z."""
    corners = np.array(list(itertools.product(*((0, side) for side in item))))
    return (space - np.ptp(rotations @ corners.T, axis=-1)).min(-1).max()


def test_verdicts_agree_with_a_brute_force_search_on_500_cases(room):
    rng, look = np.random.default_rng(16), room.look()
    turns = np.linspace(0, np.pi / 2, 361)[:, None]
    about = {axis: Rotation.from_euler(axis, turns).as_matrix() for axis in "xyz"}
    squares = np.eye(3)[list(itertools.permutations(range(3)))]
    turned = (each @ square for each in about.values() for square in squares)
    anyhow = np.vstack([Rotation.from_quat(rng.normal(size=(4000, 4))).as_matrix(), *turned])
    kinds = [
        ("through", anyhow),
        ("through", anyhow),
        ("upright", squares[[0, 5]]),
        ("onto", about["y"]),
        ("into", anyhow),
    ]
    hows = []
    for case, (kind, rotations) in zip(range(500), itertools.cycle(kinds)):
        item = np.exp(rng.uniform(np.log(0.04), np.log(2.4), 3))
        item[rng.integers(3)] *= rng.choice([1, 0.05])
        held = {"onto": item[[0, 2]], "through": rng.permutation(np.sort(item)[:2]), "upright": item[:2]}.get(
            kind, item
        )
        # Spaces are drawn near the item's size, where the answer is not plain.
        sides = rng.uniform(0.7, 1.15, len(held)) * (held if case % 3 == 0 else held.max()) + 0.02
        space = sides[[0, 2, 1]] if kind == "into" else np.insert(sides, 1 if kind == "onto" else 2, np.inf)
        arguments = {"item": item[[0, 2, 1]].tolist(), "space": sides.tolist(), "upright": kind == "upright"}
        result = BASE_TOOLS["will_fit"].call(look, arguments | {"how": kind.replace("upright", "through")}).result()
        margin = searched_margin(item, space, rotations)
        assert result["verdict"] == ("fits" if margin > 0 else "does not fit"), (case, item, space)
        if margin < 0:  # A slant from corner to corner falls between the rotations that were tried.
            assert -0.001 < result["margin_m"] - margin < (0.05 * item.max() if kind == "into" else 0.006)
        hows.append(result["how"] if margin > 0 else "none")
    counts = [sum(word in how for how in hows) for word in ("none", "tilted", "turned", "on its side", "upright")]
    assert min(counts) > 5, counts


@pytest.mark.parametrize(
    ("item", "space", "verdict", "how"),
    [
        ("200 x 70 x 85 cm", "76 x 198 cm", "fits", "upright, end first"),
        ("200 x 90 x 70 cm", "76 x 198 cm", "fits", "on its back, end first"),
        ("190 x 90 x 85 cm", "76 x 198 cm", "does not fit", ""),
        ("240 x 205 x 2 cm", "76 x 198 cm", "fits", "tilted"),
        ("170 x 2 x 2 cm", "110 x 110 x 100 cm", "fits", "corner to corner"),
        ("80 x 30 x 202 cm", "76 x 198 cm", "fits", "on its side, top first"),
        ("100 x 58 x 236 cm", "300 x 300 x 240 cm", "fits", "Tipping it up there needs 2.43 m"),
        ("60 x 60 x 85 cm", "62 x 60 x 87 cm", "too close to call", "An exact fit"),
        ("200 x 80 x 85 cm", "90 cm", "does not fit", "side-on"),
        ("85 cm", "90 cm", "fits", "has 0.9 m"),
        ("190 x 2 x 2 cm", "110 x 110 x 100 cm", "does not fit", ""),
    ],
)
def test_it_says_how_an_item_fits(room, item, space, verdict, how):
    reading = fit(room, item=item, space=space)
    assert reading.certain["verdict"] == verdict
    assert how in reading.summary


@pytest.mark.parametrize(
    "item",
    [
        "200 x 90 x 85 cm",
        "200X90X85CM",
        "2m \N{MULTIPLICATION SIGN} 0,9 m \N{MULTIPLICATION SIGN} 850 mm",
        "2 by 0.9 by 0.85 metres",
        "H85 x W200 x D90cm",
        "Height: 85 cm, Width: 200 cm, Depth: 90 cm",
        '78 3/4"W x 35.43"D x 33.46"H',
        "78.74 x 35.43 x 33.46 in.",
        "6'6.74\" x 35.43 in x 33.46 in",
        [2, 0.9, 0.85],
        ["200 cm", "90 cm", 0.85],
    ],
)
def test_sides_are_read_as_shops_write_them(room, item):
    results = [fit(room, item=item, space=space, upright=True).result() for space in ("1 x 9 m", "9 x 1 m")]
    results.append(fit(room, item=item, space="2.1 x 1.5 m", how="onto").result())
    assert [each["needed_m"] for each in results] == pytest.approx([0.9, 0.85, 2], abs=0.002)


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ("200 x 90 x 85", "add the unit"),
        ([200, 90, 85], "add the unit"),
        ("200 x 90 cm", "all three sides"),
        ("200 x 0 x 85 cm", "greater than 0"),
        ("2 x 9 x 8 furlongs", "not a length"),
        ("W200 x W90 x H85 cm", "name each side once"),
    ],
)
def test_doubtful_sides_are_refused_with_the_fix(engine, image, item, words):
    result = engine.call("will_fit", {"image": image, "item": item, "space": "desk"})
    assert result["code"] == "bad_input"
    assert words in result["summary"]


def test_what_stands_on_a_top_is_named_and_can_be_moved(room):
    crowded = fit(room, item="100 x 40 x 30 cm", space={"label": "desk", "known_m": {"width": 1.3, "depth": 0.65}})
    assert (crowded.certain["verdict"], crowded.certain["in_the_way"]) == (
        "does not fit",
        ["what looks like a microwave"],
    )
    assert "With that moved, it would fit" in crowded.summary
    assert fit(room, item="20 x 20 x 30 cm", space="desk").certain["verdict"] == "fits"
    assert fit(room, item="microwave", space="desk", how="onto").certain["in_the_way"] == []


def test_a_corner_takes_an_item_along_its_longer_wall_unless_something_is_there():
    empty = Room({"cabinet": box(1.5, 4.2, (0.9, 1.0, 0.5))}, walls=WALLS)
    reading = fit(empty, item="170 x 60 x 200 cm", between=corner_of(empty))
    assert (reading.certain["verdict"], reading.certain["in_the_way"]) == ("fits", [])
    assert "along the right side" in reading.certain["how"]
    taken = Room({"dresser": box(-0.8, 3.8, (0.6, 0.8, 1.0))}, walls=WALLS)
    reading = fit(taken, item="170 x 60 x 200 cm", between=corner_of(taken))
    assert (reading.certain["verdict"], len(reading.certain["in_the_way"])) == ("does not fit", 1)


@pytest.mark.parametrize("solid", [box(-1.6, 4.1, (0.6, 0.8, 0.6)), box(-1.5, 4.3, (0.8, 2.3, 0.4))])
def test_a_corner_is_not_free_although_there_is_room_beside_what_stands_in_it(solid):
    room = Room({"armchair": solid}, walls=WALLS)
    reading = fit(room, item="80 x 30 x 200 cm", between=corner_of(room))
    assert (reading.certain["verdict"], reading.certain["in_the_way"]) == (
        "does not fit",
        ["what looks like an armchair"],
    )
    assert "With that moved, it would fit" in reading.summary


def test_a_wall_that_the_depths_bow_inwards_is_not_in_the_way_but_a_shelf_on_it_is():
    bowed = Room({}, walls=WALLS)
    rows, columns = np.indices(bowed.depth.shape)
    middle = bowed.pixel(-0.9, 1.2, 4.5)
    bowed.depth *= 1 - 0.07 * np.exp(-(((columns - middle[0]) / 200) ** 2) - ((rows - middle[1]) / 110) ** 2)
    shelved = Room({"shelf": box(-1, 4.3, (1.2, 0.3, 0.4), bottom=1.1)}, walls=WALLS)
    found = [fit(each, item="170 x 60 x 200 cm", between=corner_of(each)).certain for each in (bowed, shelved)]
    assert [each["in_the_way"] for each in found] == [[], ["what looks like a shelf"]]


def test_an_object_is_carried_through_a_door_any_way_round_and_past_its_leaf():
    room = Room({"dresser": box(-1, 3.4, (1.3, 1.0, 0.5), 0.5), "door": box(1, 4.47, (0.86, 2, 0.04))}, walls=WALLS)
    carried, by_width = (fit(room, item="dresser", space="door", **more).result() for more in ({}, {"side": "width"}))
    assert (carried["verdict"], by_width["verdict"]) == ("fits", "does not fit")
    assert by_width["available_m"] - carried["available_m"] == pytest.approx(0.05)


def test_typed_sizes_need_no_network_and_no_advice(engine, image, monkeypatch):
    monkeypatch.delattr(Eyes, "scored_boxes")
    result = engine.call("will_fit", {"image": image, "item": "200 x 90 x 85 cm", "space": "76 x 198 cm"})
    assert result["summary"].endswith("9 cm (3.5 in) too little.")


def test_a_shelf_over_a_gap_is_only_in_the_way_of_something_tall():
    ends = {"cabinet": box(-1.0, 4.2, (0.7, 0.6, 0.5)), "desk": box(1.0, 4.2, (0.8, 0.6, 0.5))}
    room = Room(ends | {"shelf": box(0, 4.2, (1.4, 0.2, 0.5), bottom=1.0)}, walls=WALLS)
    low, tall = (fit(room, item=[0.8, 0.4, height], between=[*ends]).certain["verdict"] for height in (0.7, 1.8))
    assert (low, tall) == ("fits", "does not fit")


def test_an_opening_is_given_by_its_corners_and_an_item_by_its_name(make_engine, tmp_path):
    room = Room({"dresser": box(-1, 3.4, (1.3, 1.0, 0.5), 0.5)}, walls=WALLS)
    corners = [room.pixel(x, y, 4.5) for x, y in [(0.6, 0.05), (1.4, 0.05), (1.4, 2.0)]]
    arguments = {"image": room.save(tmp_path), "item": "dresser", "between": corners}
    result = make_engine(Eyes(room)).call("will_fit", arguments)
    assert (result["answer"]["verdict"], result["answer"]["how"]) == ("fits", "upright, end first")
    assert result["answer"]["margin_m"] == pytest.approx(0.3, abs=0.08)


def test_no_free_rectangle_is_missed_or_covers_anything():
    rng = np.random.default_rng(0)
    taken = rng.random((CELLS, CELLS)) < 0.01
    found = (free_rectangles(taken) * CELLS).round().astype(int)
    assert not any(taken[a:c, b:d].any() for (a, b), (c, d) in found)
    for (a, c), (b, d) in np.sort(rng.integers(0, CELLS + 1, (3000, 2, 2))):
        assert a == c or b == d or taken[a:c, b:d].any() or (np.ptp(found, axis=1) >= (c - a, d - b)).all(-1).any()
