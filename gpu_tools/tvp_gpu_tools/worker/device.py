"""Choosing where networks run and in which precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from tvp_gpu_tools.contract.arrays import Floats, Pixels
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.worker.int8 import quantise


@dataclass(frozen=True)
class Placement:
    device: torch.device
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        """Of what passes between layers."""
        dtype: torch.dtype = torch.float32 if self.precision == "int8" else getattr(torch, self.precision)
        return dtype

    @property
    def loading_dtype(self) -> torch.dtype:
        """Weights that are about to be rounded to a byte need not take four meanwhile."""
        return torch.float16 if self.precision == "int8" else self.dtype

    def place(self, model: torch.nn.Module, *heavy_parts: torch.nn.Module) -> None:
        if self.precision == "int8":
            for part in heavy_parts:
                quantise(part)
        model.to(self.device, self.dtype)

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
    if networks.precision == "int8" and not _has_int8(device):
        raise UserError("bad_input", "int8 needs an x86 CPU with AVX2; set TVP_DEVICE=cpu, or TVP_PRECISION=auto.")
    return Placement(device, _fastest(device) if networks.precision == "auto" else networks.precision)


def _fastest(device: torch.device) -> str:
    """By what a CPU has instructions for. A GPU is fast enough in float32, and bf16 would only add error."""
    if _has_int8(device):
        return "int8"
    return "bfloat16" if _has_onednn(device) and torch.ops.mkldnn._is_mkldnn_bf16_supported() else "float32"


def _has_int8(device: torch.device) -> bool:
    return _has_onednn(device) and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def _has_onednn(device: torch.device) -> bool:
    return device.type == "cpu" and bool(torch.backends.mkldnn.is_available())
