"""The real networks, on scikit-image's motorcycle photo."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from mcp import Client, StdioServerParameters
from PIL import Image
from skimage.data import stereo_motorcycle

from teaching import reply_to
from tvp_engine.engine import Engine
from tvp_engine.services import Services
from tvp_engine.settings import load_settings
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.networks.settings import REVISIONS, Networks
from tvp_gpu_tools.photos.photo import open_photo

pytestmark = pytest.mark.networks
# Middlebury's calibration, as scikit-image documents it for its reduced copy.
FOCAL_PX, BASELINE_M, DISPARITY_OFFSET_PX = 994.978, 0.193001, 31.086


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def motorcycle(home):
    Image.fromarray(stereo_motorcycle()[0]).save(home / "motorcycle.png")
    return str(home / "motorcycle.png")


@pytest.fixture(scope="module")
def real(home):
    engine = Engine(
        Services(
            load_settings(
                home=home, model="relay", vqa_model="local:HuggingFaceTB/SmolVLM-256M-Instruct", max_reply_tokens=8
            )
        )
    )
    yield engine
    engine.services.close()


def command(home, *words, text=None):
    return subprocess.run(
        [sys.executable, "-m", "tvp_mcp", *words, "--home", str(home)], capture_output=True, text=True, input=text
    )


@pytest.mark.anyio
async def test_a_question_is_answered_over_stdio_with_no_key(home, motorcycle):
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "tvp_mcp", "serve"], env=os.environ | {"TVP_HOME": str(home)}
    )
    heard = []

    async def listen(progress, total, message):
        heard.append(message)

    async def call(tool, **arguments):
        result = await client.call_tool(tool, arguments, progress_callback=listen)
        if result.structured_content["status"] == "running":
            return await call("get_result", job_id=result.structured_content["job_id"])
        return result

    draft = {"answer_type": "number", "unit": "m", "estimate": 2.5}
    draft["programs"] = ["final_result = measure(image, 'motorcycle')['camera_distance_m']"]
    async with Client(server) as client:
        step = await call("solve_spatial", image=motorcycle, question="How far away is the motorcycle?")
        for text in (draft, {"ratings": [9], "answer": 2.5}):
            step = await call("reply", **reply_to(step.structured_content, json.dumps(text)))

    true_m = FOCAL_PX * BASELINE_M / (np.median(stereo_motorcycle()[2][200:330, 250:480]) + DISPARITY_OFFSET_PX)
    measured = step.structured_content["measured"]
    assert measured["interval"][0] < true_m < measured["interval"][1]
    assert measured["value"] == pytest.approx(true_m, rel=0.4)
    assert step.structured_content["program"] == draft["programs"][0]
    assert step.content[1].type == "image"
    assert any("depth" in message for message in heard), heard


def test_loc_gives_one_box_for_an_object_and_none_for_an_absent_one(real, motorcycle):
    def loc(label):
        return real.call("loc", {"image": motorcycle, "object_prompt": label})["answer"]

    ((left, top, right, bottom),) = loc("motorcycle")
    assert left < 200 < 600 < right
    assert top < 150 < 400 < bottom
    assert [loc(label) for label in ("giraffe", "sofa", "bathtub")] == [[], [], []]


def test_a_second_question_runs_no_image_encoder_even_after_a_restart(real, home, motorcycle):
    real.call("measure", {"image": motorcycle, "label": "motorcycle"})
    fresh = Engine(Services(load_settings(home=home)))
    try:
        assert fresh.call("measure", {"image": motorcycle, "label": "motorcycle"})["status"] == "done"
        assert not fresh.services.perception.worker.calls
        fresh.call("loc", {"image": motorcycle, "object_prompt": "wooden bench"})
        assert (
            fresh.call("measure", {"image": motorcycle, "label": "wheel", "bbox": [510, 250, 690, 450]})["status"]
            == "done"
        )
        assert set(fresh.services.perception.worker.calls) == {"encode_labels", "segment"}
    finally:
        fresh.services.close()


def test_a_sensor_depth_map_takes_over(real, home, motorcycle):
    depth_m = FOCAL_PX * BASELINE_M / (stereo_motorcycle()[2] + DISPARITY_OFFSET_PX)
    np.save(home / "depth.npy", depth_m)
    call = {"image": motorcycle, "bbox": [380, 200, 420, 240], "known": {"depth_file": str(home / "depth.npy")}}
    assert real.call("depth", call)["answer"] == pytest.approx(depth_m[220, 400], rel=0.005)


def test_a_killed_worker_comes_back_and_embeds_by_meaning(real):
    perception = real.services.perception
    tall = perception.embed("how tall is X")
    os.kill(perception.worker.pid, signal.SIGTERM)
    assert tall @ perception.embed("what is height of X") > tall @ perception.embed("what colour is X")


def test_a_local_model_answers_vqa(real, motorcycle):
    result = real.call(
        "vqa", {"image": motorcycle, "question": "What colour is the motorcycle?", "bbox": [300, 150, 520, 260]}
    )
    assert "red" in result["answer"].lower()
    assert real.services.calls.usage(result["job_id"])["output_tokens"] > 0


def test_a_role_can_be_a_local_folder_and_a_wrong_one_is_named(home, motorcycle, tmp_path):
    from huggingface_hub import hf_hub_download

    detector = Networks().detector
    folder = os.path.dirname(hf_hub_download(detector, "config.json", revision=REVISIONS[detector]))  # noqa: PTH120
    perception = Perception(Networks(detector=folder, segmenter=str(tmp_path / "missing")), tmp_path)
    try:
        assert perception.scored_boxes(open_photo(motorcycle), ("motorcycle",))[1].max() > 0.2
        with pytest.raises(UserError, match="is not a folder"):
            perception.mask(open_photo(motorcycle), np.array([100, 100, 300, 300]))
    finally:
        perception.worker.stop()


def test_the_command_line_calls_runs_asks_and_relays(home, motorcycle, tmp_path):
    called = command(home, "call", "measure", motorcycle, "label=motorcycle", "--picture", str(tmp_path / "out.png"))
    assert called.stdout.startswith("The motorcycle is")
    assert Image.open(tmp_path / "out.png").width == 1024

    program = "\ufefffinal_result = len(loc(image, 'motorcycle'))\r\n"
    (tmp_path / "count.py").write_bytes(program.encode())
    assert json.loads(command(home, "run", motorcycle, str(tmp_path / "count.py"), "--json").stdout)["answer"] == 1

    asked = command(home, "ask", motorcycle, "What colour is it?")
    assert (asked.returncode, "tvp-mcp relay" in asked.stdout) == (3, True)
    (request,) = json.loads(command(home, "relay", "--json").stdout)["requests"]
    seen = ["--seen", reply_to(request, "")["seen"]]
    replied = command(
        home, "relay", request["request_id"], "-", *seen, text='{"answer_type": "text", "estimate": "red"}'
    )
    assert replied.stdout == "The answer is red, judged by eye.\n"

    failed = command(home, "ask", "nowhere.jpg", "How tall?")
    assert (failed.returncode, failed.stderr.count("\n"), failed.stdout) == (1, 1, "")


def test_the_demo_answers_from_the_starter_library_and_saves_a_picture(home, tmp_path):
    command = [sys.executable, "-m", "tvp_mcp", "demo", "--home", home, "--picture", tmp_path / "demo.png", "--json"]
    answers = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["answers"]
    assert [each["usage"]["model_calls"] for each in answers] == [0] * 3
    assert answers[0]["interval"][0] < 1.1 < answers[0]["interval"][1]
    assert Image.open(tmp_path / "demo.png").width >= 741
