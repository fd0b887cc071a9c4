"""Layers that multiply in 8-bit integers, through the oneDNN inside torch. They need no calibration and no export."""

import math

import torch
from torch import nn

MOST_WEIGHT = 63
"""Without VNNI, two products of a byte and a weight are added in 16 bits, which larger weights would overflow. Every
CPU gets the same weights, and so the same sums."""
TINY = 1e-12
AS_FLOATS: tuple[object, ...] = (1.0, 0, torch.float32, "none", [], "")
"""oneDNN's arguments for a result that is not rounded again and has no activation."""


def quantise(part: nn.Module) -> None:
    """Replaces every linear layer and plain convolution in it, one at a time, so that no second copy is held."""
    for name in [name for name, _ in part.named_children()]:
        child = getattr(part, name)
        if isinstance(child, nn.Linear):
            setattr(part, name, Linear(child))
        elif isinstance(child, nn.Conv2d):
            setattr(part, name, Convolution(child))
        else:
            quantise(child)


class _Layer(nn.Module):
    def _round(self, layer: nn.Linear | nn.Conv2d) -> torch.Tensor:
        """The weights, in whole steps. Each output has a step of its own."""
        weight = layer.weight.detach().float().flatten(1)
        self._steps = _largest(weight)[:, 0] / MOST_WEIGHT
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach().float()
        return (weight / self._steps[:, None]).round_().to(torch.int8).view(layer.weight.shape)


class Linear(_Layer):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.onednn.qlinear_prepack(self._round(layer), None)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """Each token has a step of its own too, as a few of a transformer's are far larger than the rest."""
        rows = tokens.reshape(-1, tokens.shape[-1])
        steps = _largest(rows) / 127
        rounded = (rows / steps).add_(128.5).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, self._packed, self._steps, self._zeros, None, *AS_FLOATS
        )
        return torch.addcmul(self._bias, sums, steps, out=sums).view(*tokens.shape[:-1], -1)


class Convolution(_Layer):
    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self._shape = (layer.stride, layer.padding, layer.dilation, layer.groups)
        self._packed = torch.ops.onednn.qconv_prepack(self._round(layer), self._steps, 1.0, 0, *self._shape, None)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        low, high = min(float(features.amin()), 0), max(float(features.amax()), TINY)
        step = (high - low) / 254
        zero = math.ceil(-low / step)
        rounded = (features / step).add_(zero + 0.5).to(torch.uint8, memory_format=torch.channels_last)
        sums: torch.Tensor = torch.ops.onednn.qconv_pointwise(
            rounded, step, zero, self._packed, self._steps, self._zeros, self._bias, *self._shape, *AS_FLOATS
        )
        return sums


def _largest(rows: torch.Tensor) -> torch.Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=TINY)
