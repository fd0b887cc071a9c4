"""Files of questions: Omni3D-Bench, SpatialScore and people's own."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tvp_engine.batches.tables import Row, read_rows
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.ledger import Ledger

ID_COLUMNS = ("id", "question_index", "q_index", "index")


@dataclass(frozen=True)
class Asked:
    """All of a row that the engine is ever given."""

    id: str
    image: str
    question: str


@dataclass(frozen=True)
class Entry:
    asked: Asked
    where: str
    row: Row


def read_dataset(path: Path, unpack_to: Path) -> list[Entry]:
    """Paths start at the file's folder. Photos that are inside the file are written to `unpack_to`."""
    rows = read_rows(path, "question")
    if not rows:
        raise UserError("bad_input", f"{path} holds no questions; add rows of image and question.")
    ids = [str(number) for number in range(len(rows))]
    for column in reversed(ID_COLUMNS):
        given = [str(row.get(column, "")) for _, row in rows]
        if all(given) and len(set(given)) == len(rows):
            ids = given
        elif all(given) and column == "id":
            raise UserError("bad_input", f"{path} has the id {Counter(given).most_common(1)[0][0]} twice; change one.")
    entries = []
    for name, (where, row) in zip(ids, rows, strict=True):
        if not (isinstance(question := row.get("question"), str) and question.strip()):
            raise UserError("bad_input", f"{where} has no question; fill it in, or remove the row.")
        entries.append(Entry(Asked(name, _image(path.parent, where, row, unpack_to), question.strip()), where, row))
    return entries


def _image(folder: Path, where: str, row: Row, unpack_to: Path) -> str:
    image = row.get("image") or row.get("photo") or row.get("img_paths")
    if isinstance(image, dict) and isinstance(data := image.get("bytes"), bytes):
        unpacked = unpack_to / hashlib.sha256(data).hexdigest()[:32]
        Ledger(unpack_to.parent).write(unpacked, data)
        return str(unpacked)
    if not image and "image_filename" in row:
        image = f"images/{row['image_filename']}"
    if isinstance(image, list):
        if len(image) > 1:
            return ""  # Several views are out of scope, so the question fails, and counts as wrong.
        image = image[0]
    if not isinstance(image, str):
        raise UserError("bad_input", f"{where} has no image; give each row the path of its photo.")
    if image.startswith(("http://", "https://", "file://", "data:")):
        return image
    return str(folder / Path(image.strip().replace("\\", "/")).expanduser())
