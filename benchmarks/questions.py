"""Writes the question files that `tvp-mcp eval` is run on to out/questions.

study.jsonl and test.jsonl are omni3d-dev's halves, which share no room. nyu.jsonl and kitti.jsonl put those sets'
boxes as questions that name only a label.
"""

import itertools
import json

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
    for name, lines in zip(("study", "test", "nyu", "kitti"), (*halves(), boxes("nyu"), boxes("kitti")), strict=True):
        write(name, lines)
