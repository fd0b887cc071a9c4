"""Which networks run, and where."""

from pathlib import Path
from typing import Any, Literal, Self, TypedDict

from pydantic import BaseModel, Field

REVISIONS = {
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "Intel/zoedepth-nyu-kitti": "f364d4c7936e91f465abba182208dd68142bf0ca",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
"""The commits of the default weights, on which the adapters' figures were measured."""


class Description(TypedDict):
    """What the networks really run on, and their commits. One that is not on disk has none."""

    device: str
    precision: str
    revisions: dict[str, str | None]


class Networks(BaseModel, frozen=True):
    detector: str = Field("google/owlvit-base-patch32", description="That model, or a folder with a copy of it.")
    segmenter: str = Field("facebook/sam2.1-hiera-tiny", description="Hub id or folder of a SAM 2 model.")
    depth_model: str = Field("Intel/zoedepth-nyu-kitti", description="That model, or a folder with a copy of it.")
    embedder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="Hub id or folder of a sentence-transformers model."
    )
    device: str = Field("auto", description="`auto`, or a torch device such as `cpu`, `cuda:1` or `mps`.")
    precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = Field(
        "auto", description="`auto`, `float32`, `bfloat16`, `float16`, or `int8` on an x86 CPU with AVX2."
    )
    ray: str | None = Field(None, description="A Ray cluster's address, to run the networks there (`--ray`).")
    idle_s: float = Field(600, gt=0, description="Idle time after which the worker stops and frees its memory.")
    cache_mb: int = Field(2000, gt=0, description="Disk space for the networks' results.")

    @property
    def models(self) -> tuple[str, ...]:
        return self.detector, self.segmenter, self.depth_model, self.embedder

    def needed_for(self, task: str, arguments: tuple[Any, ...]) -> tuple[str, ...]:
        """The models that one of the worker's tasks cannot do without."""
        return {
            "describe": (),
            "embed": (self.embedder,),
            "encode_for_detection": (self.detector,),
            "encode_for_masks": (self.segmenter,),
            "encode_labels": (self.detector,),
            "estimate_depth": (self.depth_model,),
            "fetch_weights": self.models,
            "generate": arguments[:1],
            "segment": (self.segmenter,),
        }[task]

    def with_whole_paths(self) -> Self:
        roles = ("detector", "segmenter", "depth_model", "embedder")
        return self.model_copy(update={role: whole_path(getattr(self, role)) for role in roles})


def whole_path(model: str) -> str:
    """A folder by a name that holds in the worker too, which has another working folder. A hub id stays as it is."""
    return str(folder.absolute()) if (folder := Path(model).expanduser()).is_dir() else model
