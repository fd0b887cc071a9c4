"""Results and progress, for a person at a terminal."""

import json
import sys
from pathlib import Path

from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.errors import UserError


class Progress:
    """Each new step on a line of standard error."""

    def __init__(self) -> None:
        self._last = "Starting"

    def __call__(self, message: str) -> None:
        if message != self._last:
            print(f"{message}...", file=sys.stderr, flush=True)
            self._last = message


def show(result: Result, *, as_json: bool, with_prompt: bool = True) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
        return
    lines = [result["summary"]]
    if result["status"] == "needs_reply":
        request = f"tvp-mcp relay {result['request_id']}"
        reply = f"{request} REPLY --seen CODE" if result.get("needs_seen") else f"{request} REPLY"
        lines = [result["prompt"], ""] * with_prompt
        if declined := result.get("recall"):
            lines += [declined["summary"], *_boxes_and_pictures(declined), ""]
        lines += [
            "No language model is connected. Any of these will do:",
            "  ask in an MCP client, whose own model then does the work:  tvp-mcp install claude-desktop",
            "  name a provider, with ANTHROPIC_API_KEY or OPENAI_API_KEY:  --model anthropic, --model openai",
            f"  have any model follow `{request}`, and send its text:  {reply}",
        ]
        result = result if with_prompt else {**result, "pictures": []}
    if result.get("reason") and result["answer"] is not None:
        lines.append(result["reason"])
    if "program" in result:
        lines += ["", *(f"    {line}" for line in result["program"].splitlines()), ""]
    if isinstance(answer := result.get("answer"), dict) and result.get("files"):
        lines += [answer["csv"].rstrip()] if "csv" in answer else map(_item, answer["items"])
    elif isinstance(answer, dict) and "trace" not in result:
        lines += [f"  {name}: {json.dumps(value)}" for name, value in answer.items() if name != "intervals"]
    elif isinstance(answer, list) and "trace" not in result:
        lines.append(json.dumps(answer))
    lines += [result["printed"].rstrip()] if "printed" in result else []
    lines += _boxes_and_pictures(result)
    print("\n".join(lines), file=sys.stderr if result["status"] == "error" else sys.stdout)


def _boxes_and_pictures(result: Result) -> list[str]:
    boxes = [f"  bbox={json.dumps(each['bbox'], separators=(',', ':'))}" for each in result.get("candidates", [])]
    files = [f"File: {path}" for path in result.get("files", [])]
    return boxes + [f"Picture: {path}" for path in result.get("pictures", [])] + files


def _item(row: Result) -> str:
    sizes = (
        f"{name[0].upper()} {row[name]:.2f} m ({row['intervals'][name][0]:.2f} to {row['intervals'][name][1]:.2f})"
        for name in ("width_m", "depth_m", "height_m")
    )
    return f"{row['number']:4}  {row['label']:18}  {'   '.join(sizes)}"


def save_file(source: str, target: str) -> str:
    try:
        Path(target).expanduser().write_bytes(Path(source).read_bytes())
    except OSError as error:
        raise UserError("bad_input", f"{target} cannot be written ({error.strerror}); name another file.") from None
    return target


def save_picture(source: str, target: str) -> str:
    from PIL import Image

    try:
        with Image.open(source) as picture:
            picture.save(Path(target).expanduser())
    except (OSError, ValueError) as error:
        raise UserError(
            "bad_input", f"The picture cannot be saved as {target} ({error}); name a .jpg or .png file."
        ) from None
    return target
