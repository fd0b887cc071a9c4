import base64
import json
import os
import shutil
import time
from pathlib import Path
from unicodedata import normalize

import pytest
from PIL import Image

import teaching


def loc(engine, image, **more):
    return engine.call("loc", {"image": str(image), "object_prompt": "desk", **more})


def stored_bytes(engine):
    return b"".join(path.read_bytes() for path in engine.services.settings.home.glob("*.db*"))


def data_url(path):
    return "data:image/png;base64," + base64.b64encode(Path(path).read_bytes()).decode()


@pytest.fixture
def person(tmp_path, monkeypatch):
    """A home folder."""
    folder = tmp_path / "person"
    for name in ("Downloads", "Desktop", "My Photos"):
        (folder / name).mkdir(parents=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in ("XDG_CONFIG_HOME", "XDG_DOWNLOAD_DIR", "XDG_DESKTOP_DIR"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.mark.parametrize(("on_disk", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
@pytest.mark.parametrize("has_root", [False, True])
def test_an_accent_is_found_at_any_level_however_it_is_composed(make_engine, image, tmp_path, on_disk, typed, has_root):
    path = tmp_path / normalize(on_disk, "\u00c9t\u00e9/new/K\u00fcche/caf\u00e9.png")
    path.parent.mkdir(parents=True)
    shutil.copy(image, path)
    asked = Path(normalize(typed, str(path)))
    assert loc(make_engine(roots=[asked.parents[2]] if has_root else None), asked)["status"] == "done"


def test_a_path_is_read_however_it_is_typed(engine, image, person):
    path = Path(shutil.copy(image, person / "My Photos" / "Ann's room (1) #2.png"))
    shutil.copy(image, person / "Desktop" / "Screenshot 9.41.00\u202fAM cafe\u0301.png")
    engine.services.settings.inbox.mkdir(exist_ok=True)
    shutil.copy(image, engine.services.settings.inbox / "dropped.png")
    spellings = [
        f'"{path}"',
        f" {path} \n",
        f"\u201c{path}\u201d",
        f"\u202a{path}",
        f"`{path}`",
        "'" + str(path).replace("'", "'\\''") + "' ",
        r"~/My\ Photos/Ann\'s\ room\ \(1\)\ \#2.png ",
        f"'~/My Photos/{path.name}'",
        f"$HOME/My Photos/{path.name}",
        path.as_uri(),
        f"file://localhost{path}",
        "~/Desktop/Screenshot 9.41.00 AM caf\u00e9.png",
        "dropped.png",
    ]
    expected = loc(engine, image)["answer"]
    assert {each: loc(engine, each).get("answer") for each in spellings} == dict.fromkeys(spellings, expected)


@pytest.mark.parametrize("text", ["a\0b.jpg", "~nobody-here/a.jpg", "file://[", "/", "x" * 300, "\ud800.jpg", " "])
@pytest.mark.parametrize("roots", [None, ()])
def test_text_that_names_no_file_is_not_found(make_engine, text, roots):
    assert loc(make_engine(roots=roots), text)["code"] == "not_found"


@pytest.mark.parametrize("path", ["/mnt/user-data/uploads/room.jpg", "/mnt/data/a.png", "sandbox:/mnt/data/a.png"])
def test_a_path_in_the_chats_own_sandbox_is_told_what_to_do(engine, path):
    summary = loc(engine, path)["summary"]
    assert f"save it in {engine.services.settings.inbox}" in summary
    assert engine.services.settings.inbox.is_dir()


def test_a_data_url_is_read_and_is_not_stored_in_the_database(engine, image):
    url, depth = data_url(image), data_url(Path(image).with_suffix(".npy"))
    wrapped = "\n".join(url[start : start + 76] for start in range(0, len(url), 76)).rstrip("=")
    expected = loc(engine, image)["answer"]
    assert [loc(engine, each, known={"depth_file": depth})["answer"] for each in (url, wrapped)] == [expected] * 2
    assert "What the URL gave is not an image" in loc(engine, url[:2002])["summary"]
    assert "data: URL" in loc(engine, url.partition(",")[2])["summary"]
    assert not any(each[100:160].encode() in stored_bytes(engine) for each in (url, depth))
    assert len(list((engine.services.settings.home / "received").iterdir())) == 2


def test_a_call_under_a_fixed_id_takes_a_url_too_and_is_tried_again_until_done(engine, image):
    codes = []
    for source in (data_url(image)[:2002], data_url(image), "nowhere.jpg"):
        engine.ensure("l1", "loc", {"image": source, "object_prompt": "desk"})
        codes.append(engine.wait("l1", 30).get("code"))
    assert codes == ["bad_image", None, None]
    assert b"base64" not in stored_bytes(engine)


def test_roots_hold_against_dots_and_links_and_do_not_tell_what_exists(make_engine, image, tmp_path):
    root, outside = tmp_path / "root", tmp_path / "root-not"
    for folder in (root, outside):
        shutil.copytree(Path(image).parent, folder)
    engine = make_engine(roots=[root])
    inbox = engine.services.settings.inbox
    inbox.mkdir(exist_ok=True)
    shutil.copy(image, inbox)
    for folder in (root, inbox):
        (folder / "link").symlink_to(outside)
        for name in ("room.png", "room.npy", "none.png", "none.npy"):
            (folder / f"link\u202f{name}").symlink_to(outside / name)
    assert loc(engine, root / "room.png", known={"depth_file": str(root / "room.npy")})["status"] == "done"
    assert loc(engine, inbox / "room.png")["status"] == "done"
    ways = [f"{outside}/", f"{root}/../root-not/", f"{outside.as_uri()}/", f"{root.as_uri()}/%2e%2e/root-not/", "link/"]
    for way in [*ways, f"{root}/link/", f"{root}/link\u202f", f"{root}/link ", "../../root-not/", "link "]:
        for ask in (
            lambda text: loc(engine, f"{text}.png"),
            lambda text: loc(engine, root / "room.png", known={"depth_file": f"{text}.npy"}),
        ):
            present, absent = ask(f"{way}room"), ask(f"{way}none")
            assert present["code"] == "not_found"
            assert json.dumps(present).replace("room.", "none.") == json.dumps(absent)
    listed = engine.call("find_photos", {})
    assert {each["path"] for each in listed["answer"]} == {str(root / "room.png"), str(inbox / "room.png")}


def test_a_depth_file_pinned_elsewhere_is_not_read_from_outside_the_roots(make_engine, image):
    loc(make_engine(), image, known={"depth_file": str(Path(image).with_suffix(".npy")), "pin": True})
    assert "folders that may be read" in loc(make_engine(roots=()), data_url(image))["summary"]


def test_find_photos_lists_the_newest_and_shows_only_the_inbox(make_engine, image, person):
    engine = make_engine()
    inbox = engine.services.settings.inbox
    assert f"save it in {inbox}" in engine.call("find_photos", {})["summary"]
    paths = [person / "Desktop" / "a.PNG", inbox / "b.png", inbox / "broken.jpg", person / "Downloads" / "c.heic"]
    for age, path in enumerate([*paths, inbox / "notes.txt", inbox / "._b.png"]):
        path.write_bytes(b"" if "broken" in path.name else Path(image).read_bytes())
        os.utime(path, (time.time() + 100 - age,) * 2)
    result = engine.call("find_photos", {})
    assert [each["path"] for each in result["answer"]] == list(map(str, paths))
    assert result["looked_in"] == [str(inbox), str(person / "Downloads"), str(person / "Desktop")]
    assert [each.get("picture") for each in result["answer"]] == [None, 1, None, None]
    assert "damaged" in result["answer"][2]["problem"]
    assert [Image.open(path).size for path in result["pictures"]] == [(256, 192)]
    assert len(engine.call("find_photos", {"name": "C.HE"})["answer"]) == 1
    for settings in ({"shared": True}, {"roots": ()}):
        assert make_engine(**settings).call("find_photos", {})["looked_in"] == [str(inbox)]
    assert make_engine(shared=True, roots=[person]).call("find_photos", {})["looked_in"] == [str(inbox), str(person)]


def test_a_shared_server_never_hands_out_or_answers_a_learning_request(make_engine, image):
    owner, shared = make_engine(), make_engine(shared=True)
    teaching.teach(shared, image)
    job_id = shared.services.learning_job()
    assert "prompt" not in shared.wait(job_id, 30)
    (request,) = owner.requests()
    answer = {"request_id": request["request_id"], "text": json.dumps(teaching.proposal())}
    for name, arguments in [("evolve_library", {}), ("get_result", {"job_id": job_id}), ("reply", answer)]:
        for result in (shared.call(name, arguments), shared.call("call_tool", {"name": name, "arguments": arguments})):
            assert "prompt" not in result
            assert result.get("code") == (None if name == "evolve_library" else "not_found")
    assert ("to_learn" in loc(shared, image), "to_learn" in loc(owner, image)) == (False, True)
    assert (shared.requests(), owner.requests()) == ([], [request])
