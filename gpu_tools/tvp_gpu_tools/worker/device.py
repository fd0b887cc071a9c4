"""Choosing where networks run and in which precision."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.networks.settings import Networks


@dataclass(frozen=True)
class Placement:
    device: torch.device
    dtype: torch.dtype

    def picture(self, pixels: Pixels, size: tuple[int, int], preprocessing: dict[str, Any]) -> torch.Tensor:
        """A normalised batch of one, resized here because the stock processors for SAM 2 need torchvision."""
        batch = torch.tensor(pixels, device=self.device if self.device.type == "cuda" else None)
        batch = batch.permute(2, 0, 1)[None].float() / 255
        mode = "bicubic" if preprocessing.get("resample") == 3 else "bilinear"
        batch = torch.nn.functional.interpolate(batch, size[::-1], mode=mode, antialias=True)
        mean, std = (batch.new_tensor(preprocessing[key]).view(1, 3, 1, 1) for key in ("image_mean", "image_std"))
        return ((batch - mean) / std).to(self.device, self.dtype)


def to_array(tensor: torch.Tensor, dtype: type[np.floating[Any]] = np.float32) -> Floats:
    return tensor.float().cpu().numpy().astype(dtype)


def choose(networks: Networks) -> Placement:
    name = networks.device
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    device = torch.device(name)
    if networks.precision != "auto":
        return Placement(device, getattr(torch, networks.precision))
    if device.type == "cuda":
        halved = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        halved = device.type == "cpu" and _matmul_seconds(torch.bfloat16) < 0.8 * _matmul_seconds(torch.float32)
    return Placement(device, torch.bfloat16 if halved else torch.float32)


def _matmul_seconds(dtype: torch.dtype) -> float:
    """bf16 is several times faster on CPUs that have instructions for it, and far slower on the others."""
    matrix = torch.ones(512, 512, dtype=dtype)
    times = []
    for _ in range(6):
        start = time.perf_counter()
        torch.nn.functional.linear(matrix, matrix)
        times.append(time.perf_counter() - start)
    return min(times)
