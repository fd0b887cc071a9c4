"""Builds the starter library.db.

starter.py learn FOLDER [OPTIONS]          runs `tvp-mcp learn` on starter.jsonl's model-written questions, from nothing
starter.py extend FOLDER COUNT [OPTIONS]   adds the last COUNT of them to the present library, and makes no tools
starter.py ship FOLDER                     copies what it learned to library.db, without what is about that run alone
"""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from data import DATA
from tvp_engine.services import Services
from tvp_engine.settings import load_settings
from tvp_engine.store.quick_reader import STARTER
from tvp_engine.store.starter import begin_library


def learn(folder, *options, last=0, **environment):
    rows = map(json.loads, Path(__file__).with_name("starter.jsonl").read_text("utf-8").splitlines()[-last:])
    lines = [json.dumps(row | {"image": str(DATA / row["image"])}) for row in rows]
    folder.mkdir(parents=True, exist_ok=True)
    questions = folder / "questions.jsonl"
    questions.write_text("\n".join(lines))
    command = [sys.executable, "-m", "tvp_mcp", "learn", questions, "--home", folder, *options]
    subprocess.run(command, env=os.environ | {"TVP_STARTER": "false"} | environment, check=True)


def extend(folder, count, *options):
    begin_library(folder)
    learn(folder, "--passes", "1", *options, last=int(count), TVP_MIN_CLUSTER="1000")


def ship(folder):
    with closing(Services(load_settings(home=folder, starter=False))) as services:
        services.examples.update_forms()
    STARTER.unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / "library.db")) as learned:
        learned.execute("VACUUM INTO ?", [str(STARTER)])
    with closing(sqlite3.connect(STARTER)) as db:
        db.executescript("""
            UPDATE tools SET uses = 0, failures = 0;
            UPDATE examples SET reviewed = 0 WHERE reviewed;
            PRAGMA journal_mode = DELETE;
            VACUUM;
        """)


if __name__ == "__main__":
    {"learn": learn, "extend": extend, "ship": ship}[sys.argv[1]](Path(sys.argv[2]).absolute(), *sys.argv[3:])
