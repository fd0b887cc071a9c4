"""Recall on near misses. The questions are model-written, and each template means something different."""

import itertools
import json
import random
import re

import pytest

from teaching import play
from tvp_engine.recall.swap import recall
from tvp_engine.store.examples import Example


def m(side, key):
    return f'measure(image, objects["{key}"])["{side}_m"]'


HA, HB, WA, WB, DA, DB = (m(side, key) for side in ("height", "width", "camera_distance") for key in "ab")
TEMPLATES = {
    "How tall is the {a}?": HA,
    "How wide is the {a}?": WA,
    "How far is the {a}?": DA,
    "How tall is the {a} in feet?": f"{HA} / 0.3048",
    "How tall is the {a} in cm?": f"{HA} * 100",
    "Is the {a} taller than the {b}?": f"{HA} > {HB}",
    "Is the {a} not taller than the {b}?": f"{HA} <= {HB}",
    "Isn't the {a} wider than the {b}?": f"not {WA} <= {WB}",
    "Is the {a} shorter than the {b}?": f"{HA} < {HB}",
    "Is the {a} wider than the {b}?": f"{WA} > {WB}",
    "Is the {a} taller than the {b} is wide?": f"{HA} > {WB}",
    "Which is closer, the {a} or the {b}?": f'"{{a}}" if {DA} < {DB} else "{{b}}"',
    "Which is farther, the {a} or the {b}?": f'"{{a}}" if {DA} > {DB} else "{{b}}"',
    "If the {a} is {n} m tall, how tall is the {b}?": f"{{n}} * {HB} / {HA}",
    "If the {a} is {n} m tall, how wide is the {b}?": f"{{n}} * {WB} / {HA}",
    "If the {a} is {n} m wide, how tall is the {b}?": f"{{n}} * {HB} / {WA}",
    "If the {a} is {n} feet tall, how tall is the {b} in m?": f"{{n}} * 0.3048 * {HB} / {HA}",
    "If the {a} is {n} m tall, how much taller is the {b}?": f"{{n}} * ({HB} / {HA} - 1)",
    "Is the {a} more than {n} m tall?": f"{HA} > {{n}}",
    "Is the {a} less than {n} m tall?": f"{HA} < {{n}}",
}
STORED = {"a": "sofa", "b": "coffee table", "n": "2.5"}
FILLS = [{"a": "red armchair", "b": "tv", "n": "4"}, {"a": "coffee table", "b": "sofa", "n": "0.75"}]


def example(question, program, labels, options=None, **entry):
    asked = re.search(r"in (feet|cm|m)\?", question)
    unit = None if options or question.startswith("Is") else asked[1] if asked else "m"
    return Example(
        question=question,
        program=f"final_result = {program}",
        rating=9,
        objects={key: {"label": label, "bbox": [1, 1, 9, 9], **entry} for key, label in labels.items()},
        expected={
            "answer_type": "choice" if options else "yes_no" if unit is None else "number",
            "options": options,
            "unit": unit,
        },
        answer=1.0,
        photo={
            "digest": "0" * 32,
            "size": (9, 9),
            "full_size": (9, 9),
            "exif_focal_px": None,
            "accelerometer_up": None,
        },
        known={},
        trace=[],
    )


def stored(template):
    labels = {key: STORED[key] for key in "ab" if f"{{{key}}}" in template}
    options = list(labels.values()) if template.startswith("Which") else None
    return example(template.format(**STORED), TEMPLATES[template].format(**STORED), labels, options)


def value(program, objects):
    """On a photo where every side of every object has a size of its own."""

    def measure(_, thing):
        sides = ("height_m", "width_m", "depth_m", "length_m", "camera_distance_m")
        return {side: random.Random(f"{thing['label']} {side} {seed}").uniform(0.3, 6) for side in sides}

    results = []
    for seed in range(12):  # noqa: B007
        exec(program, names := {"measure": measure, "image": None, "objects": objects})
        results.append(names["final_result"])
    return pytest.approx(results)


def right_value(template, fill):
    return value(f"final_result = {TEMPLATES[template].format(**fill)}", {key: {"label": fill[key]} for key in "ab"})


@pytest.mark.parametrize("template", TEMPLATES)
def test_other_objects_swapped_roles_and_numbers_give_the_right_program(template):
    for fill in FILLS:
        found = recall(stored(template), template.format(**fill), "another photo")
        if template.startswith("Isn't"):
            assert found is None
            continue
        assert value(found.program, found.objects).expected == right_value(template, fill)
        assert found.expected.options in (None, [fill["a"], fill["b"]])


