"""Weights are fetched only for a question that needs them, and its result says so."""

import json
from contextlib import closing

import pytest

from rendered import Eyes
from surveys import survey_of
from teaching import play
from tvp_engine.engine import Engine
from tvp_engine.settings import load_settings
from tvp_gpu_tools.networks import downloads, worker_process
from tvp_gpu_tools.networks.permission import May


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """The real worker and the starter library, with no weights on disk."""
    for name in ("HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "models"))
    asked = []
    monkeypatch.setattr(worker_process, "download", lambda model, _: asked.append(model))
    with closing(Engine.open(load_settings(home=tmp_path / "home", starter=True, idle_s=1))) as engine:
        yield engine, asked


@pytest.mark.parametrize("question", ["How tall is the cabinet?", "How high is the cabinet's top from the floor?"])
def test_a_question_that_the_models_survey_answers_downloads_nothing(bare, room, image, question):
    engine, asked = bare
    result = engine.call("solve_spatial", {"image": image, "question": question})
    if "marking the arguments" in result["prompt"]:
        result = play(engine, result, {"tool": None})
    program = 'final_result = distance(image, {"point": "left foot"}, {"point": "left top"})["distance_m"]'
    draft = {"answer_type": "number", "unit": "m", "estimate": 1, "programs": [program]}
    result = play(engine, result, draft | {"survey": survey_of(room, "cabinet")}, {"ratings": [9], "answer": 1})
    assert result["measured"]["value"] == pytest.approx(room.things["cabinet"].sides_m[1], rel=0.03)
    assert (asked, "downloaded" in result, engine.services.learning_may()) == ([], False, May.RUN)


def test_without_the_embedder_tools_are_found_by_their_words(bare):
    engine, asked = bare
    wanted = engine.services.tools.listed()[0]
    found = engine.call("find_tools", {"query": wanted.description})["answer"]
    assert (found[0]["name"], asked) == (wanted.name, [])


def test_the_last_result_of_a_question_names_what_an_earlier_step_downloaded(make_engine, room, image, draft, review):
    class Fetching(Eyes):
        def mask(self, photo, box_xyxy):
            if (note := downloads._listener.get()) and not fetched:
                fetched.append(note("some/segmenter"))
            return super().mask(photo, box_xyxy)

    fetched = []
    engine = make_engine(Fetching(room))
    result = engine.call("solve_spatial", {"image": image, "question": "How tall is the cabinet?"})
    result = play(engine, result, json.loads(draft()), json.loads(review()))
    assert result["downloaded"] == ["some/segmenter"]
    assert "downloaded the weights of some/segmenter" in result["summary"]
    assert "downloaded" not in engine.call("measure", {"image": image, "label": "desk"})
