"""A `local:` language model, with or without eyes."""

import io
from pathlib import Path
from typing import Any

from PIL import Image
from transformers import (
    PROCESSOR_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
    AutoTokenizer,
)

from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.worker.device import Placement


class Chat:
    def __init__(self, folder: Path, placement: Placement) -> None:
        self._placement = placement
        config = AutoConfig.from_pretrained(folder)
        self._sees = hasattr(config, "vision_config")
        self._processor = (_for_pictures(config) if self._sees else AutoTokenizer).from_pretrained(folder)
        family = AutoModelForImageTextToText if self._sees else AutoModelForCausalLM
        self._model = family.from_pretrained(folder, dtype=placement.dtype).to(placement.device)

    def generate(self, text: str, jpegs: list[bytes], max_tokens: int, max_seconds: float) -> tuple[str, int, int]:
        """The reply, with the number of tokens read and written."""
        if jpegs and not self._sees:
            raise UserError("provider_error", "This local model cannot see pictures; name a vision-language model.")
        parts: list[dict[str, object]] = [{"type": "image", "image": Image.open(io.BytesIO(data))} for data in jpegs]
        content = [*parts, {"type": "text", "text": text}] if self._sees else text
        inputs = self._processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(self._placement.device)
        read = inputs["input_ids"].shape[1]
        written = self._model.generate(**inputs, max_new_tokens=max_tokens, max_time=max_seconds)[0, read:]
        return self._processor.decode(written, skip_special_tokens=True).strip(), read, len(written)


def _for_pictures(config: Any) -> Any:
    """The model's processor class without its part for video, which needs torchvision."""
    stock = PROCESSOR_MAPPING[type(config)]
    if "video_processor" not in (parts := stock.get_attributes()):
        return AutoProcessor
    kept = [part for part in parts if part != "video_processor"]
    return type(stock.__name__, (stock,), {"get_attributes": classmethod(lambda _: kept)})
