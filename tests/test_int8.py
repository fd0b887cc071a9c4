"""The worker's own layers against torch's and transformers', with random weights.

Collecting the tests must not import torch, so each imports what it needs.
"""

import subprocess
import sys

import pytest

from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.settings import Networks

LARGEST_SUMS = """
import runpy, sys, torch
int8 = runpy.run_path(sys.argv[1])
for layer, shape in ((torch.nn.Linear(64, 32), (32, 64)), (torch.nn.Conv2d(64, 32, 3), (1, 64, 8, 8))):
    torch.nn.init.ones_(layer.weight)
    exact = (model := torch.nn.Sequential(layer))(torch.ones(shape))
    int8["quantise"](model)
    torch.testing.assert_close(model(torch.ones(shape)), exact, rtol=0.01, atol=0)
"""


def precision_of(**settings):
    from tvp_gpu_tools.worker.device import choose

    return choose(Networks(**settings)).precision


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    with torch.no_grad():
        yield torch


@pytest.fixture
def int8():
    from tvp_gpu_tools.worker import int8

    if precision_of(device="cpu") != "int8":
        pytest.skip("int8 needs an x86 CPU with AVX2")
    return int8


def test_a_token_keeps_its_precision_beside_far_larger_ones_and_an_empty_one(torch, int8):
    layer, tokens = torch.nn.Linear(96, 40), torch.randn(2, 3, 96) * torch.tensor([[1000.0], [1], [0]])
    errors = (int8.Linear(layer)(tokens) - layer(tokens)).norm(dim=-1) / layer(tokens).norm(dim=-1)
    assert errors.max() < 0.02


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 5), (1, -5), (0, 0)])
def test_a_convolution_is_close_right_up_to_its_padding(torch, int8, scale, offset):
    layer, features = torch.nn.Conv2d(24, 16, 3, 2, 1), torch.randn(1, 24, 5, 7) * scale + offset
    assert (int8.Convolution(layer)(features) - layer(features)).norm() < 0.02 * layer(features).norm()


def test_the_largest_sums_do_not_overflow_without_vnni(int8, monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    subprocess.run([sys.executable, "-c", LARGEST_SUMS, int8.__file__], check=True)


@pytest.mark.parametrize("grid", [(3, 5), (6, 2)])
def test_the_position_bias_is_the_stock_one(torch, grid):
    from transformers.models.beit.modeling_beit import BeitConfig, BeitRelativePositionBias

    from tvp_gpu_tools.worker.zoedepth import PositionBias

    stock = BeitRelativePositionBias(BeitConfig(image_size=64, num_attention_heads=3))
    stock.relative_position_bias_table.normal_()
    torch.testing.assert_close(PositionBias(stock)(grid), stock(grid))


@pytest.mark.parametrize(
    ("features", "has_bf16", "precision"),
    [("AVX2", False, "int8"), ("AVX512", True, "int8"), ("SVE256", True, "bfloat16"), ("DEFAULT", False, "float32")],
)
def test_precision_follows_from_the_cpus_features(torch, monkeypatch, features, has_bf16, precision):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: features)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: has_bf16, raising=False)
    assert precision_of(device="cpu") == precision
    assert precision_of(device="cpu", precision="float16") == "float16"


def test_int8_on_a_gpu_is_refused_with_its_fix():
    with pytest.raises(UserError, match="TVP_DEVICE=cpu"):
        precision_of(device="cuda", precision="int8")
