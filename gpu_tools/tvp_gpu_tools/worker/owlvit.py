"""OWL-ViT in two halves, so that a photo is encoded once for any number of labels."""

from pathlib import Path

import numpy as np
import torch
from transformers import MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING, AutoTokenizer

from tvp_gpu_tools.contract.arrays import Arrays, Pixels
from tvp_gpu_tools.worker.device import Placement, to_array
from tvp_gpu_tools.worker.weights import load, preprocessing


class OwlVit:
    def __init__(self, folder: Path, placement: Placement) -> None:
        self._placement = placement
        self._preprocessing = preprocessing(folder)
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._model = load(MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING, folder, placement.loading_dtype)
        towers = self._model.owlvit
        placement.place(self._model, towers.vision_model.encoder, towers.text_model.encoder)
        # In half precision the heads would round a box to several pixels.
        self._model.box_head.float()
        self._model.class_head.float()

    def encode_photo(self, pixels: Pixels) -> Arrays:
        model, (height, width) = self._model, pixels.shape[:2]
        side = model.config.vision_config.image_size
        grid = model.image_embedder(self._placement.picture(pixels, (side, side), self._preprocessing))[0].float()
        patches = grid.flatten(1, 2)
        centre, size = model.box_predictor(patches, grid)[0].split(2, dim=-1)
        head = model.class_head
        return {
            "boxes_xyxy": to_array(torch.cat([centre - size / 2, centre + size / 2], -1)) * ([width, height] * 2),
            "embeddings": to_array(torch.nn.functional.normalize(head.dense0(patches[0]), dim=-1), np.float16),
            "shift": to_array(head.logit_shift(patches[0])[:, 0]),
            "scale": to_array(head.elu(head.logit_scale(patches[0]))[:, 0] + 1),
        }

    def encode_labels(self, labels: list[str]) -> Arrays:
        length = self._model.config.text_config.max_position_embeddings
        tokens = self._tokenizer(labels, padding="max_length", truncation=True, max_length=length, return_tensors="pt")
        towers = self._model.owlvit
        text = towers.text_projection(towers.text_model(**tokens.to(self._placement.device)).pooler_output)
        return {"embeddings": to_array(torch.nn.functional.normalize(text.float(), dim=-1))}
