"""A program's `objects`: what is true of one photo only, by name. Each is a place, or a list of places."""

from typing import Any

from pydantic import RootModel

from tvp_gpu_tools.contract.arguments import Place, Thing
from tvp_gpu_tools.contract.declare import validate
from tvp_gpu_tools.contract.fields import Frame


class _Place(RootModel[Place]):
    pass


def things_in(objects: dict[str, Any], frame: Frame | None) -> list[Thing]:
    """Check every entry, and give those that are things, in working pixels."""
    places = []
    for name, entry in objects.items():
        several = isinstance(entry, list) and not any(isinstance(each, int | float) for each in entry)
        places += [validate(_Place, each, f"objects['{name}']", frame).root for each in (entry if several else [entry])]
    return [place for place in places if isinstance(place, Thing)]
