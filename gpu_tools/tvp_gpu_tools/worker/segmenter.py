"""SAM 2 in two halves, so that a photo is encoded once for any number of boxes."""

from pathlib import Path

import numpy as np
import torch
from transformers import Sam2Config, Sam2Model

from tvp_gpu_tools.contract.arrays import Arrays, Floats, Pixels
from tvp_gpu_tools.worker.device import Placement, to_array
from tvp_gpu_tools.worker.weights import load, preprocessing

SIDE_PX = 672
"""It was trained at 1024, which takes three times as long. At this size its windows of attention need no padding."""


class Segmenter:
    def __init__(self, folder: Path, placement: Placement) -> None:
        self._placement = placement
        self._preprocessing = preprocessing(folder)
        config = Sam2Config.from_pretrained(folder)
        config.prompt_encoder_config.image_size = SIDE_PX
        config.vision_config.backbone_feature_sizes = [[SIDE_PX // stride] * 2 for stride in (4, 8, 16)]
        self._model = load({Sam2Config: Sam2Model}, folder, torch.float32, config).to(placement.device)
        # These encodings are only for video, and would be worked out again for every photo.
        self._model.vision_encoder.neck.position_encoding.forward = lambda shape, *_: torch.zeros(()).expand(shape)
        placement.place(self._model.vision_encoder, self._model.vision_encoder.backbone.blocks)
        # The decoder is cheap, and its box prompts need full precision.
        for convolution in (self._model.mask_decoder.conv_s0, self._model.mask_decoder.conv_s1):
            convolution.to(placement.dtype)

    def encode_photo(self, pixels: Pixels) -> Arrays:
        batch = self._placement.picture(pixels, (SIDE_PX, SIDE_PX), self._preprocessing)
        levels = self._model.get_image_embeddings(batch)
        return {str(level): to_array(features, np.float16) for level, features in enumerate(levels)}

    def segment(self, encoded: Arrays, box_fraction: Floats) -> Arrays:
        device = self._placement.device
        output = self._model(
            image_embeddings=[torch.tensor(encoded[level], device=device).float() for level in sorted(encoded)],
            input_boxes=torch.tensor(box_fraction * SIDE_PX, dtype=torch.float32, device=device)[None, None],
            multimask_output=False,
        )
        return {"logits": to_array(output.pred_masks[0, 0, 0], np.float16)}
