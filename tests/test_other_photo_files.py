"""The other photos of a scene are taken in, limited, kept, exported and forgotten as the first one is."""

import base64
import json
import shutil
from pathlib import Path

import pytest

from teaching import play
from test_privacy import everything_in
from tvp_gpu_tools.contract.arguments import Known
from walked import INTRINSICS, RoughEyes, saved, shot

SPAN = {"a": [300, 200], "b": [500, 380]}
KNOWN = {"reference": {"points": [[260, 130], [500, 380]], "length_m": 1.7}, "intrinsics": INTRINSICS}


@pytest.fixture
def shots():
    return shot(), shot(0.4, 0, 0.05)


@pytest.fixture
def files(shots, tmp_path):
    (tmp_path / "mine").mkdir()
    return saved(tmp_path / "mine", *shots)


@pytest.fixture
def engine(make_engine, shots):
    return make_engine(RoughEyes(*shots))


def as_url(path):
    return f"data:image/png;base64,{base64.b64encode(Path(path).read_bytes()).decode()}"


def distance(engine, image, **known):
    return engine.call("distance", {"image": image, **SPAN, "known": known})


def learn_from(engine, image, other):
    draft = {
        "answer_type": "number",
        "estimate": 1.5,
        "objects": {name: {"pixel": pixel} for name, pixel in SPAN.items()},
        "programs": ['final_result = distance(image, objects["a"], objects["b"])["distance_m"]'],
    }
    known = KNOWN | {"other_photos": [other], "pin": True}
    asked = engine.call("solve_spatial", {"image": image, "question": "How far is it from a to b?", "known": known})
    assert play(engine, asked, draft, {"ratings": [9], "answer": 1.5})["example_id"]


def test_a_root_confines_them(make_engine, shots, files, tmp_path):
    engine = make_engine(RoughEyes(*shots), roots=[tmp_path / "mine"])
    outside = shutil.copy(files[1], tmp_path / "outside.png")
    there, missing = (distance(engine, files[0], other_photos=[str(path)]) for path in (outside, tmp_path / "no.png"))
    assert there["status"] == "error"
    assert (there["code"], there["summary"].replace("outside.png", "no.png")) == (missing["code"], missing["summary"])
    assert distance(engine, files[0], **KNOWN, other_photos=files[1:])["status"] == "done"


def test_too_many_or_a_damaged_one_is_refused_and_nothing_is_kept(engine, files):
    assert "at most 4" in distance(engine, files[0], other_photos=[as_url(files[1])] * 5)["summary"]
    assert distance(engine, files[0], other_photos=["data:image/png;base64,AAAA"])["code"] == "bad_image"
    assert not list((engine.services.settings.home / "received").glob("*"))


def test_a_pin_outlasts_the_other_file(engine, files):
    pinned = distance(engine, files[0], **KNOWN, other_photos=files[1:], pin=True)
    Path(files[1]).unlink()
    engine.services.scenes.clear()
    assert distance(engine, files[0])["answer"] == pinned["answer"]


def test_forgetting_the_first_photo_leaves_nothing_of_the_others(engine, files, shots):
    learn_from(engine, files[0], as_url(files[1]))
    home, digest = engine.services.settings.home, shots[1].photo.digest
    assert (home / "photos" / f"{digest}.png").exists()
    engine.library.forget(files[0])
    assert digest.encode() not in everything_in(home)
    assert not [path for name in ("photos", "pictures", "received") for path in (home / name).glob("*")]


def test_an_other_photo_that_has_a_pin_of_its_own_stays(engine, files, shots):
    learn_from(engine, files[0], as_url(files[1]))
    engine.services.photos.pin(shots[1].photo.digest, Known(intrinsics=INTRINSICS))
    engine.library.forget(files[0])
    assert len(list((engine.services.settings.home / "received").glob("*"))) == 1


def test_forgetting_an_other_photo_takes_what_rests_on_it(engine, files, shots):
    learn_from(engine, files[0], as_url(files[1]))
    engine.library.forget(files[1])
    home = engine.services.settings.home
    assert shots[1].photo.digest.encode() not in everything_in(home)
    assert not [path for name in ("pictures", "received") for path in (home / name).glob("*")]
    assert engine.library.example_count() == 0
    assert distance(engine, files[0])["known"].startswith("Used the reference and the intrinsics")


def test_an_export_holds_them_only_with_photos_and_never_their_paths(engine, files, shots, tmp_path):
    learn_from(engine, *files)
    for with_photos, digests in ((False, set()), (True, {each.photo.digest for each in shots})):
        engine.library.export(path := tmp_path / "export.json", with_photos=with_photos)
        assert set(json.loads(path.read_text())["photos"]) == digests
        assert "mine" not in path.read_text()
    engine.library.forget(files[0])
    assert engine.library.import_(path)["examples"] == 1
    assert {each.stem for each in (engine.services.settings.home / "photos").glob("*")} == digests
