"""Metric depth from one photo."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForDepthEstimation

from tvp_gpu_tools.arrays import Arrays, Pixels
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.worker.device import Placement, to_array
from tvp_gpu_tools.worker.weights import preprocessing

MAX_ASPECT = 3.0


class DepthEstimator:
    def __init__(self, folder: Path, placement: Placement) -> None:
        self._placement = placement
        self._preprocessing = preprocessing(folder)
        self._model = AutoModelForDepthEstimation.from_pretrained(folder, dtype=placement.dtype).to(placement.device)
        if getattr(self._model.config, "depth_estimation_type", "metric") != "metric":
            raise UserError("bad_input", "The depth model gives no metres; set TVP_DEPTH_MODEL to a metric one.")
        self._is_zoe = self._model.config.model_type == "zoedepth"
        if self._is_zoe:
            # Half precision would cut depth into steps, which ruins surface normals.
            self._model.metric_head.float().register_forward_pre_hook(_in_full_precision, with_kwargs=True)

    def estimate(self, pixels: Pixels) -> Arrays:
        """Depth along the optical axis, at the network's own resolution."""
        # ZoeDepth is wrong along its input's border, so its authors mirror a margin outwards.
        margin_y, margin_x = (int(3 * math.sqrt(side / 2)) * self._is_zoe for side in pixels.shape[:2])
        padded = np.pad(pixels, ((margin_y, margin_y), (margin_x, margin_x), (0, 0)), mode="reflect")
        height, width = padded.shape[:2]
        # The short side gets the trained size whichever way the photo is turned; the stock processor enlarges portraits.
        trained = min(self._preprocessing["size"].values())
        scale = min(trained / min(height, width), trained * MAX_ASPECT / max(height, width))
        step = self._preprocessing.get("ensure_multiple_of", 1)
        columns, rows = (max(1, round(side * scale / step)) * step for side in (width, height))
        output = self._model(pixel_values=self._placement.picture(padded, (columns, rows), self._preprocessing))
        depth = torch.nn.functional.interpolate(output.predicted_depth[None].float(), (height, width), mode="bilinear")
        depth = depth[..., margin_y : height - margin_y, margin_x : width - margin_x]
        depth = torch.nn.functional.interpolate(depth, scale_factor=min(scale, 1.0), mode="bilinear")
        return {"depth_m": to_array(depth[0, 0].clamp(min=0.01))}


def _in_full_precision(_: torch.nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    return args, {k: [t.float() for t in v] if isinstance(v, list) else v.float() for k, v in kwargs.items()}