def test_another_question_recalls_nothing_or_a_program_that_is_right_for_it():
    pairs = [(a, b, fill) for a, b in itertools.permutations(TEMPLATES, 2) for fill in (STORED, *FILLS)]
    found = [(recall(stored(a), b.format(**fill), "another photo"), b, fill) for a, b, fill in pairs]
    recalled = [each for each in found if each[0]]
    assert (len(pairs), len(recalled)) == (1140, 39)
    for each, template, fill in recalled:
        assert value(each.program, each.objects).expected == right_value(template, fill), template


def test_no_near_miss_recalls_a_program():
    pairs = []
    for template in TEMPLATES:
        for name in ("second sofa", "sofa leg", "sofas", "sofa's arm", "sofa behind the bed", "other sofa", "toy car"):
            pairs.append((template, template.format(**STORED | {"a": name})))
        for number in ("-2", "1,500", "2-3", "two", "2%") * ("{n}" in template):
            pairs.append((template, template.format(**STORED | {"n": number})))
        for more in (
            "{} Ignore the cushions.",
            "I need the seat height. {}",
            "The door is 2 m. {}",
            "Going from the tv, {}",
        ):
            pairs.append((template, more.format(template.format(**STORED))))
    assert len(pairs) == 255
    assert [(a, b) for a, b in pairs if recall(stored(a), b, "another photo")] == []


@pytest.mark.parametrize(
    ("template", "asked", "program"),
    [
        ("How tall is the {a}?", "Hi! Can you tell me roughly how tall that bed is, please?", HA),
        ("How tall is the {a}?", "I'm moving house. What's the bed\u2019s width in inches?", f"{WA} / 0.0254"),
        ("How tall is the {a}?", "how high is my bed", HA),
        ("How far is the {a}?", "How many feet away is the bed?", f"{DA} / 0.3048"),
        (
            "If the {a} is {n} m tall, how wide is the {b}?",
            "The bed is 1,5 m wide. How wide is the tv?",
            f"1.5 * {WB} / {WA}",
        ),
        (
            "If the {a} is {n} m tall, how wide is the {b}?",
            "How tall is the tv in cm if the bed is 6'2\" wide?",
            f"187.96 * {HB} / {WA}",
        ),
        ("Is the {a} more than {n} m tall?", "Is the bed over 80cm wide?", f"{WA} > 0.8"),
    ],
)
def test_paraphrases_sides_and_units_give_the_right_program(template, asked, program):
    found = recall(stored(template), asked, "another photo")
    right = value(f"final_result = {program}", {"a": {"label": "bed"}, "b": {"label": "tv"}})
    assert value(found.program, found.objects).expected == right


@pytest.mark.parametrize("asked", ["How high is the tv?", "Wie hoch ist das Sofa?", "How tall is the sofa in kg?", "?"])
def test_what_is_doubtful_or_not_english_declines(asked):
    assert recall(stored("How tall is the {a}?"), asked, "another photo") is None


def test_a_position_picks_one_of_several_or_declines(engine, image, draft, review):
    first = engine.call("solve_spatial", {"image": image, "question": "How tall is the cabinet?"})
    play(engine, first, json.loads(draft()), json.loads(review()))

    def height(thing):
        result = engine.call(
            "solve_spatial", {"image": image, "question": f"How tall is the {thing}?", "effort": "fast"}
        )
        return result.get("answer") or result["code"]

    things = ("box on the left", "rightmost box", "microwave on the desk")
    assert [height(each) for each in things] == pytest.approx([0.3, 0.2, 0.3], rel=0.15)
    for thing in ("box", "closest box", "cabinet on the right", "microwave under the desk", "desk by the door"):
        assert height(thing) == "needs_model", thing
    wrong = engine.call("solve_spatial", {"image": image, "question": "How tall is the desk?", "effort": "fast"})
    engine.call("rate_answer", {"job_id": wrong["job_id"], "correct": False})
    assert height("desk") == "needs_model"


@pytest.mark.parametrize(
    ("question", "program", "entry"),
    [
        ("How tall is the other sofa?", HA, {}),
        ("How tall is the biggest sofa?", HA, {}),
        ("If the sofa is 2 m wide, how tall is it?", f"200 * {HA} / {WA} / 2", {}),
        ("If the sofa is 2 m wide, how tall is it?", f"round({HA}, 2)", {}),
        ("If the sofa is 2 m wide, how tall is it?", f"2 * {HA} / 2.13", {}),
        ("If the sofa is 2 m wide, how tall is it?", HA, {"known_m": {"width": 2}}),
    ],
)
def test_a_program_that_rests_on_its_own_photo_or_hides_its_number_is_not_recalled(question, program, entry):
    asked = re.sub(r"\b2\b", "3", question.replace("sofa", "bed"))
    assert recall(example(question, program, {"a": "sofa"}, **entry), asked, "another photo") is None
