"""Tools and examples as people and clients are shown them."""

from typing import Any

from tvp_engine.store.library import LibraryStore
from tvp_engine.values.definition import define
from tvp_gpu_tools.contract.errors import UserError


def tool_record(library: LibraryStore, name: str) -> dict[str, Any]:
    record, examples = library.tools.get(name), library.examples.ids_calling(name)
    tool = define(record["source"])
    return {
        **record,
        "examples": examples,
        "description": tool.description,
        "signature": tool.header,
        "usage": library.tools.usage(name),
    }


def example_record(library: LibraryStore, example_id: int) -> dict[str, Any]:
    if (example := library.examples.get(min(example_id, 2**62))) is None:
        raise UserError("not_found", f"There is no example {example_id}; `tvp-mcp library show TOOL` lists a tool's.")
    # A path tells of this computer and its user, and means nothing on another.
    record = example.model_dump(mode="json", exclude={"known": {"depth_file"}})
    return record | {"used_depth_file": bool(example.known.get("depth_file"))}
