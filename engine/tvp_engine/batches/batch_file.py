"""A batch's JSON Lines file. Every row names its call, so the file itself says whose it is."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypedDict, cast

from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.errors import Code, UserError
from tvp_gpu_tools.files import replace_users_file

NOT_THE_PHOTOS_FAULT = ("cancelled", "expired", "internal", "library_error", "provider_error", "worker_error")


class BatchCall(TypedDict):
    tool: str
    arguments: dict[str, object]
    folder: str
    models: list[str]


class Row(TypedDict, total=False):
    """The parts that are read back. The rest of the tool's result stands beside them."""

    call: BatchCall
    image: str
    version: list[int]
    checksum: str | None
    status: str
    code: Code
    summary: str
    job_id: str


@dataclass(frozen=True)
class Version:
    """Which photo a name stood for."""

    version: list[int]
    """Its size and time of change, which another can share. Rows from before there were checksums have no more."""
    checksum: str | None

    def is_in(self, row: Row) -> bool:
        return row["checksum"] == self.checksum if "checksum" in row else row.get("version") == self.version


def is_final(row: Row) -> bool:
    """Whether another try would give the same."""
    return row["status"] != "needs_reply" and row.get("code") not in (*NOT_THE_PHOTOS_FAULT, "bad_reply", "limit")


class BatchFile:
    def __init__(self, path: Path, call: BatchCall) -> None:
        self._path, self._call = path, call
        self.rows: dict[str, Row] = {}
        content = path.read_bytes() if path.exists() else b""
        *lines, last = content.removeprefix(b"\xef\xbb\xbf").split(b"\n")
        # A kill can cut only the last line short.
        opening = json.dumps({"call": call}).encode()[:-1]
        is_cut = opening.startswith(last[: len(opening)]) and _parsed(last) is None
        for line in filter(bytes.strip, lines if is_cut else [*lines, last]):
            row = self._own(_parsed(line))
            self.rows[row["image"]] = row
        if last:
            self._rewrite()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()

    def add(self, image: str, version: Version, result: Result) -> None:
        if self.rows.pop(image, None):
            self._rewrite()
        self.rows[image] = cast(Row, {"call": self._call, "image": image, **asdict(version), **result})
        with self._path.open("ab") as file:
            file.write(_line(self.rows[image]))

    def _rewrite(self) -> None:
        replace_users_file(self._path, b"".join(map(_line, self.rows.values())))

    def _own(self, row: Any) -> Row:
        if not (isinstance(row, dict) and row.keys() >= {"image", "status"} and isinstance(row.get("call"), dict)):
            raise UserError("bad_input", f"{self._path} holds something other than a batch's rows; name another --out.")
        own = cast(Row, row)
        # An unfinished row may be finished by another model.
        compared = [name for name in self._call if name != "models" or is_final(own)]
        if differing := [name for name in compared if row["call"].get(name) != self._call.get(name)]:
            raise UserError(
                "bad_input", f"{self._path} is from a call that differs in its {differing[0]}; name another --out."
            )
        return own


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None


def _line(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"
