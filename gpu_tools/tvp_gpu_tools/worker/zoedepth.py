"""Running ZoeDepth."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from transformers import MODEL_FOR_DEPTH_ESTIMATION_MAPPING

from tvp_gpu_tools.contract.arrays import Arrays, Pixels
from tvp_gpu_tools.worker.device import Placement, to_array
from tvp_gpu_tools.worker.weights import load, preprocessing

MAX_ASPECT = 2.0
"""The widest input that ZoeDepth was trained on. A wider photo is squeezed."""


class ZoeDepth:
    def __init__(self, folder: Path, placement: Placement) -> None:
        self._placement = placement
        self._preprocessing = preprocessing(folder)
        self._model = load(MODEL_FOR_DEPTH_ESTIMATION_MAPPING, folder, placement.dtype).to(placement.device)
        self._model.to(memory_format=torch.channels_last)
        # Half precision would cut depth into steps, which ruins surface normals.
        self._model.metric_head.float().register_forward_pre_hook(_for_the_metric_head, with_kwargs=True)
        # Keeping every layer's position bias takes 450 MB a picture shape, which only a GPU can spare.
        for layer in self._model.backbone.modules() if placement.device.type == "cuda" else ():
            if bias := getattr(layer, "relative_position_bias", None):
                bias.forward = lru_cache(2)(bias.forward)

    def estimate(self, pixels: Pixels) -> Arrays:
        """Depth along the optical axis, at the network's own resolution."""
        # The stock processor mirrors a margin round the photo, which makes everything look smaller and so 13% too far.
        # It also enlarges portraits. Here the short side gets the trained size, whichever way the photo is turned.
        short, step = min(self._preprocessing["size"].values()), self._preprocessing["ensure_multiple_of"]
        aspects = (min(side / min(pixels.shape[:2]), MAX_ASPECT) for side in pixels.shape[:2])
        rows, columns = (round(short * aspect / step) * step for aspect in aspects)
        output = self._model(pixel_values=self._placement.picture(pixels, (columns, rows), self._preprocessing))
        return {"depth_m": to_array(output.predicted_depth[0].clamp(min=0.01))}


def _for_the_metric_head(
    _: torch.nn.Module, args: Any, kwargs: dict[str, torch.Tensor]
) -> tuple[Any, dict[str, torch.Tensor]]:
    """Its last input has just been enlarged twofold, which adds little detail and makes it four times the work."""
    kwargs["outconv_activation"] = torch.nn.functional.avg_pool2d(kwargs["outconv_activation"].float(), 2)
    return args, {k: [t.float() for t in v] if isinstance(v, list) else v.float() for k, v in kwargs.items()}
