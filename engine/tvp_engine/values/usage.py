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
    reference: dict[str, Any] | None
    """The sheet or coin that the call rested on."""

    def __str__(self) -> str:
        given = self.arguments | ({"known": {"reference": self.reference}} if self.reference else {})
        text = json.dumps(given, ensure_ascii=False)
        is_plain = all(PLAIN_WORDS.fullmatch(each) for _, each in fields_in(given) if isinstance(each, str))
        return text if is_plain and len(text) <= LONGEST else ""


@lru_cache(maxsize=64)
def usage_of(source: str, stored_example: str | None) -> str:
    return str(usage_in(json.loads(stored_example), define(source).name) or "") if stored_example else ""


def usage_in(record: dict[str, Any], tool: str) -> Usage | None:
    """From an example as it is stored. Surveyed points become pixels, which need no survey."""
    points = (record["known"].get("survey") or {}).get("points", {})
    reference = record["known"].get("reference") or {}
    gauge = (
        rounded({name: each for name, each in reference.items() if name != "trace"}) if "trace" in reference else None
    )

    def standalone(value: Any) -> Any:
        if isinstance(value, list):
            return [standalone(each) for each in value]
        if not isinstance(value, dict):
            return value
        if value.get("point") in points:
            return {"pixel": [round(each) for each in points[value["point"]]["pixel"]]}
        if value.get("label") and value.get("bbox"):
            support = {"support": "reference"} if value.get("support") == "reference" else {}
            return {"label": value["label"], "bbox": [round(each) for each in value["bbox"]], **support}
        return {name: standalone(each) for name, each in value.items() if each is not None}

    for call in record["trace"]:
        if call["tool"] == tool and not call.get("error"):
            return Usage({name: standalone(each) for name, each in call["arguments"].items()}, gauge)
    return None
