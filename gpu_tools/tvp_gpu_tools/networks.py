"""Which networks run, and where."""

from typing import Literal

from pydantic import BaseModel, Field


class Networks(BaseModel, frozen=True):
    detector: str = Field("google/owlvit-base-patch32", description="Hub id or folder of an OWL-ViT or OWLv2 model.")
    segmenter: str = Field("facebook/sam2.1-hiera-tiny", description="Hub id or folder of a SAM 2 model.")
    depth_model: str = Field("Intel/zoedepth-nyu-kitti", description="Hub id or folder of a metric depth model.")
    embedder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="Hub id or folder of a sentence-transformers model."
    )
    device: str = Field("auto", description="`auto`, or a torch device such as `cpu`, `cuda:1` or `mps`.")
    precision: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        "auto", description="`auto`, `float32`, `bfloat16` or `float16`."
    )
    ray: str | None = Field(None, description="A Ray cluster's address, to run the networks there (`--ray`).")
    idle_s: float = Field(600, gt=0, description="Idle time after which the worker stops and frees its memory.")
    cache_mb: int = Field(2000, gt=0, description="Disk space for the networks' results.")

    @property
    def models(self) -> tuple[str, ...]:
        return self.detector, self.segmenter, self.depth_model, self.embedder
