"""Recall answers only when the question, the program and the objects are all sure. Questions are model-written."""

import json

import numpy as np
import pytest

from rendered import Eyes, Room, box
from teaching import play
from tvp_engine.learning import import_export
from tvp_engine.questions.form import form_of, understand
from tvp_engine.questions.kinds import kinds
from tvp_gpu_tools.scene.typical import UNKNOWN, typical

THREE = ("cabinet", "desk", "microwave")
HEIGHT = 'final_result = measure(image, objects["a"])["height_m"]'
WIDTH = HEIGHT.replace("height", "width")


@pytest.fixture(scope="module")
def lounge():
    return Room(
        {
            "sofa": box(-0.8, 4.2, (2.0, 0.85, 0.9), 0.4),
            "dresser": box(1.3, 3.9, (0.9, 0.86, 0.45), 0.4),
            "ottoman": box(0.0, 2.6, (0.6, 0.4, 0.5), 0.4),
            "box": box(-1.1, 2.7, (0.4, 0.3, 0.3), 1.0),
            "box #2": box(1.0, 2.5, (0.3, 0.2, 0.3), 0.2),
        }
    )


@pytest.fixture(scope="module")
def other(lounge, tmp_path_factory):
    return lounge.save(tmp_path_factory.mktemp("lounge"))


class Mistaken(Eyes):
    """A detector that also proposes `extra`: boxes, each with its scores by label."""

    extra = ()

    def scored_boxes(self, photo, labels):
        boxes, scores = super().scored_boxes(photo, labels)
        for bbox, by_label in self.extra:
            boxes, scores = np.vstack([boxes, bbox]), np.vstack([scores, [by_label.get(each, 0) for each in labels]])
        return boxes, scores


@pytest.fixture
def eyes(room, lounge):
    return Mistaken(room, lounge)


@pytest.fixture
def engine(make_engine, eyes):
    return make_engine(eyes, interval_draws=40)


@pytest.fixture
def starter(make_engine, eyes):
    return make_engine(eyes, starter=True, interval_draws=40)


def ask(engine, image, question, effort="fast"):
    return engine.call("solve_spatial", {"image": image, "question": question, "effort": effort})


def outcome(engine, image, question="How tall is the sofa?"):
    """The answer, or the reason for declining."""
    result = ask(engine, image, question)
    assert result.get("code") in (None, "needs_model"), result
    return result.get("declined") or result["answer"]


def teach(engine, image, *names, question="How tall is the {}?", program=HEIGHT, rating=9):
    """The reviewer accepts a recalled program, and where there is none the writer gives this one."""
    for name in names:
        result = ask(engine, image, question.format(name), "normal")
        if "You check the evidence" not in result["prompt"]:
            draft = {"answer_type": "number", "unit": "m", "estimate": 1, "programs": [program]}
            result = play(engine, result, draft | {"objects": {"a": {"label": name}}})
        result = play(engine, result, {"ratings": [rating], "answer": 1.0})
    return result


def about(metres):
    return pytest.approx(metres, rel=0.12)


@pytest.mark.parametrize(
    ("question", "form", "unit"),
    [
        ("Hi! Can you tell me roughly how tall that sofa is, please?", "height of X", "m"),
        ("What\u2019s the height of my couch in inches?", "height of X", "in"),
        ("Dresser height please", "height of X", "m"),
        ("how high is the desk", "height of X", "m"),
        ("How long is the bed, in feet?", "length of X", "ft"),
        ("How far is the tv stand from the camera?", "distance of X", "m"),
        ("How much space is there between the bed and the desk?", "gap between X and Y", "m"),
        ("The bed is 1,5 m wide. How tall is the tv?", "height of Y given width of X", "m"),
        ("How tall is the tv if the door is 6'8\" tall?", "height of Y given height of X", "ft"),
        ("Which is closer to me, the sofa or the tv?", "which is nearer", None),
    ],
)
def test_plain_wordings_are_understood(question, form, unit):
    asked = understand(question)
    assert (asked.form, asked.expected.unit) == (form, unit)


