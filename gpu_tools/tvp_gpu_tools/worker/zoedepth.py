"""Running ZoeDepth."""

from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import MODEL_FOR_DEPTH_ESTIMATION_MAPPING

from tvp_gpu_tools.contract.arrays import Arrays, Pixels
from tvp_gpu_tools.worker.device import Placement, to_array
from tvp_gpu_tools.worker.weights import load, preprocessing

QUICK, IN_DETAIL = (288, 0.94), (384, 0.98)
"""The input's short side, and the factor that gives the scale of a bare photo at the size that it was trained on, which
is the second. The factors are median ratios on photos of rooms, and vary by about 2% between photos."""
HEADROOM_PX = 32
"""It puts this much of the top of any picture up to a third too near, so the photo starts below that."""
MAX_ASPECT = 2.0
"""The widest input that ZoeDepth was trained on. A wider photo is squeezed."""


class ZoeDepth:
    def __init__(self, folder: Path, placement: Placement) -> None:
        self._placement = placement
        self._preprocessing = preprocessing(folder)
        self._model = model = load(MODEL_FOR_DEPTH_ESTIMATION_MAPPING, folder, placement.loading_dtype)
        _skip_the_last_enlargement(model.relative_head)
        for layer in model.neck.fusion_stage.layers:
            # Projecting a pixel's channels gives the same before an enlargement as after it, for a quarter of the work.
            layer.residual_layer2 = nn.Sequential(layer.residual_layer2, layer.projection)
            layer.projection = nn.Identity()
        for layer in model.backbone.beit.layers:
            layer.relative_position_bias = PositionBias(layer.relative_position_bias)
        placement.place(model, model.backbone.beit.layers, model.neck, model.relative_head)
        model.to(memory_format=torch.channels_last)
        # Half precision would cut depth into steps, which ruins surface normals.
        model.metric_head.float().register_forward_pre_hook(_in_full_precision, with_kwargs=True)

    def estimate(self, pixels: Pixels, in_detail: bool) -> Arrays:
        """Depth along the optical axis, at half the resolution of the network's input."""
        # The stock processor mirrors a margin round the photo, which makes everything look smaller and so 13% too far.
        # It also enlarges portraits. Here the short side has one size, whichever way the photo is turned.
        (short, factor), step = IN_DETAIL if in_detail else QUICK, self._preprocessing["ensure_multiple_of"]
        aspects = (min(side / min(pixels.shape[:2]), MAX_ASPECT) for side in pixels.shape[:2])
        rows, columns = (round(short * aspect / step) * step for aspect in aspects)
        picture = self._placement.picture(pixels, (columns, rows), self._preprocessing)
        depth_m = self._model(pixel_values=nn.functional.pad(picture, (0, 0, HEADROOM_PX, 0), "replicate"))[0][0]
        return {"depth_m": to_array(depth_m[HEADROOM_PX // 2 :].clamp(min=0.01) * factor)}


class PositionBias(nn.Module):
    """The stock module's values, which it looks up one by one in every layer. They are windows on to a small table."""

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.table = stock.relative_position_bias_table
        self._shifts = [2 * side - 1 for side in stock.window_size]

    def forward(self, grid: tuple[int, int], *_: object, **__: object) -> torch.Tensor:
        (rows, columns), table = grid, self.table.T
        by_shift = table[None, :, :-3].unflatten(2, self._shifts)
        by_shift = nn.functional.interpolate(by_shift, (2 * rows - 1, 2 * columns - 1), mode="bilinear")[0]
        bias: torch.Tensor = table.new_empty(len(table), 1 + rows * columns, 1 + rows * columns)
        # Bias[y, x, y', x'] is by_shift[y - y', x - x'], counted from the middle.
        by_columns = by_shift.flip(1).unfold(2, columns, 1).flip(3).transpose(1, 2).contiguous()
        for row, into in enumerate(bias[:, 1:, 1:].split(columns, dim=1)):
            into.copy_(by_columns[:, :, rows - 1 - row : 2 * rows - 1 - row].flatten(2))
        # The first token is the class token.
        bias[:, 0], bias[:, :, 0], bias[:, 0, 0] = table[:, -3:-2], table[:, -2:-1], table[:, -1]
        return bias[None]


def _skip_the_last_enlargement(head: Any) -> None:
    """It adds little detail, and makes all that follows four times the work.

    The next convolution then has to reach half a pixel each way, which is the mean of a pixel and its neighbour.
    """
    head.upsample = nn.Identity()
    halved = torch.tensor([[0.5, 0, 0], [0.5, 1, 0.5], [0, 0, 0.5]])
    weight = head.conv2.weight.data
    weight.copy_(halved @ weight.float() @ halved.T)


def _in_full_precision(_: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    return args, {k: [t.float() for t in v] if isinstance(v, list) else v.float() for k, v in kwargs.items()}
