"""Writes the question files that `tvp-mcp eval` is run on to out/questions.

study.jsonl and test.jsonl are omni3d-dev's halves, which share no room. nyu.jsonl and kitti.jsonl put those sets'
boxes as questions that name only a label. everyday.jsonl is model-written and has no answers, so only the number that
are answered means anything.
"""

import itertools
import json
from pathlib import Path

from data import DATA, OUT, rows

SAME_VISIT = 50
"""ARKitScenes numbers the videos of one home close together."""
WORDING = {
    "height": "How tall is the {}?",
    "length": "How long is the {}?",
    "camera_distance": "How far is the {} from the camera?",
}


def write(name, lines):
    (OUT / "questions").mkdir(parents=True, exist_ok=True)
    (OUT / "questions" / f"{name}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    print(name, len(lines))


def halves():
    listed = json.loads((DATA / "omni3d-dev" / "annotations.json").read_bytes())["questions"]
    videos = sorted({int(each["image_filename"].split("/")[-2]) for each in listed})
    rooms = itertools.accumulate((b - a > SAME_VISIT for a, b in itertools.pairwise(videos)), initial=0)
    room_of = dict(zip(videos, rooms, strict=True))
    by_room = {}
    for each in listed:
        image = DATA / "omni3d-dev" / "images" / each["image_filename"]
        line = {key: each[key] for key in ("question", "answer", "answer_type")}
        by_room.setdefault(room_of[int(image.parent.name)], []).append(
            {"id": each["question_index"], "image": str(image), **line}
        )
    both = [], []
    for lines in sorted(by_room.values(), key=len, reverse=True):
        min(both, key=len).extend(lines)
    return both


def boxes(name):
    """Leaves out a label that the set gives to two objects in one photo, as such a question has two answers."""
    by_question = {}
    for row in rows(f"{name}-boxes/measurements.jsonl"):
        question = WORDING[row["formula"].partition("(")[0]].format(row["objects"]["o"]["label"].replace("_", " "))
        image = str(DATA / f"{name}-boxes" / row["image"])
        line = {"id": row["id"], "image": image, "question": question, "answer": f"{row['answer']} m"}
        by_question.setdefault((image, question), []).append(line | {"category": row["formula"].partition("(")[0]})
    return [lines[0] for lines in by_question.values() if len(lines) == 1]


if __name__ == "__main__":
    study, test = halves()
    everyday = map(json.loads, Path(__file__).with_name("everyday.jsonl").read_text("utf-8").splitlines())
    write("everyday", [row | {"image": str(DATA / row["image"]), "answer": "unknown"} for row in everyday])
    for name, lines in {
        "study": study,
        "test": test,
        "omni": study + test,
        "nyu": boxes("nyu"),
        "kitti": boxes("kitti"),
    }.items():
        write(name, lines)
