import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from tvp_engine.batches.datasets import read_dataset
from tvp_engine.evaluation.truth import truths
from tvp_gpu_tools.contract.errors import UserError

CLEAN = 'image,question,answer\na.jpg,"How tall is it, in m?",1.5\nb.jpg,Wie viele Stühle?,yes\n'


def read(tmp_path, text, name="set.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    entries = read_dataset(tmp_path / name, tmp_path / "unpacked")
    return [entry.asked for entry in entries], truths(entries)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Image;Question;Answer\na.jpg;How tall is it, in m?;1,5\nb.jpg;Wie viele Stühle?;YES\n",
        "sep=;\nimage;question;answer;\na.jpg;How tall is it, in m?;1,50;\n;;;\nb.jpg;Wie viele Stühle?;TRUE;",
        "image\tquestion\tanswer\na.jpg\tHow tall is it, in m?\t1.5\nb.jpg\tWie viele Stühle?\tYes.\n",
        "My questions, January,,\n\n" + CLEAN.replace("image,question,answer", " IMAGE , Question ,Answer") + "\n,,\n",
    ],
)
def test_a_spreadsheet_reads_like_the_clean_file(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (bytes(range(128, 256)), "not text in UTF-8"),
        (CLEAN.replace("question", "ask"), "no row names a 'question' column"),
        (CLEAN.replace('"', ""), "line 2 has more cells"),
        (CLEAN.replace("1.5", '"1,500"'), "line 2 has no usable answer: 1,500 could be"),
        (CLEAN.replace("1.5", "1.5 kg"), "starts like a number"),
        (CLEAN.replace("yes", ""), "line 3 has no usable answer"),
        (CLEAN.replace("a.jpg", ""), "line 2 has no image"),
        ("image,question,answer\n", "holds no questions"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text)


def test_parquet_is_read_with_the_photos_inside_it(tmp_path):
    row = {"image_index": "a", "image": {"bytes": b"photo", "path": None}, "q_index": 7, "question": "How?"}
    table = pyarrow.Table.from_pylist([row | {"answer": "2", "answer_type": "float"}])
    pyarrow.parquet.write_table(table, tmp_path / "set.parquet")
    (entry,) = read_dataset(tmp_path / "set.parquet", tmp_path / "unpacked")
    assert Path(entry.asked.image).read_bytes() == b"photo"
    assert truths([entry])["7"].scores(2.3) == pytest.approx((0, 0.8), abs=0.11)


@pytest.mark.parametrize(
    ("row", "right", "wrong"),
    [
        (
            {"question": "Which? (A) red (B) 4", "answer": "(B)"},
            ["B", "(b)", "B. 4", "(B) 4", 4, 4.0],
            ["A", "red", None],
        ),
        ({"question": "Deep?", "answer": "2 meters", "question_type": "open-ended"}, [1.1, "390 cm"], [0.9, "5 m"]),
        ({"question": "Tall?", "answer": "6'2\""}, ["1.9 m", 6.0], [1.9, "tall", None, True]),
        ({"question": "How many chairs?", "answer": "12"}, [12, 12.0], [13]),
        ({"question": "How many cm is it?", "answer": "12"}, [13], [14]),
        ({"question": "Which?", "answer": "The Sofa"}, ["sofa", "a sofa"], ["sofa bed"]),
        ({"question": "Is it?", "answer": "No"}, ["no", False], ["yes", None]),
    ],
)
def test_each_kind_of_answer_is_scored_by_its_rule(tmp_path, row, right, wrong):
    truth = read(tmp_path, json.dumps({"image": "a.jpg", **row}), "set.jsonl")[1]["0"]
    assert [truth.scores(each)[0] for each in right + wrong] == [1] * len(right) + [0] * len(wrong)


def test_spatialscore_is_read_and_its_own_answers_score_in_full(data, tmp_path):
    entries = read_dataset(data / "spatialscore-format.json", tmp_path)
    found = truths(entries)
    assert [found[each.asked.id].scores(each.row["answer"]) for each in entries] == [(1, 1)] * 80
    assert {each.kind for each in found.values()} == {"choice", "yes_no", "rough_length"}
