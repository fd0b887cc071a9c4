"""Prompts are templates with two blocks, `instructions` and `task`. The schemas of their replies are in `replies`."""

import json
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tvp_engine.values.objects import kinds_in
from tvp_engine.values.prompt import Prompt
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

DESCRIBED_TOOLS = [
    tool for name, tool in BASE_TOOLS.items() if name not in ("view", "get_2D_object_size", "same_object")
]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, "."), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # Jinja's own filter escapes apostrophes for HTML.
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    environment.filters["kinds"] = kinds_in
    return environment


def render(name: str, jpegs: tuple[bytes, ...], **values: Any) -> Prompt:
    template = _environment().get_template(f"{name}.jinja")
    repeated: list[str] = []

    def once(passage: str) -> str:
        """Marks a passage of the task that comes up again and again."""
        repeated.append(passage)
        return passage

    context = template.new_context({"paper": False, "others": (), "tools": DESCRIBED_TOOLS, "once": once, **values})
    instructions, task = ("".join(template.blocks[block](context)).strip() for block in ("instructions", "task"))
    return Prompt(instructions, task, jpegs, tuple(repeated))
