"""Learned tools, examples and results' pictures as MCP resources."""

import base64
import json
from pathlib import Path
from typing import TYPE_CHECKING

import mcp_types as types
from mcp.shared.exceptions import MCPError

from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.protocol import pictures

if TYPE_CHECKING:
    from tvp_engine.library import Library

NEWEST_EXAMPLES = 100
TEMPLATES = [
    types.ResourceTemplate(name="tool", uri_template="tvp://tools/{name}", mime_type="application/json"),
    types.ResourceTemplate(name="example", uri_template="tvp://examples/{id}", mime_type="application/json"),
    types.ResourceTemplate(name="picture", uri_template=pictures.ADDRESS + "{name}", mime_type="image/jpeg"),
]


def listing(library: "Library") -> list[types.Resource]:
    examples = library.newest_examples(NEWEST_EXAMPLES)
    paths = [f"tools/{name}" for name in library.listed()] + [f"examples/{each.id}" for each in examples]
    return [types.Resource(name=path, uri=f"tvp://{path}", mime_type="application/json") for path in paths]


def read(library: "Library", home: Path, uri: str) -> types.TextResourceContents | types.BlobResourceContents:
    kind, _, name = uri.removeprefix("tvp://").partition("/")
    try:
        if kind == "pictures":
            blob = base64.b64encode(pictures.stored(home, name)).decode()
            return types.BlobResourceContents(uri=uri, mime_type=pictures.media_type(name), blob=blob)
        if kind != "tools" and not (kind == "examples" and name.isdecimal()):
            raise UserError("not_found", "There is no such resource; give tvp://tools/NAME or tvp://examples/ID.")
        record = library.tool(name) if kind == "tools" else library.example(int(name))
    except UserError as error:
        raise MCPError(types.INVALID_PARAMS, error.message, {"uri": uri}) from None
    return types.TextResourceContents(uri=uri, mime_type="application/json", text=json.dumps(record))
