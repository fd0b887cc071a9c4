"""Where each MCP client keeps its servers, and how its file is read and changed."""

import json
import os
import sys
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, Literal, TypedDict, cast

import tomlkit
from tomlkit.items import Array, InlineTable

from tvp_mcp.clients import jsonc

NAME = "tvp"


class Entry(TypedDict, total=False):
    """A server in a client's file. Whatever else the user put in ours is kept."""

    type: str
    command: str
    args: list[str]
    env: dict[str, str]
    startup_timeout_sec: int


@dataclass(frozen=True)
class Client:
    title: str
    file: Callable[[], Path]
    table: str = "mcpServers"
    syntax: Literal["json", "jsonc", "toml"] = "json"
    defaults: Entry = field(default_factory=Entry)

    def entry_in(self, text: str) -> Entry:
        """Our entry, or an empty one. Raises ValueError if this client could not read the text."""
        found = self._parse(text)
        for where, key in (("its top level", self.table), (f"'{self.table}'", NAME)):
            found = _table(found, where).get(key, {})
        entry = _table(found, f"'{NAME}'")
        _table(entry.get("env", {}), "'env'")
        return cast(Entry, entry)

    def with_entry(self, text: str, entry: Entry) -> str:
        """The text with only the values that differ changed."""
        old = self.entry_in(text)
        for path, value in _changes((self.table, NAME), old or None, entry):
            text = _put_toml(text, path, value) if self.syntax == "toml" else jsonc.put(_begun(text), path, value)
        if self.entry_in(text) != entry:
            raise ValueError("its layout cannot be edited safely")
        return text

    def _parse(self, text: str) -> Any:
        if self.syntax == "toml":
            return tomllib.loads(text)
        if self.syntax == "json" and jsonc.plain(text) != text:
            raise ValueError(f"it has a comment or a trailing comma, and {self.title} reads only plain JSON")
        return json.loads(jsonc.plain(_begun(text)))


def _table(value: Any, where: str) -> dict[str, object]:
    if not isinstance(value, dict):
        raise ValueError(f"{where} is not a table of names and values")
    return value


def _begun(text: str) -> str:
    if jsonc.plain(text).strip():
        return text
    return f"{text}\n{{}}\n".lstrip()


def _changes(path: tuple[str, ...], old: Any, new: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            yield from _changes((*path, key), old.get(key), value)
    elif old != new:
        yield path, new


def _put_toml(text: str, path: tuple[str, ...], value: Any) -> str:
    document: Any = tomlkit.parse(text)
    servers = document.get(path[0], {})
    if NAME not in servers and not isinstance(servers, InlineTable):
        # Among dotted keys, tomlkit would open the new table above other keys, and so take them in.
        changed = text + "\n" * bool(text) + tomlkit.dumps({path[0]: {NAME: value}})
    else:
        table = reduce(getitem, path[:-1], document)
        if isinstance(old := table.get(path[-1]), Array) and "#" in old.as_string():
            raise ValueError(f"a comment inside '{path[-1]}' would be lost")
        table[path[-1]] = value
        changed = document.as_string()
    return changed.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in text else changed


def _folder(variable: str, *default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home().joinpath(*default)).expanduser()


def _applications() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return (
        _folder("APPDATA", "AppData", "Roaming") if sys.platform == "win32" else _folder("XDG_CONFIG_HOME", ".config")
    )


def _claude_desktop() -> Path:
    name = "Claude/claude_desktop_config.json"
    # Windows shows a packaged application its own copy of a roaming file, where there is one.
    packaged = _folder("LOCALAPPDATA", "AppData", "Local").glob(f"Packages/Claude_*/LocalCache/Roaming/{name}")
    return next(packaged, _applications() / name) if sys.platform == "win32" else _applications() / name


STDIO = Entry(type="stdio")
CLIENTS = {
    "claude-desktop": Client("Claude Desktop", _claude_desktop),
    "claude-code": Client("Claude Code", lambda: _folder("CLAUDE_CONFIG_DIR") / ".claude.json", defaults=STDIO),
    "cursor": Client("Cursor", lambda: Path.home() / ".cursor" / "mcp.json", syntax="jsonc", defaults=STDIO),
    "vscode": Client("VS Code", lambda: _applications() / "Code" / "User" / "mcp.json", "servers", "jsonc", STDIO),
    "codex": Client(
        "Codex",
        lambda: _folder("CODEX_HOME", ".codex") / "config.toml",
        "mcp_servers",
        "toml",
        {"startup_timeout_sec": 30},
    ),
}
