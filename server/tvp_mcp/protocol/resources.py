"""Learned tools, examples and results' pictures as MCP resources."""

import base64
import json
from typing import TYPE_CHECKING

import mcp_types as types
from mcp.shared.exceptions import MCPError

from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.protocol import pictures

if TYPE_CHECKING:
    from tvp_engine.services import Services

NEWEST_EXAMPLES = 100
TEMPLATES = [
    types.ResourceTemplate(name="tool", uri_template="tvp://tools/{name}", mime_type="application/json"),
    types.ResourceTemplate(name="example", uri_template="tvp://examples/{id}", mime_type="application/json"),
    types.ResourceTemplate(name="picture", uri_template=pictures.ADDRESS + "{name}", mime_type="image/jpeg"),
]


def listing(services: "Services") -> list[types.Resource]:
    examples = services.examples.where("1 ORDER BY id DESC LIMIT ?", NEWEST_EXAMPLES)
    paths = [f"tools/{tool.name}" for tool in services.tools.listed()] + [f"examples/{each.id}" for each in examples]
    return [types.Resource(name=path, uri=f"tvp://{path}", mime_type="application/json") for path in paths]


def read(services: "Services", uri: str) -> types.TextResourceContents | types.BlobResourceContents:
    from tvp_engine.learning.records import example_record, tool_record

    kind, _, name = uri.removeprefix("tvp://").partition("/")
    try:
        if kind == "pictures":
            blob = base64.b64encode(pictures.stored(services.settings.home, name)).decode()
            return types.BlobResourceContents(uri=uri, mime_type="image/jpeg", blob=blob)
        if kind != "tools" and not (kind == "examples" and name.isdecimal()):
            raise UserError("not_found", "There is no such resource; give tvp://tools/NAME or tvp://examples/ID.")
        record = tool_record(services, name) if kind == "tools" else example_record(services, int(name))
    except UserError as error:
        raise MCPError(types.INVALID_PARAMS, error.message, {"uri": uri}) from None
    return types.TextResourceContents(uri=uri, mime_type="application/json", text=json.dumps(record))
