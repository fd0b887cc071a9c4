"""The relay for models that work from a shell, several at once, on the folder of a running `eval` or `learn`.

relay.py FOLDER NAME [COUNT]

Reads replies from standard input (a line "=== REQUEST_ID CODE", then the text, repeated), then prints up to COUNT
waiting requests. CODE is the one below the first picture, if there is any. A question stays with the NAME that first
took it. What a NAME has had before is left out, and the tokens that it is sent are recorded for tokens.py.
"""

import re
import sys
import time
from pathlib import Path

from PIL import Image

from tvp_engine.engine import Engine
from tvp_engine.services import Services
from tvp_engine.settings import load_settings
from tvp_gpu_tools.contract.errors import UserError

PATIENCE_S = 90
MOST_CHARACTERS = 24_000


def is_mine(path, name):
    try:
        with path.open("x") as file:
            file.write(name)
    except FileExistsError:
        pass
    return path.read_text() == name


def shown(request, claims):
    """With its pictures as PNG."""
    lines = [f"\n=== {request['request_id']}", request["prompt"]]
    for path in map(Path, request["pictures"]):
        Image.open(path).save(copy := claims / f"{path.stem}.png", compress_level=1)
        lines.append(f"Picture: {copy}")
    return "\n".join(lines)


def main(folder, name, count="6"):
    engine, claims = Engine(Services(load_settings(home=folder))), Path(folder, "claims").absolute()
    claims.mkdir(exist_ok=True)
    parts = re.split(r"^=== *(\w+) *(\w*) *$", "" if sys.stdin.isatty() else sys.stdin.read(), flags=re.MULTILINE)
    for request_id, seen, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        try:
            engine.reply(request_id, text, seen)
        except UserError as error:
            print(f"{request_id} was refused: {error}")

    def waiting():
        # Those begun come first, and then learning, which has no pictures.
        requests = sorted(engine.requests(), key=lambda r: (not (claims / r["job_id"]).exists(), bool(r["pictures"])))
        mine = (each for each in requests if is_mine(claims / each["job_id"], name))
        return [each for _, each in zip(range(int(count)), mine, strict=False)]

    def is_running():
        running = engine.services.store.rows("SELECT id FROM jobs WHERE status = 'running'")
        return any((claim := claims / row["id"]).exists() and claim.read_text() == name for row in running)

    deadline, room = time.monotonic() + PATIENCE_S, MOST_CHARACTERS
    finished = Path(folder, "finished")
    while (is_running() or not waiting()) and time.monotonic() < deadline and not finished.exists():
        time.sleep(1)
    for request in waiting():
        print(text := shown(engine.hand_over(request, name), claims))
        if (room := room - len(text)) < 4000:
            break
    if room == MOST_CHARACTERS:
        print("The run is over." if finished.exists() else "Nothing is waiting.")


if __name__ == "__main__":
    main(*sys.argv[1:])
