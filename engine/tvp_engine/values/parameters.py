"""The kinds of parameter that a learned tool may have."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from tvp_gpu_tools.contract.arguments import Object, Place, Spot, Thing
from tvp_gpu_tools.contract.fields import Label, Positive
from tvp_gpu_tools.contract.sizes import sides_in
from tvp_gpu_tools.contract.units import metres_in

MOST_ITEMS = 50


def _is_a_point(place: Thing | Spot) -> Spot:
    if not isinstance(place, Spot):
        raise ValueError('give a point, such as {"pixel": [x, y]}, and not an object')
    return place


Point = Annotated[Place, AfterValidator(_is_a_point), WithJsonSchema({"type": "object"})]
Length = Annotated[
    float,
    Field(ge=0),
    BeforeValidator(lambda value: metres_in(value) if isinstance(value, str) else value),
    WithJsonSchema({"anyOf": [{"type": "number"}, {"type": "string"}]}),
]
Sides = Annotated[
    list[Positive],
    Field(min_length=2, max_length=3),
    BeforeValidator(lambda value: sides_in(value) if isinstance(value, str | list) else value),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "number"}}]}),
]


@dataclass(frozen=True)
class Kind:
    annotation: Any
    how_to_give: str = ""


def _list_of(kind: Kind, how_to_give: str) -> Kind:
    return Kind(Annotated[list[kind.annotation], Field(max_length=MOST_ITEMS)], how_to_give)  # type: ignore[name-defined]


KINDS = {
    "Point": Kind(Point, '{"pixel": [x, y]}'),
    "Object": Kind(Object, "A label, or an object as for measure."),
    "Place": Kind(Place, 'A label, an object as for measure, or {"pixel": [x, y]}.'),
    "Length": Kind(Length, "Metres, or text with a unit."),
    "Sides": Kind(Sides, "Such as '200 x 90 x 85 cm'."),
    "float": Kind(float),
    "int": Kind(int),
    "bool": Kind(bool),
    "str": Kind(Label),
}
KINDS |= {
    "list[Point]": _list_of(KINDS["Point"], 'Each is {"pixel": [x, y]}.'),
    "list[Object]": _list_of(KINDS["Object"], "Labels or objects."),
    "list[Place]": _list_of(KINDS["Place"], 'Labels, objects or {"pixel": [x, y]}.'),
    "list[Length]": _list_of(KINDS["Length"], "Metres, or text with a unit."),
    "list[float]": _list_of(KINDS["float"], ""),
}
