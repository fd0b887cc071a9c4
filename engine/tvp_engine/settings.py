"""Every setting, with its default and its limits."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, get_args

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import BaseSettings, InitSettingsSource, SettingsConfigDict
from pydantic_settings import PydanticBaseSettingsSource as Source

from tvp_engine.values.encoding import decoded
from tvp_gpu_tools.contract.declare import validate
from tvp_gpu_tools.contract.errors import UserError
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


class Settings(Networks, BaseSettings):
    model_config = SettingsConfigDict(
        frozen=True, env_prefix="TVP_", env_ignore_empty=True, enable_decoding=False, validate_default=False
    )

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
        60, ge=0, description="Provider calls for learning in any 24 hours, over all processes."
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

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], *_: Source, **sources: Source
    ) -> tuple[Source, ...]:
        """Flags win over variables, which win over the `settings.toml` in the data folder that those two name."""
        flags, variables = sources["init_settings"], sources["env_settings"]
        named = (variables() | flags()).get("home")
        home = Path(named or user_data_path("tvp-mcp", appauthor=False)).expanduser().absolute()
        file = InitSettingsSource(settings_cls, _read(home / "settings.toml"))
        return InitSettingsSource(settings_cls, {"home": home}), flags, variables, file

    @property
    def language_models(self) -> list[str]:
        return sorted({self.model_for(role) for role in get_args(Role)})

    @property
    def inbox(self) -> Path:
        return self.home / "inbox"

    def model_for(self, role: Role) -> str:
        return getattr(self, f"{role}_model") or self.model


def load_settings(**flags: object) -> Settings:
    return validate(Settings, {name: value for name, value in flags.items() if value is not None}, "the settings")


def _read(file: Path) -> dict[str, object]:
    """pydantic-settings' own reader refuses the encodings that Windows editors save in."""
    try:
        return tomllib.loads(decoded(file.read_bytes(), str(file))) if file.exists() else {}
    except (ValueError, OSError) as error:
        raise UserError("bad_input", f"{file} cannot be read as TOML ({error}); correct it.") from None
