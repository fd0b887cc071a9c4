"""Every setting, with its default and its limits."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from tvp_engine.given import DAILY_LEARNING_CALLS, given_settings
from tvp_gpu_tools.contract.declare import validate
from tvp_gpu_tools.networks.settings import Networks

Role = Literal["writer", "reviewer", "vqa", "abstractor"]


def _names_a_model(name: str) -> str:
    if not re.fullmatch(r"relay|(anthropic|openai)(:.+)?|local:.+", name):
        raise ValueError("write relay, anthropic, anthropic:ID, openai, openai:ID or local:HUB_ID")
    return name


ModelName = Annotated[str, AfterValidator(_names_a_model)]
# A variable lists them as PATH does.
Folders = Annotated[
    tuple[Path, ...], BeforeValidator(lambda v: [*filter(None, v.split(os.pathsep))] if isinstance(v, str) else v)
]


class Settings(Networks, frozen=True, extra="forbid"):
    home: Path = Field(description="The data folder: library, photos, pictures and cache.")
    model: ModelName = Field("relay", description="`relay`, `anthropic[:ID]`, `openai[:ID]` or `local:HUB_ID`.")
    writer_model: ModelName | None = Field(None, description="Another model for writing programs.")
    reviewer_model: ModelName | None = Field(None, description="Another model for reviewing them.")
    vqa_model: ModelName | None = Field(None, description="Another model for `vqa`.")
    abstractor_model: ModelName | None = Field(None, description="Another model for making and merging tools.")
    model_timeout_s: float = Field(180, gt=0, description="Deadline for one model call, retries included.")
    max_reply_tokens: int = Field(16000, gt=0, description="Longest reply, thinking included.")
    max_model_calls: int = Field(12, gt=0, description="Model calls for one question, `vqa` included.")
    request_expiry_s: float = Field(3600, gt=0, description="How long a relay request waits for its reply.")
    wait_s: float = Field(40, gt=0, le=44, description="How long an MCP call waits before it answers `running`.")
    arm: Literal["default", "direct", "fixed", "inductive", "examples", "paper"] = Field(
        "default", description="A way of working to [compare](evaluation.md): `direct`, `fixed`, `paper` and so on."
    )
    candidates: int = Field(4, gt=0, description="Most programs written for a question (the paper's m).")
    examples: int = Field(3, ge=0, description="Most examples shown to the writer (k).")
    min_similarity: float = Field(0.7, description="Least similarity of a retrieved example (tau_sim).")
    min_rating: float = Field(8.5, description="Least rating, of 10, for a program to be kept (tau_q).")
    starter: bool = Field(True, description="Begin a new data folder with the starter library, not an empty one.")
    frozen: bool = Field(False, description="Serve the library without changing it.")
    daily_learning_calls: int = Field(
        DAILY_LEARNING_CALLS, ge=0, description="Provider calls for learning in any 24 hours, over all processes."
    )
    abstraction_interval: int = Field(1, gt=0, description="New examples between searches for a cluster (n_a).")
    merge_interval: int = Field(1, gt=0, description="New examples between searches for tools to merge (n_d).")
    min_cluster: int = Field(4, ge=2, description="Fewest examples that a tool is made from (tau_cluster).")
    cluster_similarity: float = Field(0.7, gt=0, lt=1, description="Least mean similarity within a cluster.")
    merge_similarity: float = Field(0.5, description="Least similarity of two tools for a merge to be considered.")
    min_potential: float = Field(9, description="Least rating, of 10, for a cluster or a merge (tau_potential).")
    min_correct: float = Field(
        0.85, description="Least share of examples that a tool must serve as well (tau_correct)."
    )
    attempts: int = Field(2, gt=0, description="Tries at one tool.")
    max_tool_failures: int = Field(5, gt=0, description="Failures in a row, by its own fault, that retire a tool.")
    listed_tools: int = Field(30, ge=0, le=30, description="Most learned tools in the MCP manifest.")
    writer_tools: int = Field(12, ge=0, description="Most learned tools shown in a prompt.")
    program_seconds: float = Field(5, gt=0, description="A program's own running time, tools apart.")
    program_memory_mb: int = Field(128, gt=0, description="A program's memory.")
    program_output_chars: int = Field(10_000, gt=0, description="What a program may print, and the size of its answer.")
    program_tool_calls: int = Field(300, gt=0, description="Tool calls in one run of a program.")
    interval_draws: int = Field(100, ge=20, le=200, description="Re-runs of a program that give its interval.")
    interval_seconds: float = Field(
        30, gt=0, description="Processor time for those re-runs. A program that needs more has no range."
    )
    max_jobs: int = Field(64, gt=0, description="Calls that one process holds at once, running or queued.")
    shared: bool = Field(False, description="Callers are on other computers. `serve --http` sets it.")
    roots: Folders | None = Field(
        None, description="The only folders that photos are read from, besides the inbox (`--root`). Unset: any."
    )
    private_urls: bool = Field(False, description="Also fetch photos from loopback and private addresses.")

    @property
    def inbox(self) -> Path:
        return self.home / "inbox"

    def model_for(self, role: Role) -> str:
        return getattr(self, f"{role}_model") or self.model


def load_settings(**flags: Any) -> Settings:
    return validate(Settings, given_settings(list(Settings.model_fields), flags), "the settings")
