"""Reading a model's files."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers import AutoConfig

from tvp_gpu_tools.contract.errors import UserError

TENSORS_AT_ONCE = 40


def load(families: Any, folder: Path, dtype: torch.dtype, config: Any = None) -> Any:
    """A part at a time. The stock loader keeps the whole file mapped, which triples a half-precision model."""
    config, state = config or AutoConfig.from_pretrained(folder), {}
    for path in folder.glob("*.safetensors"):
        with safe_open(path, "pt") as file:
            names = file.keys()
        for start in range(0, len(names), TENSORS_AT_ONCE):
            with safe_open(path, "pt") as file:
                for name in names[start : start + TENSORS_AT_ONCE]:
                    tensor = file.get_tensor(name)
                    state[name] = tensor.to(dtype if tensor.is_floating_point() else tensor.dtype, copy=True)
    if not state or type(config) not in families:
        raise UserError("bad_input", f"{folder} holds no safetensors of the right kind of model; check the settings.")
    return families[type(config)].from_pretrained(None, config=config, state_dict=state, dtype=dtype)


def preprocessing(folder: Path) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads((folder / "preprocessor_config.json").read_bytes())
    return settings