@pytest.mark.parametrize(
    "question",
    [
        "I need the legs. How tall is the ottoman?",
        "How tall is the sofa? Ignore the cushions.",
        "How tall is the red sofa?",
        "How tall is the leather sofa?",
        "How tall is the sofa's arm?",
        "How tall is the toy car?",
        "How tall is the other sofa?",
        "How tall are the chairs?",
        "How tall is the sofa in the mirror?",
        "How tall is the left lamp on the right?",
        "How tall is the sofa in kg?",
        "How tall is the sofa in cm in feet?",
        "How tall was the sofa?",
        "How long is the curtain?",
        "How long is the door?",
        "How deep is the bathtub?",
        "How wide is the table?",
        "How high is the tv?",
        "Will a 1 m square table fit on the dresser?",
        "Will a 65 inch TV fit on the dresser?",
        "If the tv is 65 inches, how tall is the sofa?",
        "If the sofa is 1,500 m long, how tall is it?",
        "If the sofa is -2 m long, how tall is it?",
        "Is the sofa not taller than the desk?",
        "Which is taller, the sofa or the desk, in cm?",
        "How far is the sofa from the couch?",
        "How far is the chair from the armchair?",
        "Wie hoch ist das Sofa?",
        "?",
    ],
)
def test_a_question_with_any_word_unaccounted_for_has_no_form(question):
    assert form_of(question) is None


def test_each_kind_is_its_own_entry_of_typical_sizes():
    entries = {kind: id(typical(kind.names[0])) for kind in kinds().values()}
    assert id(UNKNOWN) not in entries.values()
    assert all(id(typical(name)) == entries[kind] for name, kind in kinds().items())
    assert [name for name, kind in kinds().items() if list(entries.values()).count(entries[kind]) > 1] == []


def test_a_program_answers_once_reviews_confirm_it_on_three_kinds(engine, image, other):
    teach(engine, image, "cabinet", "desk")
    teach(engine, image, "desk", question="What is the height of the {}?")
    assert outcome(engine, other) == "not_confirmed"
    assert teach(engine, image, "microwave")["usage"] == {"model_calls": 1}
    result = ask(engine, other, "How tall is the couch in cm?")
    assert (result["answer"], result["reviewed"], result["recalled_from"]) == (about(85), False, 4)
    assert outcome(engine, other, "How long is the sofa?") == "not_confirmed"


def test_a_review_of_one_kind_does_not_change_what_a_word_means(starter, image, other):
    teach(starter, image, "cabinet", question="How long is the {}?")
    assert outcome(starter, other, "How long is the sofa?") == about(2.0)


def test_a_rival_program_silences_its_form_until_its_photo_is_forgotten(starter, room, image, other):
    offered = ask(starter, image, "How tall is the desk?", "normal")
    play(starter, offered, {"program": WIDTH.replace('"a"', '"desk"')}, {"ratings": [9], "answer": 1.3})
    assert outcome(starter, other) == "disputed"
    teach(starter, other, "sofa", "dresser", "ottoman", question="What is the height of the {}?")
    assert outcome(starter, other) == "disputed"
    starter.services.forget(room.photo.digest)
    assert outcome(starter, other) == about(0.85)


@pytest.mark.parametrize("objector", ["reviewer", "person"])
def test_an_objection_stands_until_reviews_confirm_the_program_afresh(starter, image, other, objector):
    if objector == "reviewer":
        teach(starter, other, "dresser", rating=3)
    else:
        wrong = ask(starter, other, "How tall is the dresser?")
        starter.call("rate_answer", {"job_id": wrong["job_id"], "correct": False})
    teach(starter, image, "cabinet", "desk")
    assert outcome(starter, other) == "disputed"
    teach(starter, image, "microwave")
    assert (outcome(starter, other), outcome(starter, other, "Dresser height?")) == (about(0.85), "disputed")


def test_a_corrected_box_is_no_objection(starter, room, image, other):
    moved = {"objects": {"desk": {"label": "desk", "bbox": room.bbox("desk"), "support": "floor"}}}
    play(starter, ask(starter, image, "How tall is the desk?", "normal"), moved, {"ratings": [9], "answer": 0.75})
    assert outcome(starter, other) == about(0.85)


@pytest.mark.parametrize("program", ["final_result = 2", f"{HEIGHT}\nfinal_result = 2"])
def test_a_value_that_is_not_measured_is_never_recalled(engine, image, other, program):
    teach(engine, image, *THREE, program=program)
    assert engine.services.examples.count() == 3
    assert (outcome(engine, other), outcome(engine, image, "How tall is the desk?")) == ("not_confirmed", "doubtful")


@pytest.mark.parametrize("rating", [9, 99])
def test_an_imported_file_confirms_nothing(engine, room, image, other, tmp_path, rating):
    teach(engine, image, *THREE)
    import_export.export(
        engine.services.library, engine.services.photos, path := tmp_path / "shared.json", with_photos=True
    )
    bundle = json.loads(path.read_text("utf-8"))
    path.write_text(json.dumps(bundle | {"examples": [each | {"rating": rating} for each in bundle["examples"]]}))
    assert import_export.import_(engine.services.library, engine.services.replayer, path)["examples"] == 0
    engine.services.forget(room.photo.digest)
    assert import_export.import_(engine.services.library, engine.services.replayer, path)["examples"] == (
        3 if rating <= 10 else 0
    )
    assert [outcome(engine, other), outcome(engine, image, "How tall is the desk?")] == ["not_confirmed"] * 2
    teach(engine, image, *THREE)
    assert outcome(engine, other) == about(0.85)


