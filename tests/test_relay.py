"""A reply on the relay must prove that its model saw the picture."""

import io
import json

import numpy as np
import pytest
from PIL import Image

import teaching
from rendered import Eyes
from teaching import reply_to
from tvp_engine import TVP, services
from tvp_engine.models.relay import STRIP_PX, code_of
from tvp_gpu_tools.tools.ticks import BELOW_PX, RIGHT_PX

QUESTION = "How tall is the cabinet?"


@pytest.fixture
def asked(engine, image):
    return engine.call("solve_spatial", {"image": image, "question": QUESTION})


def test_the_code_is_below_the_photo_and_in_no_text(engine, asked, image):
    shown, photo = (np.asarray(Image.open(path), float) for path in (asked["pictures"][0], image))
    assert shown.shape == (480 + BELOW_PX + STRIP_PX, 640 + RIGHT_PX, 3)
    assert np.median(np.abs(shown[:480, :640] - photo)) < 6
    assert (shown[-STRIP_PX:] < 100).any()
    refused = engine.call("reply", {"request_id": asked["request_id"], "text": "{}"})
    assert code_of(asked["request_id"]) not in json.dumps([asked, refused])


@pytest.mark.parametrize("seen", [None, "", "yes", code_of("another request")])
def test_a_reply_without_the_code_is_refused_and_the_request_stays_open(engine, asked, draft, seen):
    refused = engine.call("reply", reply_to(asked, draft()) | {"seen": seen})
    assert (refused["code"], refused["pictures"]) == ("bad_reply", asked["pictures"])
    assert engine.call("get_result", {"job_id": refused["job_id"]}) == asked
    sloppy = f"Code: {code_of(asked['request_id']).lower()} "
    assert "You check the evidence" in engine.call("reply", reply_to(asked, draft()) | {"seen": sloppy})["prompt"]


def test_a_model_that_cannot_see_gets_the_ways_on_and_teaches_nothing(engine, asked, draft, review):
    to_review = engine.call("reply", reply_to(asked, draft()))
    ended = engine.call("reply", reply_to(to_review, review()) | {"seen": "none"})
    assert (ended["code"], "effort='fast'" in ended["summary"]) == ("needs_model", True)
    assert engine.call("reply", reply_to(to_review, review())) == ended
    assert (engine.requests(), engine.services.examples.count()) == ([], 0)


def test_a_crop_of_a_few_pixels_still_has_room_for_its_code(engine, image):
    request = engine.call("vqa", {"image": image, "question": "Which colour?", "bbox": [0, 0, 12, 12]})
    strip = np.asarray(Image.open(request["pictures"][0]).convert("L"))[-STRIP_PX:]
    assert strip[:, :-4].min() < 100 < strip[:, -4:].min()


def test_a_request_without_pictures_needs_no_code(engine, image):
    teaching.teach(engine, image)
    request = engine.call("evolve_library", {})
    text = json.dumps(teaching.proposal())
    assert "Rewrite" in engine.call("reply", {"request_id": request["request_id"], "text": text})["prompt"]


def test_a_request_that_was_parked_with_no_code_needs_none(engine, asked, draft):
    engine.services.store.change("UPDATE jobs SET result = json_remove(result, '$.needs_seen')")
    assert (
        "You check the evidence" in engine.call("reply", {"request_id": asked["request_id"], "text": draft()})["prompt"]
    )


def test_a_python_function_gets_the_picture_at_its_own_size(monkeypatch, room, image, tmp_path):
    monkeypatch.setattr(services, "Perception", lambda *_: Eyes(room))

    def model(prompt, pictures):
        assert "`seen`" not in prompt
        return json.dumps({"answer_type": "count", "estimate": Image.open(io.BytesIO(pictures[0])).height})

    with TVP(model=model, home=tmp_path) as tvp:
        assert tvp.solve(image, "How many rows of pixels are there?")["answer"] == 480 + BELOW_PX
