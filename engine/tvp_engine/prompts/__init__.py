"""Prompts are templates with two blocks, `instructions` and `task`. The schemas of their replies are in `replies`."""

import json
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tvp_engine.models.provider import Prompt


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, "."), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # Jinja's own filter escapes apostrophes for HTML.
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    return environment


def render(name: str, jpegs: tuple[bytes, ...], **values: Any) -> Prompt:
    template = _environment().get_template(f"{name}.jinja")
    context = template.new_context({"paper": False, **values})
    instructions, task = ("".join(template.blocks[block](context)).strip() for block in ("instructions", "task"))
    return Prompt(instructions, task, jpegs)
