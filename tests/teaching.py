"""A scripted model that takes a library from empty to its first tools."""

import json

from tvp_engine.models.relay import code_of

SOURCE = '''def height_ratio(image, a: Object, b: Object) -> float:
    """Computes the height of a over the height of b."""
    return measure(image, a)["height_m"] / measure(image, b)["height_m"]
'''
PROGRAM = 'final_result = measure(image, objects["a"])["height_m"] / measure(image, objects["b"])["height_m"]'
REWRITE = 'final_result = height_ratio(image, objects["a"], objects["b"])'
PAIRS = [("cabinet", "desk"), ("desk", "cabinet"), ("cabinet", "microwave"), ("desk", "microwave")]


def question(a, b, side="height"):
    return f"What is the ratio of the {side} of the {a} to the {side} of the {b}?"


def reply_to(request, text):
    """The arguments of `reply`, from a model that sees the request's pictures."""
    return {"request_id": request["request_id"], "text": text, "seen": code_of(request["request_id"])}


def play(engine, result, *replies):
    for reply in replies:
        assert result["status"] == "needs_reply", result
        result = engine.call("reply", reply_to(result, json.dumps(reply)))
    return result


def solve(engine, image, a, b, program=PROGRAM, side="height"):
    result = engine.call("solve_spatial", {"image": image, "question": question(a, b, side)})
    if "marking the arguments" in result["prompt"]:
        result = play(engine, result, {"tool": None})
    if "You check the evidence" not in result["prompt"]:
        objects = {"a": {"label": a}, "b": {"label": b}}
        result = play(
            engine, result, {"answer_type": "number", "estimate": 1, "objects": objects, "programs": [program]}
        )
    return play(engine, result, {"ratings": [9], "answer": 1.0})


def teach(engine, image, program=PROGRAM, side="height"):
    return [solve(engine, image, a, b, program, side) for a, b in PAIRS]


def evolve(engine, *replies):
    return play(engine, engine.call("evolve_library", {}), *replies)


def proposal(source=SOURCE):
    return {"potential": 9, "source": source}


def learn(engine, image):
    answers = teach(engine, image)
    assert evolve(engine, proposal(), {"programs": [REWRITE]})["outcome"] == "learned"
    return answers
