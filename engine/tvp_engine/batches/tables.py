"""Files of rows, as benchmarks ship them and as people and spreadsheets save them."""

import csv
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path

from tvp_engine.values.encoding import decoded
from tvp_gpu_tools.contract.errors import UserError

Row = Mapping[str, object]
MOST_BYTES = 200 * 10**6
DELIMITERS = ",;\t|"


def read_rows(path: Path, column: str) -> list[tuple[str, Row]]:
    """Each row with where it is, and with its keys in snake_case. A CSV's header is the first row to have `column`."""
    if path.suffix.lower() != ".parquet" and path.stat().st_size > MOST_BYTES:
        raise UserError("limit", f"{path} is larger than {MOST_BYTES // 10**6} MB; split it.")
    try:
        rows = _READERS[path.suffix.lower()](path, column)
        return [(f"{path}, {where}", {_key(name): value for name, value in row.items()}) for where, row in rows]
    except (KeyError, AttributeError, TypeError):
        cause = "give a .csv, .tsv, .jsonl, .json or .parquet file of rows with named columns"
    except (ValueError, OSError, csv.Error, RecursionError) as error:
        cause = str(error)[:200]
    raise UserError("bad_input", f"{path} cannot be read: {cause}.")


def _text(path: Path) -> str:
    return decoded(path.read_bytes(), str(path))


def _key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def _csv(path: Path, column: str) -> list[tuple[str, Row]]:
    text = _text(path)
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        header = next((list(map(_key, cells)) for cells in reader if cells[1:] and column in map(_key, cells)), None)
        if header:
            break
    else:
        raise ValueError(f"no row names a '{column}' column; add a header")
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"two columns are called '{twice[0]}'; rename one")
    rows: list[tuple[str, Row]] = []
    for cells in reader:
        if "".join(cells[len(header) :]).strip():
            raise ValueError(f"line {reader.line_num} has more cells than the header; quote any with a {delimiter!r}")
        if "".join(cells).strip() and list(map(_key, cells)) != header:
            row = {name: cell.strip() for name, cell in zip(header, cells, strict=False) if name}
            rows.append((f"line {reader.line_num}", row))
    return rows


def _json_lines(path: Path, _: str) -> list[tuple[str, Row]]:
    rows = []
    for number, line in enumerate(_text(path).split("\n"), 1):
        try:
            rows += [(f"line {number}", json.loads(line))] if line.strip() else []
        except ValueError:
            raise ValueError(f"line {number} is not JSON; write one object on each line") from None
    return rows


def _json(path: Path, _: str) -> list[tuple[str, Row]]:
    data = json.loads(_text(path))
    return _numbered(data["questions"] if isinstance(data, dict) else data)


def _parquet(path: Path, _: str) -> list[tuple[str, Row]]:
    from pyarrow.parquet import read_table

    return _numbered(read_table(path).to_pylist())


def _numbered(rows: list[Row]) -> list[tuple[str, Row]]:
    return [(f"row {number}", row) for number, row in enumerate(rows, 1)]


_READERS = {
    ".csv": _csv,
    ".tsv": _csv,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json,
    ".parquet": _parquet,
}
