"""A program's tool calls in lines that a person or a model can take in."""

from typing import Any

from tvp_engine.values.answers import rounded
from tvp_engine.values.tool_call import ToolCall

MOST_LINES = 30
REPEATS_THE_CALL = ("intervals", "label", "bbox")
SHOWN_IF_USED = ("length_m", "volume_m3", "center_m", "bottom_m", "top_m", "yaw_deg", "camera_distance_m", "on_floor")


def brief(trace: list[ToolCall], program: str) -> list[str]:
    lines = [
        f"{call.tool}({_arguments(call.arguments)}) {_outcome(call, program)}"[:1000] for call in trace[:MOST_LINES]
    ]
    if len(trace) > MOST_LINES:
        lines.append(f"... and {len(trace) - MOST_LINES} more calls")
    return lines


def _arguments(arguments: Any) -> str:
    """Objects go by their label and box, without their hints."""
    if isinstance(arguments, dict):
        values = [arguments["label"], arguments.get("bbox")] if "label" in arguments else arguments.values()
        return ", ".join(_arguments(value) for value in values if value not in (None, "surface"))
    if isinstance(arguments, list) and any(isinstance(each, dict) for each in arguments):
        return f"[{'; '.join(map(_arguments, arguments))}]"
    return repr(rounded(arguments))


def _outcome(call: ToolCall, program: str) -> str:
    if call.error:
        return f"failed: {call.error} {call.candidates or ''}".strip()
    result = rounded(call.result)
    if not isinstance(result, dict):
        return f"-> {result}"
    ranges = {name: f" {ends}" for name, ends in result.get("intervals", {}).items() if name[:-2] in program}
    return "-> " + ", ".join(
        f"{name} {value}{ranges.get(name, '')}"
        for name, value in result.items()
        if value != []
        and name not in REPEATS_THE_CALL
        and (name.removesuffix("_m") in program or name not in SHOWN_IF_USED)
    )
