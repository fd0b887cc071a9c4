import json
from dataclasses import replace

import pytest

from rendered import Eyes
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.adapters.owlvit import OWLVIT
from tvp_gpu_tools.networks.adapters.supported import DEPTH_MODELS, DETECTORS, adapters_for
from tvp_gpu_tools.networks.adapters.zoedepth import ZOEDEPTH
from tvp_gpu_tools.networks.perception import start_worker
from tvp_gpu_tools.networks.settings import REVISIONS, Networks
from tvp_gpu_tools.scene.scene import Scene

BOTH_HEADS = {"model_type": "zoedepth", "bin_configurations": [{"name": "nyu"}, {"name": "kitti"}]}
BASE_32 = {"model_type": "owlvit", "vision_config": {"patch_size": 32, "hidden_size": 768}}


def folder_with(config, folder):
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("depth_model", "apple/DepthPro-hf"),
        ("depth_model", "Intel/dpt-large"),
        ("depth_model", "Intel/zoedepth-kitti"),
        ("detector", "google/owlv2-base-patch16-ensemble"),
    ],
)
def test_another_network_is_refused_by_name_before_there_is_a_worker(setting, name):
    with pytest.raises(UserError, match=f"'{name}'.* TVP_{setting.upper()} to {getattr(Networks(), setting)}"):
        start_worker(Networks(**{setting: name}))


@pytest.mark.parametrize(
    ("setting", "config"),
    [
        ("depth_model", {"model_type": "depth_anything", "depth_estimation_type": "metric"}),
        ("depth_model", BOTH_HEADS | {"bin_configurations": [{"name": "kitti"}]}),
        ("depth_model", BASE_32),
        ("detector", BASE_32 | {"model_type": "owlv2"}),
        ("detector", BASE_32 | {"vision_config": {"patch_size": 14, "hidden_size": 1024}}),
        ("detector", []),
    ],
)
def test_a_folder_with_another_network_is_refused_whatever_it_is_called(tmp_path, setting, config):
    folder = folder_with(config, tmp_path / getattr(Networks(), setting).partition("/")[2])
    with pytest.raises(UserError, match="supported"):
        start_worker(Networks(**{setting: folder}))


def test_a_copy_in_a_folder_is_known_by_its_config(tmp_path):
    detector, depth_model = folder_with(BASE_32, tmp_path / "a"), folder_with(BOTH_HEADS, tmp_path / "b")
    assert adapters_for(Networks(detector=detector, depth_model=depth_model)) == (OWLVIT, ZOEDEPTH)


def test_every_default_and_supported_network_is_pinned():
    assert {*Networks().models, *(adapter.hub_id for adapter in (*DETECTORS, *DEPTH_MODELS))} == set(REVISIONS)


def test_geometry_takes_its_thresholds_and_doubts_from_the_adapters(room):
    eyes = Eyes(room)
    assert Scene(room.photo, eyes).find("desk")
    eyes.detector = replace(OWLVIT, present_score=0.9)
    eyes.depth_model = replace(ZOEDEPTH, scale_error=lambda _: (0.5, 0.005), size_error=lambda _: 0.0)
    scene = Scene(room.photo, eyes)
    assert scene.find("desk") == []
    assert scene.scale.factor == pytest.approx(1.65, rel=0.02)
