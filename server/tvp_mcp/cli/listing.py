"""What `tvp-mcp library list` does. It imports next to nothing, so that it answers at once."""

import ast
from argparse import Namespace
from typing import Any

from tvp_engine.given import DAILY_LEARNING_CALLS, given_settings
from tvp_engine.store.quick_reader import contents


def run(options: Namespace) -> dict[str, Any]:
    given = given_settings(["home", "starter", "daily_learning_calls"], {"home": options.home})
    found = contents(given["home"], str(given.get("starter")).lower() not in ("false", "0", "no", "off", "f", "n"))
    tools = [tool for tool in found["tools"] if options.all or tool["status"] == "listed"]
    used, cap = found["learning_calls"], given.get("daily_learning_calls", DAILY_LEARNING_CALLS)
    verdicts = found["verdicts"] if options.all else []
    lines = [
        *(f"{tool['name']} ({tool['status']}, {len(tool['examples'])} examples): {_docstring(tool)}" for tool in tools),
        f"{len(tools)} tools and {found['examples']} examples. "
        f"Learning has used {used} of its {cap} provider calls a day.",
        *(f"{each['outcome']}: {each['reason']}" for each in verdicts),
    ]
    result = {"status": "done", "summary": "\n".join(lines)}
    if not options.json:
        return result
    from tvp_engine.learning.records import described
    from tvp_engine.settings import load_settings

    return result | {
        "tools": list(map(described, tools)),
        "examples": found["examples"],
        "learning_calls": {"used": used, "daily_cap": load_settings(home=options.home).daily_learning_calls},
        "verdicts": verdicts,
    }


def _docstring(tool: dict[str, Any]) -> str:
    (function,) = (node for node in ast.parse(tool["source"]).body if isinstance(node, ast.FunctionDef))
    return " ".join((ast.get_docstring(function) or "").split())
