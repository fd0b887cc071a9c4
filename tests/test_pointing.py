"""Models that give places on a grid of 0 to 1000, not in pixels."""

import json

import numpy as np
import pytest
from PIL import Image

from rendered import Eyes, Room, box
from teaching import play
from tvp_engine.prompts.mark import mark_xyxy
from tvp_engine.prompts.replies import Draft, parse
from tvp_gpu_tools.contract.errors import UserError

QUESTION = "How tall is the cabinet?"
PROGRAM = 'final_result = measure(image, objects["it"])["height_m"]'
DRAFT = {"answer_type": "number", "estimate": 1, "programs": [PROGRAM]}
REVIEW = {"ratings": [9], "answer": 1.1}


def on_grid(place, size):
    return [round(1000 * value / size[index % 2]) for index, value in enumerate(place)]


def pointed(request, bbox):
    """As a model that finds the square in the picture, and spreads its grid over all of that picture."""
    picture = Image.open(request["pictures"][0])
    red, green, blue = np.moveaxis(np.asarray(picture, int), -1, 0)
    rows, columns = np.nonzero(np.minimum(red, blue) - green > 130)
    mark = [columns.min(), rows.min(), columns.max(), rows.max()]
    it = {"label": "cabinet", "bbox": on_grid(bbox, picture.size)}
    return {"mark": on_grid(mark, picture.size), "objects": {"it": it}}


@pytest.fixture
def asked(engine, image):
    return engine.call("solve_spatial", {"image": image, "question": QUESTION})


@pytest.mark.parametrize("step", ["draft", "repair", "correction", "correction after a view"])
def test_a_box_on_the_grid_is_read_right_at_every_step(engine, asked, room, step):
    wrong = {"objects": {"it": {"label": "desk"}}}
    before, rest = {
        "draft": ([], DRAFT),
        "repair": ([DRAFT | wrong | {"programs": ["1 / 0"]}], {"programs": [PROGRAM]}),
        "correction": ([DRAFT | wrong], {}),
        "correction after a view": ([DRAFT | wrong | {"programs": [f"view(image, 'plan')\n{PROGRAM}"]}], {}),
    }[step]
    request = play(engine, asked, *before)
    whole = engine.call("get_result", {"job_id": request["job_id"], "whole": True})
    result = play(engine, request, rest | pointed(whole, room.bbox("cabinet")), REVIEW)
    assert result["objects"]["it"]["bbox"] == pytest.approx(room.bbox("cabinet"), abs=1)


def test_a_box_that_was_copied_from_the_prompt_stays_in_pixels(engine, asked, room):
    it = {"label": "cabinet", "bbox": room.bbox("cabinet")}
    request = play(engine, asked, DRAFT | {"objects": {"it": it}})
    correction = pointed(request, it["bbox"]) | {"objects": {"it": it | {"support": "floor"}}}
    assert play(engine, request, correction, REVIEW)["objects"]["it"]["bbox"] == it["bbox"]


@pytest.mark.parametrize("size", [(1024, 768), (768, 1024), (887, 887), (1536, 512), (320, 240)])
def test_points_and_boxes_are_told_apart_from_pixels_on_any_photo(size):
    point, bbox = [0.3 * size[0], 0.6 * size[1]], [0.1 * size[0], 0.2 * size[1], 0.4 * size[0], 0.6 * size[1]]

    def read(write, **changes):
        objects = {
            "a": {"pixel": write(point)},
            "b": [{"label": "box", "bbox": write(bbox), "top_corners": [write(point)]}],
        }
        reply = DRAFT | {"mark": write([value + 9 for value in mark_xyxy(size)]), "objects": objects} | changes
        found = parse(Draft, json.dumps(reply), {"size": size}).objects
        return [*found["a"]["pixel"], *found["b"][0]["bbox"], *found["b"][0]["top_corners"][0]]

    assert read(list) == [*point, *bbox, *point]
    assert read(lambda place: on_grid(place, size)) == pytest.approx([*point, *bbox, *point], abs=1)
    with pytest.raises(UserError, match="x before y"):
        read(lambda place: np.reshape(on_grid(place, size), (-1, 2))[:, ::-1].ravel().tolist())
    with pytest.raises(UserError, match="no coordinates"):
        read(lambda place: on_grid(place, size), programs=["final_result = point_3d(image, [300, 600])"])


@pytest.mark.parametrize(("model", "label"), [("openai:unheard-of", "microwave"), ("openai:Qwen3-VL-8B", "gadget")])
def test_a_grid_box_with_no_mark_is_refused_though_it_lies_inside_the_photo(make_engine, api, tmp_path, model, label):
    left = Room({"microwave": box(-1.0, 3.6, (0.5, 0.3, 0.4), 0.4, bottom=0.9)})
    bbox = on_grid(left.bbox("microwave"), (640, 480))
    assert bbox[2] < 640 and bbox[3] < 480
    api.script = [json.dumps(DRAFT | {"objects": {"it": {"label": label, "bbox": bbox}}})] * 3
    engine = make_engine(Eyes(left), model=model)
    result = engine.call("solve_spatial", {"image": left.save(tmp_path), "question": QUESTION})
    assert (result["code"], "0-1000 grid" in result["summary"]) == ("bad_reply", True)


def test_pixels_that_the_detector_bears_out_need_no_mark_from_any_model(make_engine, api, image, draft, review):
    api.script = [draft(), review()]
    engine = make_engine(model="openai:Qwen3-VL-8B")
    assert engine.call("solve_spatial", {"image": image, "question": QUESTION})["answer"] == pytest.approx(
        1.1, rel=0.03
    )
