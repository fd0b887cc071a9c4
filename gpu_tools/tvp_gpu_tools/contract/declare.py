"""A tool is declared once, as a typed function. Its schema, its line in prompts and its binding come from that."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypedDict, TypeVar, cast

from pydantic import BaseModel, ValidationError, create_model

from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Strict

Model = TypeVar("Model", bound=BaseModel)
Schema = TypedDict(
    "Schema",
    {
        "type": str,
        "description": str,
        "required": list[str],
        "properties": "dict[str, Schema]",
        "items": "Schema",
        "anyOf": "list[Schema]",
        "oneOf": "list[Schema]",
        "$ref": str,
        "$defs": "dict[str, Schema]",
    },
    total=False,
)
"""The parts of a JSON schema that we read."""


@dataclass(frozen=True)
class Tool:
    """The function's first parameter is supplied by whoever runs it. A lone second one that is a model is spread."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def _declared(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())[1:]

    @cached_property
    def _is_spread(self) -> bool:
        return (
            len(self._declared) == 1
            and inspect.isclass(kind := self._declared[0].annotation)
            and issubclass(kind, Strict)
        )

    @cached_property
    def parameters(self) -> type[BaseModel]:
        if self._is_spread:
            model: type[BaseModel] = self._declared[0].annotation
            return model
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in self._declared
        }
        return create_model(self.name, __base__=Strict, **fields)

    @property
    def signature(self) -> str:
        fields = self.parameters.model_fields.items()
        return (
            f"{self.name}({', '.join(['image', *(n if f.is_required() else f'{n}={f.default!r}' for n, f in fields)])})"
        )

    def bind(self, positional: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        """A Python call's arguments by name."""
        if self._is_spread and len(positional) == 1 and isinstance(positional[0], dict):
            return positional[0] | keywords
        names = list(self.parameters.model_fields)
        if len(positional) > len(names) or set(names[: len(positional)]) & set(keywords):
            raise UserError("bad_input", f"Too many arguments; write {self.signature}.")
        return dict(zip(names, positional, strict=False)) | keywords

    def call(self, first: Any, arguments: Mapping[str, object], context: Any = None) -> Any:
        valid = validate(self.parameters, arguments, self.name, context)
        return self.function(first, valid) if self._is_spread else self.function(first, **dict(valid))


@lru_cache(maxsize=256)
def schema_of(model: type[BaseModel]) -> Schema:
    return cast(Schema, {key: value for key, value in model.model_json_schema().items() if key != "description"})


def validate(model: type[Model], values: Any, where: str, context: Any = None) -> Model:
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        raise UserError("bad_input", f"In {where}, {describe(error, model)}.") from None


def describe(error: ValidationError, model: type[BaseModel]) -> str:
    """A validation error's first cause, as part of a sentence."""
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    path = ".".join(str(part) for part in problem["loc"] if part not in ("thing", "spot") and "[" not in str(part))
    if problem["type"] == "extra_forbidden":
        return f"there is no '{path}'" + (
            did_you_mean(path, model.model_fields) if len(problem["loc"]) == 1 else "; leave it out"
        )
    if problem["type"] == "missing":
        return f"'{path}' is missing; add it"
    if problem["type"] == "string_too_short":
        return f"'{path}' is empty; fill it in"
    message = problem["msg"].removeprefix("Value error, ")
    return (f"'{path}' is wrong: " if path else "") + message[0].lower() + message[1:]


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    names = list(choices)
    close = difflib.get_close_matches(name, names, n=1)
    return f"; use '{close[0]}' if you meant that" if close else f"; choose from {', '.join(names[:30])}"
