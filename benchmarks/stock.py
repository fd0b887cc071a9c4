"""The baseline: the same checkpoints through stock transformers in float32.

Prints each photo's seconds and CPU seconds.
"""

import json
import sys
import time

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForDepthEstimation, AutoModelForZeroShotObjectDetection, AutoTokenizer, Sam2Model
from transformers.models.owlvit import OwlViTImageProcessorPil
from transformers.models.zoedepth import ZoeDepthImageProcessorPil

from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.worker.device import Placement
from tvp_gpu_tools.worker.hub import on_disk
from tvp_gpu_tools.worker.weights import preprocessing


class Stock:
    def __init__(self, networks, device="cpu"):
        detector, self.segmenter, depth = map(on_disk, networks.models[:3])
        self.placement = Placement(torch.device(device), "float32")
        families = AutoModelForZeroShotObjectDetection, Sam2Model, AutoModelForDepthEstimation
        self.owl, self.sam, self.zoe = (
            family.from_pretrained(folder, dtype=torch.float32).to(device)
            for family, folder in zip(families, (detector, self.segmenter, depth), strict=True)
        )
        self.tokenizer = AutoTokenizer.from_pretrained(detector)
        self.for_owl = OwlViTImageProcessorPil.from_pretrained(detector)
        self.for_zoe = ZoeDepthImageProcessorPil.from_pretrained(depth)

    @torch.no_grad()
    def one_pass(self, image):
        """Two labels, two masks and a depth map. SAM's own processor needs torchvision, so ours stands in."""
        device = self.placement.device
        text = self.tokenizer(["a motorcycle", "a bench"], padding="max_length", return_tensors="pt").to(device)
        self.owl(**text, **self.for_owl(image, return_tensors="pt").to(device)).logits.cpu()
        pixels = self.placement.picture(
            np.array(image.resize((1024, 1024))), (1024, 1024), preprocessing(self.segmenter)
        )
        boxes = torch.tensor([[[100.0, 100, 900, 900], [50, 200, 400, 600]]], device=device)
        self.sam(pixel_values=pixels, input_boxes=boxes, multimask_output=False).pred_masks.cpu()
        self.zoe(**self.for_zoe(image, return_tensors="pt").to(device)).predicted_depth.cpu()


if __name__ == "__main__":
    stock = Stock(Networks())
    for path in sys.argv[1:]:
        start, worked = time.perf_counter(), time.process_time()
        stock.one_pass(Image.open(path).convert("RGB"))
        print(json.dumps([time.perf_counter() - start, time.process_time() - worked]), flush=True)
