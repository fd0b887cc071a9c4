"""A program's `objects`: what is true of one photo only, by name. Each is a place, or a list of places."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeGuard

from pydantic import GetPydanticSchema, JsonValue, RootModel

from tvp_gpu_tools.contract.arguments import Place, Thing
from tvp_gpu_tools.contract.declare import validate
from tvp_gpu_tools.contract.fields import Frame

WrittenPlace = str | list[float] | Mapping[str, JsonValue]
"""A label, a pixel or a box, or the arguments of `measure` or `point_3d`."""
# A program gets its objects exactly as they were written, so pydantic leaves them alone and `things_in` checks them.
Objects = dict[str, Annotated[WrittenPlace | list[WrittenPlace], GetPydanticSchema(lambda _, schema: schema(Any))]]


class _Place(RootModel[Place]):
    pass


def things_in(objects: Objects, frame: Frame | None) -> list[Thing]:
    """Check every entry, and give those that are things, in working pixels."""
    places = []
    for name, entry in objects.items():
        written = entry if _is_several(entry) else [entry]
        places += [validate(_Place, each, f"objects['{name}']", frame).root for each in written]
    return [place for place in places if isinstance(place, Thing)]


def kinds_in(objects: Objects) -> str:
    """Such as "top (Point), sofa (Object), corners (4 x Point)", for a model that does not see the photo."""

    def kind(entry: object) -> str:
        if _is_several(entry):
            return f"{len(entry)} x {' or '.join(dict.fromkeys(map(kind, entry))) or 'Place'}"
        return "Object" if isinstance(validate(_Place, entry, "objects").root, Thing) else "Point"

    return ", ".join(f"{name} ({kind(entry)})" for name, entry in objects.items()) or "none"


def _is_several(entry: object) -> TypeGuard[list[object]]:
    return isinstance(entry, list) and not any(isinstance(each, int | float) for each in entry)
