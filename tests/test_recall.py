"""Recall on near misses. The questions are model-written, and each template means something different."""

import ast
import itertools
import re

import pytest

from tvp_engine.recall import recall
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
    return Example(
        question=question,
        program=f"final_result = {program}",
        rating=9,
        objects={key: {"label": label, "bbox": [1, 1, 9, 9], **entry} for key, label in labels.items()},
        expected={"answer_type": "choice" if options else "number", "options": options},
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


@pytest.mark.parametrize("template", TEMPLATES)
def test_other_objects_swapped_roles_and_numbers_give_the_right_program(template):
    for fill in FILLS:
        found = recall(stored(template), template.format(**fill), "another photo")
        if template.startswith("Isn't"):
            assert found is None
            continue
        assert ast.dump(ast.parse(found.program)) == ast.dump(
            ast.parse(f"final_result = {TEMPLATES[template].format(**fill)}")
        )
        assert found.objects == {key: {"label": fill[key]} for key in found.objects}
        assert found.expected.options in (None, [fill["a"], fill["b"]])


def test_no_near_miss_recalls_a_program():
    pairs = [(a, b.format(**fill)) for a, b in itertools.permutations(TEMPLATES, 2) for fill in (STORED, *FILLS)]
    for template in TEMPLATES:
        for name in (
            "leftmost sofa",
            "second sofa",
            "sofa leg",
            "sofas",
            "sofa's arm",
            "sofa behind the bed",
            "other sofa",
        ):
            pairs.append((template, template.format(**STORED | {"a": name})))
        for number in ("-2", "1,500", "1/2", "2-3", "two", "2%") * ("{n}" in template):
            pairs.append((template, template.format(**STORED | {"n": number})))
    assert len(pairs) == 1322
    assert [(a, b) for a, b in pairs if recall(stored(a), b, "another photo")] == []


@pytest.mark.parametrize(
    ("question", "program", "entry"),
    [
        ("How tall is the leftmost sofa?", HA, {}),
        ("How tall is the nearest sofa?", HA, {}),
        ("If the sofa is 2 m wide, how tall is it?", f"200 * {HA} / {WA} / 2", {}),
        ("If the sofa is 2 m wide, how tall is it?", f"round({HA}, 2)", {}),
        ("If the sofa is 2 m wide, how tall is it?", f"2 * {HA} / 2.13", {}),
        ("If the sofa is 2 m wide, how tall is it?", HA, {"known_m": {"width": 2}}),
    ],
)
def test_a_program_that_rests_on_its_own_photo_or_hides_its_number_is_not_recalled(question, program, entry):
    asked = re.sub(r"\b2\b", "3", question.replace("sofa", "bed"))
    assert recall(example(question, program, {"a": "sofa"}, **entry), asked, "another photo") is None
