"""Rebuilds the starter library.db.

starter.py learn FOLDER [OPTIONS]   runs `tvp-mcp learn` on starter.jsonl's model-written questions, from nothing
starter.py ship FOLDER              copies what it learned to library.db, without what is about that run alone
"""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from data import DATA
from tvp_engine.shelf import STARTER


def learn(folder, *options):
    rows = map(json.loads, Path(__file__).with_name("starter.jsonl").read_text("utf-8").splitlines())
    folder.mkdir(parents=True, exist_ok=True)
    questions = folder / "questions.jsonl"
    questions.write_text("\n".join(json.dumps(row | {"image": str(DATA / row["image"])}) for row in rows))
    command = [sys.executable, "-m", "tvp_mcp", "learn", questions, "--home", folder, *options]
    subprocess.run(command, env=os.environ | {"TVP_STARTER": "false"}, check=True)


def ship(folder):
    STARTER.unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / "library.db")) as learned:
        learned.execute("VACUUM INTO ?", [str(STARTER)])
    with closing(sqlite3.connect(STARTER)) as db:
        db.executescript("UPDATE tools SET uses = 0, failures = 0; PRAGMA journal_mode = DELETE; VACUUM;")


if __name__ == "__main__":
    {"learn": learn, "ship": ship}[sys.argv[1]](Path(sys.argv[2]).absolute(), *sys.argv[3:])
