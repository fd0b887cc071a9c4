"""Arguments that a client sent as JSON text, or filled with "" or "null"."""

import json

import numpy as np
import pytest

import teaching
from tvp_engine.api import ALL_TOOLS
from tvp_gpu_tools.contract.loose_arguments import as_meant


def as_text(arguments):
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in arguments.items()}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("measure", {"label": "desk", "bbox": [340, 195, 537, 324], "image_size": [640, 480]}),
        ("measure", {"label": "desk", "known": {"reference": {"label": "cabinet", "side": "height", "length_m": 1.2}}}),
        ("distance", {"a": {"label": "desk"}, "b": [300, 440]}),
        ("will_fit", {"item": 0.5, "between": ["cabinet", {"label": "desk"}]}),
        ("run_program", {"program": "final_result = objects['a']['label']", "objects": {"a": {"label": "desk"}}}),
    ],
)
def test_json_text_gives_the_same_answer_as_json(engine, image, tool, arguments):
    arguments = {"image": image, **arguments}
    answer = engine.call(tool, arguments)["answer"]
    assert engine.call(tool, as_text(arguments))["answer"] == answer
    assert engine.call("call_tool", as_text({"name": tool, "arguments": as_text(arguments)}))["answer"] == answer


@pytest.mark.parametrize("nothing", ["", "null", None])
def test_an_empty_optional_argument_is_left_out(engine, image, nothing):
    for tool in ALL_TOOLS.values():
        optional = [name for name, field in tool.parameters.model_fields.items() if not field.is_required()]
        assert as_meant(tool.parameters, dict.fromkeys(optional, nothing)) == {}
    plain = {"image": image, "label": "desk"}
    padded = plain | {"image_size": nothing, "support": nothing, "known": {"depth_file": nothing, "pin": nothing}}
    assert engine.call("measure", padded)["answer"] == engine.call("measure", plain)["answer"]


def test_a_depth_file_inside_json_text_is_taken_in(engine, image, tmp_path, monkeypatch):
    np.save(tmp_path / "depth.npy", np.ones((48, 64)))
    monkeypatch.chdir(tmp_path)
    job_id = engine.call("camera", {"image": image, "known": '{"depth_file": "depth.npy"}'})["job_id"]
    assert engine.services.jobs.get(job_id).arguments["known"] == {"depth_file": str(tmp_path / "depth.npy")}


def test_a_learned_tool_takes_json_text(engine, image):
    teaching.learn(engine, image)
    arguments = {"image": image, "a": '{"label": "microwave"}', "b": "desk", "known": "null"}
    assert engine.call("height_ratio", arguments)["answer"] == pytest.approx(0.4, rel=0.1)


@pytest.mark.parametrize("text", ["null", "[1, 2]", '{"a": 1}', "42", "true"])
def test_a_persons_text_stays_text(text):
    for tool, name in [("solve_spatial", "question"), ("measure", "label"), ("run_program", "program")]:
        assert as_meant(ALL_TOOLS[tool].parameters, {name: text}) == {name: text}
    assert as_meant(ALL_TOOLS["reply"].parameters, {"text": text}) == {"text": text}
    assert as_meant(ALL_TOOLS["distance"].parameters, {"a": {"label": text}}) == {"a": {"label": text}}
