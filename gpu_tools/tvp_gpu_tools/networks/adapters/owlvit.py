"""OWL-ViT, base size with 32-pixel patches. Objects that are present score from 0.15 to 0.6."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from tvp_gpu_tools.contract.arrays import Arrays, Floats
from tvp_gpu_tools.networks.adapters.roles import DetectorAdapter

UPRIGHT_FILE = Path(__file__).with_name("owlvit_upright.txt")


def _has_config(config: Any) -> bool:
    vision = config["vision_config"]
    return (config["model_type"], vision["patch_size"], vision["hidden_size"]) == ("owlvit", 32, 768)


def _scores(photo: Arrays, prompts: Arrays) -> Floats:
    likeness = photo["embeddings"].astype(np.float32) @ prompts["embeddings"].T
    return np.asarray(expit((likeness + photo["shift"][:, None]) * photo["scale"][:, None]))


def _uprightness(photo: Arrays) -> Floats:
    weights = _upright_weights()
    return np.asarray(photo["embeddings"].astype(float) @ weights[:-1] + weights[-1])


@cache
def _upright_weights() -> Floats:
    """A direction among the embeddings and then an offset, as `benchmarks/turned.py` fits them."""
    return np.loadtxt(UPRIGHT_FILE)


OWLVIT = DetectorAdapter(
    hub_id="google/owlvit-base-patch32",
    has_config=_has_config,
    prompt="a photo of a {}".format,
    scores=_scores,
    uprightness=_uprightness,
    present_score=0.1,
    anchor_score=0.15,
    sure_score=0.45,
    faint_score=0.13,
    share_of_best=0.35,
    share_of_rival=0.55,
    ambiguous_share=0.55,
    unchecked_box_sigma=0.06,
    mislabelled_sigma=0.1,
)
