"""The tools as MCP clients are shown them: flat, small schemas that every client accepts."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TypedDict, cast

from tvp_engine.api import ENGINE_TOOLS, PHOTO_TOOLS
from tvp_engine.catalog import Offer
from tvp_engine.values.inputs import PhotoArguments
from tvp_gpu_tools.contract.declare import Schema, Tool, schema_of

INSTRUCTIONS = """\
Measures the real 3D world in a photo: how tall, how far, how big a gap, will it fit, how many.

For any such question call solve_spatial with the photo's path or URL and the question. A picture pasted into the \
chat, or saved in your own sandbox, cannot reach these tools: call find_photos, which lists the newest in the person's \
folders and names the inbox folder that they can save it in.

Act on each result's status:
- needs_reply: a step for you, the model, not for the person. Follow its prompt, look at its pictures, and send your \
text with reply, and the code below the first picture as seen. Expect one to three of these for a question. \
To zoom in first, call view. With each later question, pass the last one's job_id as follows.
- running: call get_result with the job_id. The first use downloads about 2 GB.
- done: give the person the summary, with its range, and say whether it was measured or judged by eye.
- error: the summary names the cause and the fix.

A photo alone is usually 5% out, but may be 20%. For 1%, the person lays a sheet of A4 or Letter paper beside the \
thing (a bank card or coin if it is small), or adds a photo from a step aside and one real length. Name these in the \
question or in known. measure, distance, will_fit and the others answer directly, with no reply step. Each \
takes image (a path or URL) and known as solve_spatial does, and pictures=false saves tokens. Pixels are those of the \
upright photo unless you pass your [width, height] as image_size, lengths are metres, and view shows pixel ticks. \
A result's pictures and files are paths that the person can open.

The server learns new tools as it works; find_tools and call_tool reach them. If the person says that an answer was \
wrong, call rate_answer."""

SCALAR_KEYS = ("type", "description", "enum", "required", "default")
# Shapes that one tool spells out, and that the others refer to.
SPELLED_OUT_IN = {"Known": "solve_spatial", "Thing": "measure", "Spot": "point_3d"}
SURVEY = (
    "solve_spatial makes and keeps one. {points: {A: {pixel: [x, y], away_m}}, planes: [{kind: floor | level | "
    "upright, points: [names], height_m, angle_deg}], plumb: [[top, foot]], lengths: [{between: [A, B], length_m}], "
    "camera_height_m}"
)
"""In a fifth of the tokens that its schema takes."""
READ_ONLY = ("get_result", "find_photos", "find_tools")
"""Any call on a photo may store a pin, and a file that it fetched."""


class Entry(TypedDict):
    name: str
    description: str
    inputSchema: Schema
    annotations: dict[str, bool]


def manifest(learned: Sequence[Offer] = ()) -> list[Entry]:
    return [*_fixed(), *map(_learned, learned)]


@cache
def _fixed() -> list[Entry]:
    tools = [_entry(tool, schema_of(PhotoArguments)) for tool in PHOTO_TOOLS.values()]
    return tools[:1] + [_entry(tool, {"properties": {}}) for tool in ENGINE_TOOLS.values()] + tools[1:]


@lru_cache(maxsize=256)
def _learned(offer: Offer) -> Entry:
    return _entry(offer.tool.declaration, schema_of(PhotoArguments)) | {"description": offer.description}


def _entry(tool: Tool, shared: Schema) -> Entry:
    own, common = (_flat(schema, schema.get("$defs", {}), tool.name) for schema in (schema_of(tool.parameters), shared))
    if tool.name != SPELLED_OUT_IN["Known"]:  # The instructions describe these once for all.
        for each in common["properties"].values():
            each.pop("description", None)
    first = {name: value for name, value in common["properties"].items() if name in common.get("required", [])}
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": {
            "type": "object",
            "properties": first | own["properties"] | common["properties"] | own["properties"],
            "required": common.get("required", []) + own.get("required", []),
        },
        "annotations": {
            "readOnlyHint": tool.name in READ_ONLY,
            "destructiveHint": tool.name == "rate_answer",
            "openWorldHint": "image" in common["properties"] or tool.name == "call_tool",
        },
    }


def _flat(schema: Schema, definitions: dict[str, Schema], tool: str) -> Schema:
    """Without references, titles, nulls or limits. The server validates against the full declaration."""
    flat = cast(Schema, {key: value for key in SCALAR_KEYS if (value := schema.get(key)) not in (None, [], {}, False)})
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if SPELLED_OUT_IN.get(name, tool) == tool:
            return _flat(definitions[name], definitions, tool) | flat
        if name == "Known":
            return {"type": "object"}
        return Schema(anyOf=[{"type": "string"}, {"type": "object"}]) | flat
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        parts = [_flat(choice, definitions, tool) for choice in choices if choice.get("type") != "null"]
        options = [option for part in parts for option in part.get("anyOf", [part])]
        options = [option for index, option in enumerate(options) if option not in options[:index]]
        return (options[0] if len(options) == 1 else Schema(anyOf=options)) | flat
    if "items" in schema:
        flat["items"] = _flat(schema["items"], definitions, tool)
    if "properties" in schema:
        flat["properties"] = {
            name: Schema(type="object", description=SURVEY) if name == "survey" else _flat(value, definitions, tool)
            for name, value in schema["properties"].items()
        }
    return flat
