"""One entry of a program's trace."""

from typing import Any

from pydantic import BaseModel, Field, JsonValue

from tvp_engine.values.results import Optional
from tvp_gpu_tools.contract.errors import Code


class ToolCall(BaseModel):
    """It is entered when the call begins, and gets its result or its error when the call ends."""

    tool: str
    arguments: dict[str, JsonValue] = {}
    result: Any = Field(None, exclude_if=lambda result: result is None)
    own_fault: Optional[bool] = None
    """Whether a learned tool that failed is itself to blame."""
    error: Optional[str] = None
    code: Optional[Code] = None
    candidates: Optional[JsonValue] = None
    """The boxes that a name might have meant."""
