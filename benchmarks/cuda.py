"""The networks on CUDA against the CPU and against `stock.py`, with random weights so that nothing is downloaded.

cuda.py DETECTOR SEGMENTER DEPTH_MODEL: each a folder with that model's files, apart from its weights.
"""

import shutil
import statistics
import sys
import tempfile
import time

import numpy as np
import torch
from PIL import Image
from transformers import (
    AutoConfig,
    AutoModelForDepthEstimation,
    AutoModelForZeroShotObjectDetection,
    Sam2Config,
    Sam2Model,
)

from stock import Stock
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.worker.tasks import Tasks

BOXES = np.array([[0.1, 0.1, 0.9, 0.9], [0.05, 0.2, 0.4, 0.6]])


def with_random_weights(sources, scratch):
    torch.manual_seed(0)
    models = {
        "detector": AutoModelForZeroShotObjectDetection.from_config(AutoConfig.from_pretrained(sources[0])),
        "segmenter": Sam2Model(Sam2Config.from_pretrained(sources[1])),
        "depth_model": AutoModelForDepthEstimation.from_config(AutoConfig.from_pretrained(sources[2])),
    }
    for (name, model), source in zip(models.items(), sources, strict=True):
        for layer in model.modules():  # The stock initial weights give outputs that hardly depend on the photo.
            if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d | torch.nn.ConvTranspose2d):
                layer.reset_parameters()
        model.save_pretrained(shutil.copytree(source, f"{scratch}/{name}"))
    return {name: f"{scratch}/{name}" for name in models}


def one_pass(tasks, pixels):
    seen, encoded = tasks.encode_for_detection(pixels), tasks.encode_for_masks(pixels)
    return {
        "boxes": seen["boxes_xyxy"],
        "scores": seen["embeddings"].astype(float) @ tasks.encode_labels(["a motorcycle", "a bench"])["embeddings"].T,
        "masks": np.array([tasks.segment(encoded, box)["logits"] for box in BOXES], float),
        "depth": tasks.estimate_depth(pixels)["depth_m"],
    }


def seconds(work, *arguments):
    times = []
    for _ in range(7):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:])


def main(folders):
    cpu, exact, halved = (
        Tasks(Networks(**folders, device=device, precision=precision))
        for device, precision in (("cpu", "float32"), ("cuda", "float32"), ("auto", "auto"))
    )
    stock = Stock(Networks(**folders), "cuda")
    for size in ((1024, 768), (768, 1024)):
        image = Image.fromarray(np.random.default_rng(0).integers(0, 255, (12, 12, 3), np.uint8)).resize(size)
        truth = one_pass(cpu, pixels := np.array(image))
        for name, tasks in (("float32", exact), ("auto", halved)):
            errors = {
                key: np.linalg.norm(got - truth[key]) / np.linalg.norm(truth[key])
                for key, got in one_pass(tasks, pixels).items()
            }
            print(size, name, "against the CPU:", ", ".join(f"{key} {error:.3%}" for key, error in errors.items()))
        ours, theirs = seconds(one_pass, halved, pixels), seconds(stock.one_pass, image)
        print(
            f"{size} on {torch.cuda.get_device_name()}: {ours:.3f} s, {theirs / ours:.1f}x faster than {theirs:.3f} s"
        )
    del exact, halved, stock, tasks
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.001)
    depth = (squeezed := Tasks(Networks(**folders))).run("estimate_depth", (pixels,))["depth_m"]
    print(f"with a full GPU: ran on {squeezed._placement.device}, {np.abs(depth / truth['depth'] - 1).mean():.3%} off")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(with_random_weights(sys.argv[1:], folder))