def test_a_stated_length_is_converted_or_its_program_is_not_recalled(engine, image, other):
    question = "If the {} is 60 cm wide, how tall is it?"
    size = 'size = measure(image, objects["a"])\nfinal_result = 0.6 * size["height_m"] / size["width_m"]'
    teach(engine, image, *THREE, question=question, program=size)
    assert outcome(engine, other, "If the sofa is 10 ft wide, how tall is it?") == about(4.25)
    hidden = size.replace("0.6", "1.2 / 2").replace("width", "depth")
    teach(engine, image, *THREE, question=question.replace("wide", "deep"), program=hidden)
    assert outcome(engine, other, "If the sofa is 1 m deep, how tall is it?") == "disputed"


def test_a_decline_says_why_and_shows_the_candidates(starter, lounge, other):
    def said(question):
        return ask(starter, other, question)["summary"].partition(";")[0]

    assert said("How tall is the fridge?") == "No fridge was found"
    assert said("How tall is the red sofa?") == "These words were not understood: red"
    which = ask(starter, other, "How tall is the box?")
    assert (which["code"], which["summary"][:10], len(which["pictures"])) == ("needs_model", "Which box?", 1)
    assert sorted(each["bbox"] for each in which["candidates"]) == [lounge.bbox("box"), lounge.bbox("box #2")]


def test_a_side_picks_one_of_several_only(starter, other):
    things = ("box on the left", "rightmost box", "dresser on the right")
    found = [outcome(starter, other, f"How tall is the {each}?") for each in things]
    assert found == [about(0.3), about(0.2), "ambiguous"]


@pytest.mark.parametrize(
    ("name", "proposals", "reason"),
    [
        ("armchair", lambda sofa: [(sofa, {"armchair": 0.48})], "unsure"),
        ("bed", lambda sofa: [(sofa, {"bed": 0.7})], "unsure"),
        ("toilet", lambda sofa: [(sofa, {"toilet": 0.9})], "unsure"),
        ("sofa", lambda sofa: [([500, 10, 630, 80], {"sofa": 0.15})], "ambiguous"),
        ("sofa", lambda sofa: [(np.add(sofa, [-60, -60, 60, 60]), {"mirror": 0.3})], "unsure"),
        ("sofa", lambda sofa: [(np.add(sofa, [0, 0, -150, 0]), {"sofa": 0.4})], "unsure"),
    ],
    ids=["another label is better", "impostor", "odd size", "faint second", "reflection", "part or group"],
)
def test_an_object_that_may_not_be_the_one_named_declines(starter, eyes, lounge, other, name, proposals, reason):
    eyes.extra = proposals(lounge.bbox("sofa"))
    assert outcome(starter, other, f"How wide is the {name}?") == reason


def test_two_names_in_one_place_decline(starter, eyes, lounge, other):
    eyes.extra = [(np.add(lounge.bbox("sofa"), [100, 0, 100, 0]), {"piano": 0.5})]
    assert outcome(starter, other, "How far is the sofa from the piano?") == "same_object"


def test_a_close_call_declines(starter, other):
    assert outcome(starter, other, "Which is taller, the ottoman or the dresser?") == "dresser"
    assert "too close" in ask(starter, other, "Is the sofa taller than the dresser?")["summary"]


def test_nothing_is_worked_out_from_a_side_that_the_frame_cuts(make_engine, tmp_path):
    cut = Room({"sofa": box(-1.7, 3.2, (2.0, 0.85, 0.9), 0.1)})
    engine, image = make_engine(Eyes(cut), starter=True), cut.save(tmp_path)
    assert "runs out of the frame" in ask(engine, image, "How wide is the sofa?")["summary"]
    assert outcome(engine, image, "If the sofa is 2 m wide, how tall is it?") == "doubtful"


@pytest.mark.parametrize("frozen", [False, True])
def test_forms_of_another_grammar_are_worked_out_again(starter, make_engine, eyes, other, frozen):
    library = starter.services.library
    library.change("UPDATE examples SET form = 'what is S of X0', form_version = 1")
    assert outcome(make_engine(eyes, frozen=frozen), other) == about(0.85)
    assert bool(library.rows("SELECT 1 FROM examples WHERE form_version = 1")) == frozen
