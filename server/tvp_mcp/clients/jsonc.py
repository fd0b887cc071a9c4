"""Setting one value in JSON that may have comments and trailing commas, leaving every other character as it is."""

import json
import re
from collections.abc import Sequence
from typing import Any

STRING = r'"(?:[^"\\]|\\.)*"'
COMMENTS = re.compile(rf"({STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
TRAILING_COMMAS = re.compile(rf"({STRING})|,(?=\s*[\]}}])")
BETWEEN = re.compile(r"[\s,:]*")


def plain(text: str) -> str:
    """Strict JSON in which everything is at the same place."""
    return _blanked(TRAILING_COMMAS, _blanked(COMMENTS, text))


def put(text: str, path: Sequence[str], value: Any) -> str:
    """The text with `value` at `path`, whose parents are objects or are missing."""
    strict = plain(text)
    start, end = strict.index("{"), len(strict)
    for depth, key in enumerate(path):
        members = _members(strict, start)
        if key not in members:
            for outer in reversed(path[depth + 1 :]):
                value = {outer: value}
            after = max((end for _, end in members.values()), default=None)
            return _add(text, start, after, depth, key, value)
        start, end = members[key]
    if _blanked(COMMENTS, text[start:end]) != text[start:end]:
        raise ValueError(f"a comment inside '{path[-1]}' would be lost")
    return text[:start] + json.dumps(value, ensure_ascii=False) + text[end:]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _members(strict: str, opening: int) -> dict[str, tuple[int, int]]:
    """Where each value of an object starts and ends. Of two with one key the last counts, as it does for clients."""
    decoder, members, end = json.JSONDecoder(), {}, opening + 1
    while strict[at := _next(strict, end)] != "}":
        key, end = decoder.raw_decode(strict, at)
        end = decoder.raw_decode(strict, start := _next(strict, end))[1]
        members[key] = start, end
    return members


def _next(strict: str, position: int) -> int:
    gap = BETWEEN.match(strict, position)
    assert gap
    return gap.end()


def _add(text: str, opening: int, after: int | None, depth: int, key: str, value: Any) -> str:
    """A last member, below any comments that follow the one before it."""
    bare = _blanked(COMMENTS, text)
    closing = bare.index("}", after or opening)
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = found[1] if (found := re.search(r'^([ \t]+)"', bare, re.MULTILINE)) else "  "
    member = f"\n{json.dumps(key)}: {json.dumps(value, indent=unit, ensure_ascii=False)}"
    before = text[:closing].rstrip()
    if after and "," not in bare[after:closing]:
        before = f"{before[:after]},{before[after:]}"
    return before + member.replace("\n", newline + unit * (depth + 1)) + newline + unit * depth + text[closing:]
