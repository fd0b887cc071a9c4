"""The fields of a form for a learned tool, from its schema."""

from dataclasses import dataclass
from typing import Any, Literal

from tvp_engine.values.definition import Definition
from tvp_gpu_tools.contract.declare import schema_of

Kind = Literal["object", "place", "point", "sides", "length", "number", "boolean", "choice", "text"]
KINDS: list[tuple[set[str], Kind]] = [
    ({"Spot"}, "place"),
    ({"Thing"}, "object"),
    ({"object"}, "point"),
    ({"string", "array"}, "sides"),
    ({"string", "number"}, "length"),
    ({"number"}, "number"),
    ({"integer"}, "number"),
    ({"boolean"}, "boolean"),
]
"""By the types that a parameter accepts. The first that fits is taken."""


@dataclass(frozen=True)
class FormField:
    name: str
    kind: Kind
    is_list: bool
    is_required: bool
    default: object
    choices: list[str]
    meaning: str


def fields_of(tool: Definition) -> list[FormField]:
    schema: Any = schema_of(tool.declaration.parameters)
    fields = []
    for name, declared in schema["properties"].items():
        options = _options(declared)
        is_list = all(each.get("type") in ("array", "null") for each in options)
        choices = [
            choice for each in options for choice in each.get("enum", [each["const"]] if "const" in each else [])
        ]
        kind = "choice" if choices else _kind(_options(options[0]["items"]) if is_list else options)
        fields.append(
            FormField(
                name,
                kind,
                is_list,
                name in schema.get("required", []),
                declared.get("default"),
                choices,
                dict(tool.meanings).get(name, ""),
            )
        )
    return fields


def _options(schema: dict[str, Any]) -> list[dict[str, Any]]:
    choices = schema.get("anyOf") or schema.get("oneOf")
    return [option for choice in choices for option in _options(choice)] if choices else [schema]


def _kind(options: list[dict[str, Any]]) -> Kind:
    types = {each.get("type") or each["$ref"].rpartition("/")[2] for each in options}
    return next((kind for needed, kind in KINDS if needed <= types), "text")
