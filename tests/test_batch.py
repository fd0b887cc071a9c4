import json
import os
import shutil
import threading

import pytest
from PIL import Image

from rendered import Eyes, random_room
from teaching import reply_to
from tvp_engine.batches.photo_batch import call_on_folder
from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.cli.terminal import Progress


@pytest.fixture
def folder(tmp_path, image):
    folder = tmp_path / "my photos"
    folder.mkdir()
    for name in ("a.png", "b é.PNG", "c.png"):
        shutil.copy(image, folder / name)
    for name in ("broken.jpg", "notes.txt", "._a.png"):
        (folder / name).write_text("not a photo")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results" / "out.jsonl"


@pytest.fixture
def run(engine, folder, out):
    def run(tool="loc", arguments=None, engine=engine):
        arguments = {"object_prompt": "desk"} if arguments is None else arguments
        return call_on_folder(engine, tool, arguments, folder, out, Progress())

    return run


def rows(out):
    found = [json.loads(line) for line in out.read_text("utf-8-sig").splitlines() if line]
    assert len({row["image"] for row in found}) == len(found)
    return {row["image"]: row for row in found}


def test_every_photo_gets_a_row_and_a_line_of_progress(run, out, room, capsys):
    result = run()
    assert (result["status"], result["done"], result["failed"]) == ("done", 3, 1)
    assert "Left out 1 other" in result["summary"]
    assert rows(out)["broken.jpg"]["code"] == "bad_image"
    assert rows(out)["b é.PNG"]["answer"] == [room.bbox("desk")]
    assert "4 of 4, " in capsys.readouterr().err


@pytest.mark.parametrize(("whole", "extra"), [(0, 3), (0, 400), (2, 0), (2, 1), (2, 60), (3, -1), (3, -9), (4, 0)])
def test_it_resumes_wherever_it_was_killed(run, out, whole, extra):
    run()
    lines = out.read_bytes().splitlines(keepends=True)
    cut = sum(map(len, lines[:whole])) + min(extra, len(lines[0]) - 9)
    out.write_bytes(b"".join(lines)[:cut])
    kept = whole - (extra < -1)
    assert run()["resumed"] == kept
    assert out.read_bytes().startswith(b"".join(lines[:kept]))
    assert len(rows(out)) == 4


def test_a_photo_of_the_same_name_size_and_date_is_done_again(run, make_engine, room, out, folder):
    other = random_room(0)[0]
    engine, answers = make_engine(Eyes(room, other)), []
    for each in (room, other):
        Image.fromarray(each.photo.pixels).save(folder / "e.bmp")
        os.utime(folder / "e.bmp", (0, 0))
        run(engine=engine)
        answers.append(rows(out)["e.bmp"]["answer"])
    assert answers == [[room.bbox("desk")], []]


def test_only_new_and_changed_photos_are_done_again(run, out, folder, image):
    run()
    before = rows(out)
    out.write_bytes(b"\xef\xbb\xbf" + out.read_bytes().replace(b"\n", b"\r\n\r\n"))
    for name in ("broken.jpg", "d.png"):
        shutil.copy(image, folder / name)
    assert (run()["resumed"], len(rows(out))) == (3, 5)
    assert rows(out)["a.png"] == before["a.png"]
    assert rows(out)["broken.jpg"]["status"] == "done"


@pytest.mark.parametrize("content", [b"my notes", b"a,b\n1,2\n", b'{"image": "a.png", "question": "q"}', b"\xff\xd8"])
def test_a_file_that_is_not_its_own_is_left_alone(run, out, content):
    out.parent.mkdir()
    out.write_bytes(content)
    with pytest.raises(UserError, match="something other than a batch's rows"):
        run()
    assert out.read_bytes() == content


def test_rows_of_different_calls_are_never_mixed(run, out, make_engine):
    run()
    before = out.read_bytes()
    for difference, call in {
        "tool": ("camera", {}),
        "arguments": ("loc", {"object_prompt": "box"}),
        "models": ("loc", None, make_engine(detector="another/detector")),
    }.items():
        with pytest.raises(UserError, match=f"differs in its {difference}"):
            run(*call)
    assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("mesure", {}, "use 'measure'"),
        ("measure", {"lable": "desk"}, "use 'label'"),
        ("camera", {"image": "a.png"}, "no other image"),
        ("find_tools", {"query": "x"}, "a tool that takes one"),
    ],
)
def test_a_slip_in_the_command_is_one_error_and_no_file(run, out, tool, arguments, words):
    with pytest.raises(UserError, match=words):
        run(tool, arguments)
    assert not out.exists()


def test_photos_overlap_and_a_second_writer_is_refused(run, engine, monkeypatch):
    together, photo, refusals = threading.Barrier(4, timeout=20), engine.services.scenes.photo, []

    def meet(*arguments):
        if together.wait() == 0:
            with pytest.raises(UserError) as refusal:
                run()
            refusals.append(refusal)
        return photo(*arguments)

    monkeypatch.setattr(engine.services.scenes, "photo", meet)
    assert run()["done"] == 3
    assert "Another batch" in str(refusals[0].value)


def test_a_broken_worker_stops_the_batch_and_its_photos_are_tried_again(run, out, folder, image, room, make_engine):
    class Broken(Eyes):
        def scored_boxes(self, photo, labels):
            raise UserError("worker_error", "The worker died.")

    for number in range(20):
        shutil.copy(image, folder / f"{number}.png")
    result = run(engine=(broken := make_engine(Broken(room))))
    assert not broken.is_busy
    assert (result["status"], result["code"], len(rows(out))) == ("error", "worker_error", 5)
    assert (run()["done"], len(rows(out))) == (23, 24)


def test_relay_steps_wait_and_their_replies_are_picked_up(run, out, engine):
    call = "vqa", {"question": "What colour is the desk?"}
    assert (run(*call)["code"], run(*call)["waiting"], len(engine.requests())) == ("needs_model", 3, 3)
    for request in engine.requests():
        engine.reply(**reply_to(request, "Grey"))
    assert run(*call)["status"] == "done"
    assert rows(out)["a.png"]["answer"] == "Grey"
