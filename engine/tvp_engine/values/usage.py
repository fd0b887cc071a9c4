"""A learned tool's usage example: a call that one of its examples really made."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tvp_engine.values.answers import rounded
from tvp_engine.values.definition import define
from tvp_engine.values.figures import fields_in

PLAIN_WORDS = re.compile(r"[\w.,'\"/-]{1,24}( [\w.,'\"/-]{1,24}){0,5}")
"""Clients' models read the example, so a label that is long enough to tell them something is not shown."""
LONGEST = 700


@dataclass(frozen=True)
class Usage:
    arguments: dict[str, Any]
    result: Any

    def __str__(self) -> str:
        arguments, result = (json.dumps(each, ensure_ascii=False) for each in (self.arguments, rounded(self.result)))
        if not all(PLAIN_WORDS.fullmatch(each) for _, each in fields_in(self.arguments) if isinstance(each, str)):
            return ""
        is_plain = all(PLAIN_WORDS.fullmatch(each) for _, each in fields_in(self.result) if isinstance(each, str))
        forms = [f"{arguments} gave {result}", arguments] if is_plain else [arguments]
        return next((form for form in forms if len(form) <= LONGEST), "")


@lru_cache(maxsize=64)
def usage_of(source: str, stored_example: str | None) -> str:
    return str(usage_in(json.loads(stored_example), define(source).name) or "") if stored_example else ""


def usage_in(record: dict[str, Any], tool: str) -> Usage | None:
    """From an example as it is stored. Surveyed points become pixels, which need no survey."""
    points = (record["known"].get("survey") or {}).get("points", {})

    def standalone(value: Any) -> Any:
        if isinstance(value, list):
            return [standalone(each) for each in value]
        if not isinstance(value, dict):
            return value
        if value.get("point") in points:
            return {"pixel": [round(each) for each in points[value["point"]]["pixel"]]}
        if value.get("label") and value.get("bbox"):
            return {"label": value["label"], "bbox": [round(each) for each in value["bbox"]]}
        return {name: standalone(each) for name, each in value.items() if each is not None}

    for call in record["trace"]:
        if call["tool"] == tool and not call.get("error"):
            return Usage({name: standalone(each) for name, each in call["arguments"].items()}, call.get("result"))
    return None
