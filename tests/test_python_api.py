import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import teaching
from rendered import Eyes
from tvp_engine import TVP, UserError, services

QUESTION = "How tall is the cabinet?"


@pytest.fixture(autouse=True)
def _rendered(monkeypatch, room, tmp_path):
    monkeypatch.setattr(services, "Perception", lambda *_: Eyes(room))
    monkeypatch.setenv("TVP_HOME", str(tmp_path / "home"))


def scripted(*replies):
    def model(prompt, pictures):
        model.heard.append((prompt, pictures))
        return replies[len(model.heard) - 1]

    model.heard = []
    return model


def test_the_pages_examples_run(monkeypatch, tmp_path, image, draft, review):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    shutil.copy(image, tmp_path)
    monkeypatch.chdir(tmp_path)
    model = scripted(draft(), review())
    names = {"my_model": SimpleNamespace(generate=lambda prompt, images: model(prompt, images))}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["low_m"] < 0.75 < names["high_m"]
    assert names["box"]["status"] == "done"
    assert (names["result"]["answer"], names["learned"]["answer"]) == (pytest.approx(1.1, rel=0.03), "nothing")
    assert model.heard[0][1][0].startswith(b"\xff\xd8")


def test_paths_tuples_and_arrays_are_arguments(image, room):
    with TVP() as tvp:
        plain = tvp.call("depth", image, bbox=room.bbox("desk"))["answer"]
        assert (
            tvp.call("depth", Path(image), bbox=np.array(room.bbox("desk")), image_size=(640, 480))["answer"] == plain
        )


@pytest.mark.parametrize(
    ("attempt", "code"),
    [
        (lambda tvp, image: tvp.solve(image, QUESTION), "needs_model"),
        (lambda tvp, image: tvp.call("mesure", image), "not_found"),
        (lambda tvp, image: tvp.call("measure", image, lable="desk"), "bad_input"),
        (lambda tvp, image: tvp.call("camera", object()), "bad_input"),
        (lambda tvp, image: tvp.call("run_program", image, program="final_result = 1 / 0"), "program_error"),
        (lambda tvp, image: TVP(modle="relay"), "bad_input"),
    ],
)
def test_failures_are_raised_with_their_code(image, attempt, code):
    with TVP() as tvp, pytest.raises(UserError) as raised:
        attempt(tvp, image)
    assert raised.value.code == code


def test_a_malformed_reply_gets_one_more_try(image, draft, review):
    model = scripted("Sure!", draft(), review(), "no", "no")
    with TVP(model=model) as tvp:
        assert tvp.solve(image, QUESTION)["answer"] == pytest.approx(1.1, rel=0.03)
        assert "not a JSON object" in model.heard[1][0]
        with pytest.raises(UserError) as raised:
            tvp.solve(image, "Which is nearer, the desk or the cabinet?")
    assert (raised.value.code, len(model.heard)) == ("bad_reply", 5)


def test_a_tool_is_learned_and_called(engine, image):
    teaching.teach(engine, image)
    with TVP(model=scripted(json.dumps(teaching.proposal()), json.dumps({"programs": [teaching.REWRITE]}))) as tvp:
        assert tvp.call("evolve_library")["outcome"] == "learned"
        assert tvp.tools()[-1] == "height_ratio"
        assert tvp.call("height_ratio", image, a="microwave", b="desk")["answer"] == pytest.approx(0.4, rel=0.1)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, tvp_engine; sys.exit(bool({'numpy', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
