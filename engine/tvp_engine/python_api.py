"""Calling `solve` and any tool from Python, without MCP."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_jsonable_python

from tvp_engine.api import ALL_TOOLS
from tvp_engine.engine import Engine
from tvp_engine.models.relay import code_of
from tvp_engine.settings import load_settings
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.errors import UserError

ModelFunction = Callable[[str, list[bytes]], str]
"""From a prompt and its JPEG pictures to the model's reply."""


class TVP:
    """`model` is a model's name or a function. Any other setting is a keyword."""

    def __init__(self, *, model: str | ModelFunction | None = None, **settings: Any) -> None:
        self._model = model if callable(model) else None
        loaded = load_settings(model="relay" if self._model else model, **settings)
        self._engine = Engine.open(loaded, asks_for_proof=self._model is None)

    def solve(self, image: str | os.PathLike[str], question: str, **arguments: Any) -> Result:
        """Answer a question about a photo, as `solve_spatial` does."""
        return self.call("solve_spatial", image, question=question, **arguments)

    def call(self, tool: str, /, image: str | os.PathLike[str] | None = None, **arguments: Any) -> Result:
        """A tool's finished result. A failure raises `UserError`."""
        if image is not None:
            arguments["image"] = image
        result = self._finish(self._engine.begin(tool, to_jsonable_python(arguments, fallback=_plain)))
        while result["status"] == "needs_reply":
            result = self._finish(self._reply(result))
        if result["status"] == "error":
            details = {name: value for name, value in result.items() if name not in ("status", "code", "summary")}
            raise UserError(result["code"], result["summary"], details)
        return result

    def tools(self) -> list[str]:
        """The names that `call` takes, with the listed learned tools last."""
        return [*ALL_TOOLS, *self._engine.library.listed()]

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _finish(self, job: str | Result) -> Result:
        try:
            return self._engine.finish(job)
        except KeyboardInterrupt:
            if isinstance(job, str):
                self._engine.cancel(job)  # A notebook lives on, and the job would go on calling its model.
            raise

    def _reply(self, request: Result) -> str:
        """As with a provider, a malformed reply gets one more try, with its fault."""
        if self._model is None:
            raise UserError(
                "needs_model",
                "This needs a language model; give TVP a model's name or a function, as in TVP(model='anthropic').",
                {name: request[name] for name in ("request_id", "prompt", "pictures")},
            )
        pictures = [Path(path).read_bytes() for path in request["pictures"]]
        try:
            return self._send(request, self._model(request["prompt"], pictures))
        except UserError as error:
            if error.code != "bad_reply":
                raise
            prompt = f"{request['prompt']}\n\nYour last reply was refused. {error.message}"
        return self._send(request, self._model(prompt, pictures))

    def _send(self, request: Result, text: str) -> str:
        # Another process may have parked the request, and asked for proof.
        arguments = {"request_id": request["request_id"], "text": text, "seen": code_of(request["request_id"])}
        job_id: str = ALL_TOOLS["reply"].call(self._engine, arguments)
        return job_id


def _plain(value: Any) -> Any:
    """numpy's numbers and arrays."""
    if not hasattr(value, "tolist"):
        raise UserError("bad_input", f"A {type(value).__name__} cannot be an argument; give text, numbers or a path.")
    return value.tolist()
