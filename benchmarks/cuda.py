"""The networks on CUDA against the CPU and against `stock.py`, with random weights so that nothing is downloaded.

cuda.py DETECTOR SEGMENTER DEPTH_MODEL: each a folder with that model's files, apart from its weights.

A difference is a share of the spread of the CPU's values in float32.
"""

import shutil
import statistics
import sys
import tempfile
import time

import numpy as np
import torch
from numpy.linalg import norm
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
from tvp_gpu_tools.networks.worker_process import WorkerProcess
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


def one_pass(run, pixels):
    seen, encoded = run("encode_for_detection", pixels), run("encode_for_masks", pixels)
    labels = run("encode_labels", ["a motorcycle", "a bench"])
    return {
        "boxes": seen["boxes_xyxy"],
        "scores": seen["embeddings"].astype(float) @ labels["embeddings"].T,
        "masks": np.array([run("segment", encoded, box)["logits"] for box in BOXES], float),
        "depth": run("estimate_depth", pixels)["depth_m"],
    }


def seconds(work, *arguments):
    times = []
    for _ in range(7):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:])


def main(folders):
    places = (("cpu", "float32"), ("cpu", "auto"), ("cuda", "bfloat16"), ("auto", "auto"))
    workers = [WorkerProcess(Networks(**folders, device=at, precision=kind), shared=False) for at, kind in places]
    stock = Stock(Networks(**folders), "cuda")
    print(f"{torch.cuda.get_device_name()}, and {torch.get_num_threads()} threads on the CPU")
    for size in ((1024, 768), (768, 1024)):
        image = Image.fromarray(np.random.default_rng(0).integers(0, 255, (12, 12, 3), np.uint8)).resize(size)
        truth = one_pass(workers[0].call, pixels := np.array(image))
        print(f"{size}: a stock pass on CUDA takes {seconds(stock.one_pass, image):.3f} s")
        for worker in workers:
            where, found = worker.call("describe"), one_pass(worker.call, pixels)
            errors = ", ".join(
                f"{key} {norm(found[key] - truth[key]) / norm(truth[key] - truth[key].mean()):.2%}" for key in found
            )
            took = seconds(one_pass, worker.call, pixels)
            print(f"  {where['device']} in {where['precision']}: {took:.3f} s; off by {errors}", flush=True)
    for worker in workers:
        worker.stop()
    del stock
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.001)
    depth = (squeezed := Tasks(Networks(**folders))).run("estimate_depth", (pixels,))["depth_m"]
    print(
        f"With a full GPU: ran on {squeezed.describe()['device']}, {np.abs(depth / truth['depth'] - 1).mean():.3%} off"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(with_random_weights(sys.argv[1:], folder))
