"""ZoeDepth with both its heads, for rooms and for streets. It gives metres, and knows nothing of the lens."""

import math
from typing import Any

from tvp_gpu_tools.networks.adapters.roles import DepthAdapter

SCALE_SIGMA = 0.15
"""From laser-scanned rooms of kinds that it was not trained on. On its own NYU rooms, half of this would do."""
ZOOM_EXPONENT = 0.67
"""It takes a longer lens for a nearer scene: a 2x crop brings its depths to 2 ** -0.67 of what they were."""
USUAL_LENSES = 0.1
"""How far a lens can be from the usual one, in log focal length, before the scale needs correcting."""
USUAL_ROOM_M, LARGEST_ROOM_M = 5.0, 12.0
"""It shrinks a hall towards the rooms that it was trained on. Only its head for streets sees beyond the second."""
HALL_SIGMA = 0.3
"""For each unit by which the logarithm of a room's depth is more than usual."""


def _has_config(config: Any) -> bool:
    heads = [head["name"] for head in config["bin_configurations"]]
    return (config["model_type"], heads) == ("zoedepth", ["nyu", "kitti"])


def _scale_error(log_zoom: float) -> tuple[float, float]:
    unusual = math.copysign(max(abs(log_zoom) - USUAL_LENSES, 0), log_zoom)
    return ZOOM_EXPONENT * unusual, math.hypot(SCALE_SIGMA, unusual / 4)


def _size_error(far_m: float) -> float:
    return HALL_SIGMA * math.log(far_m / USUAL_ROOM_M) if USUAL_ROOM_M < far_m < LARGEST_ROOM_M else 0.0


ZOEDEPTH = DepthAdapter(
    hub_id="Intel/zoedepth-nyu-kitti",
    has_config=_has_config,
    depth_sigma=0.05,
    scale_error=_scale_error,
    size_error=_size_error,
)
