"""From a setting to its adapter. A network that has none is refused, with nothing downloaded."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.adapters.owlvit import OWLVIT
from tvp_gpu_tools.networks.adapters.roles import Adapter, DepthAdapter, DetectorAdapter
from tvp_gpu_tools.networks.adapters.zoedepth import ZOEDEPTH
from tvp_gpu_tools.networks.settings import Networks

DETECTORS = (OWLVIT,)
DEPTH_MODELS = (ZOEDEPTH,)
Role = TypeVar("Role", bound=Adapter)


def adapters_for(networks: Networks) -> tuple[DetectorAdapter, DepthAdapter]:
    return (
        _adapter(networks.detector, DETECTORS, "detector", "TVP_DETECTOR"),
        _adapter(networks.depth_model, DEPTH_MODELS, "depth model", "TVP_DEPTH_MODEL"),
    )


def _adapter(name: str, adapters: Sequence[Role], role: str, variable: str) -> Role:
    folder = Path(name).expanduser()
    for adapter in adapters:
        if _holds(folder, adapter) if folder.is_dir() else name == adapter.hub_id:
            return adapter
    cause = "holds no config.json of" if folder.is_dir() else "is not a folder, nor"
    supported = " or ".join(adapter.hub_id for adapter in adapters)
    raise UserError(
        "bad_input",
        f"'{name}' {cause} a supported {role}; set {variable} to {supported}, or to a folder with a copy of it.",
    )


def _holds(folder: Path, adapter: Adapter) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):  # Another network's config has other fields.
        return adapter.has_config(json.loads((folder / "config.json").read_bytes()))
    return False
