"""Arguments as some clients send them: objects, lists and numbers as JSON text, and "" or "null" for none."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from tvp_gpu_tools.contract.declare import Schema, schema_of

JSON_TYPES: dict[type, set[str]] = {
    dict: {"object"},
    list: {"array"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
}


def as_meant(model: type[BaseModel], arguments: Mapping[str, object]) -> dict[str, object]:
    """Text is read as JSON only where the model takes what it would give. The rest is left to validation."""
    schema = schema_of(model)
    return _fields(arguments, [schema], schema.get("$defs", {}))


def _fields(values: Mapping[str, object], shapes: list[Schema], definitions: dict[str, Schema]) -> dict[str, object]:
    declared = {name: field for shape in shapes for name, field in shape.get("properties", {}).items()}
    required = {name for shape in shapes for name in shape.get("required", [])}
    meant = {}
    for name, value in values.items():
        if name not in declared:
            meant[name] = value
        elif name in required or not _is_nothing(value):
            meant[name] = _value(value, _shapes(declared[name], definitions), definitions)
    return meant


def _value(value: Any, shapes: list[Schema], definitions: dict[str, Schema]) -> Any:
    if isinstance(value, str):
        try:
            decoded = json.loads(value)
        except (ValueError, RecursionError):
            return value
        taken = {shape.get("type") for shape in shapes}
        if "object" in taken:
            taken.add("array")  # A box or a pixel may stand for an object.
        if not taken & JSON_TYPES.get(type(decoded), set()):
            return value
        value = decoded
    if isinstance(value, dict):
        return _fields(value, shapes, definitions)
    items = [each for shape in shapes if "items" in shape for each in _shapes(shape["items"], definitions)]
    if isinstance(value, list) and items:
        return [_value(each, items, definitions) for each in value]
    return value


def _shapes(schema: Schema, definitions: dict[str, Schema]) -> list[Schema]:
    """Each form that the schema allows."""
    if "$ref" in schema:
        return _shapes(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [shape for choice in choices for shape in _shapes(choice, definitions)]
    return [schema]


def _is_nothing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip() in ("", "null"))
