"""What a person takes away: an inventory, a picture with dimensions, a plan, or no picture at all."""

import csv
import re
from pathlib import Path

import pytest
from PIL import Image

from rendered import Room, box
from tvp_engine.models.relay import code_of
from tvp_gpu_tools.geometry.walls import find_walls
from tvp_mcp.protocol import pictures


@pytest.fixture
def call(engine, image):
    return lambda tool, **arguments: engine.call(tool, {"image": image, **arguments})


def rows_in(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_an_inventory_has_everything_with_the_same_figures_in_its_csv(call, room, engine):
    result = call("inventory")
    items, rows = result["answer"]["items"], rows_in(*result["files"])
    assert sorted(each["label"] for each in items) == ["box", "box", "cabinet", "desk", "microwave"]
    (desk,) = (each for each in items if each["label"] == "desk")
    assert (desk["bbox"], desk["width_m"]) == (room.bbox("desk"), pytest.approx(1.3, rel=0.08))
    for item, row in zip(items, rows, strict=True):
        figures = [float(row[name]) for name in ("height_m", "height_low_m", "height_high_m")]
        assert figures == pytest.approx([item["height_m"], *item["intervals"]["height_m"]], abs=0.006)
    assert list(csv.DictReader(call("inventory", csv=True)["answer"]["csv"].splitlines())) == rows
    name = pictures.by_address(result)["files"][0].removeprefix(pictures.ADDRESS)
    assert pictures.stored(engine.settings.home, name) == Path(*result["files"]).read_bytes()


def test_a_label_lists_all_of_its_kind_and_one_that_is_absent_is_named(call):
    result = call("inventory", objects=["box", "piano"])
    assert [each["label"] for each in result["answer"]["items"]] == ["box", "box"]
    assert "No piano was found" in result["summary"]
    assert call("inventory", objects="box")["answer"] == result["answer"]


def test_a_label_stays_text_in_a_spreadsheet(call, room):
    labels = {"desk": '=HYPERLINK("x")', "cabinet": "Küche;@SUM(1)\n+2"}
    result = call("inventory", objects=[{"label": text, "bbox": room.bbox(name)} for name, text in labels.items()])
    assert [row["label"] for row in rows_in(*result["files"])] == ['\'=HYPERLINK("x")', "Küche;'@SUM(1) +2"]


def test_a_program_gets_a_range_from_an_inventory(call):
    result = call("run_program", program="final_result = max(row['height_m'] for row in inventory(image)['items'])")
    assert result["interval"][0] < 1.1 < result["interval"][1] < 1.6


@pytest.mark.parametrize(("units", "height"), [("cm", 110), ("in", 43.3), ("mm", 1100)])
def test_dimensions_are_in_the_units_asked_for(call, units, height):
    result = call("view", kind="dimensions", objects=["cabinet"], units=units)
    assert float(re.search(rf"H (\d+) {units}", result["summary"])[1]) == pytest.approx(height, rel=0.08)
    assert max(Image.open(*result["pictures"]).size) >= 1024


def test_a_room_plan_has_the_lengths_and_the_area_of_its_outline(call, room):
    outline = [{"pixel": room.pixel(x, 0, z), "on": "floor"} for x, z in [(-1, 2.5), (-1, 5.5), (1, 5.5), (1, 2.5)]]
    summary = call("view", kind="room_plan", outline=outline, units="m")["summary"]
    assert list(map(float, re.findall(r"([\d.]+) m", summary))) == pytest.approx([6, 3, 2, 3, 2], rel=0.08)


def test_only_a_wall_that_is_seen_from_corner_to_corner_is_whole():
    room = Room({"wardrobe": box(0, 4.7, (1.0, 2.0, 0.6))}, walls=box(0.2, 1, (3.4, 3, 8)))
    walls = find_walls(room.look().space.stage)
    (back,) = (wall for wall in walls if wall.is_whole)
    assert len(walls) == 3
    assert [*sorted(back.ends_world[:, 0]), back.ends_world[0, 2]] == pytest.approx([-1.5, 1.9, 5], rel=0.08)


def test_a_call_without_pictures_has_the_same_answer(call):
    for tool, arguments in [
        ("measure", {"label": "desk"}),
        ("run_program", {"program": "final_result = loc(image, 'box')"}),
    ]:
        shown, bare = call(tool, **arguments), call(tool, **arguments, pictures="false")
        assert (len(shown["pictures"]), bare.get("pictures", []), bare["answer"]) == (1, [], shown["answer"])


def test_a_view_without_pictures_is_only_a_file(call):
    result = call("view", kind="room_plan", pictures=False)
    assert (pictures.attachments(result), Image.open(*result["files"]).format) == ([], "JPEG")


def test_a_question_without_pictures_still_shows_the_model_the_photo(call, engine, draft, review):
    result = call("solve_spatial", question="How tall is the cabinet?", pictures=False)
    for text in (draft(), review()):
        if result["status"] == "needs_reply":
            assert result["pictures"]
            request = result["request_id"]
            result = engine.call("reply", {"request_id": request, "text": text, "seen": code_of(request)})
    assert (result["status"], result.get("pictures", [])) == ("done", [])
