import pytest


@pytest.fixture
def run(make_engine, image):
    engine = make_engine(program_seconds=0.5, program_memory_mb=32, program_tool_calls=40)
    return lambda program, **more: engine.call("run_program", {"image": image, "program": program, **more})


BOXES = "boxes = [[10, 300, 30, 320], [300, 440, 330, 470], [300, 100, 320, 130]]\n"


@pytest.mark.parametrize(
    "program",
    [
        "final_result = min(boxes, key=lambda b: depth(image, b))",
        "final_result = max(*boxes, key=lambda b: -depth(image, b))",
        "final_result = min([], key=lambda b: depth(image, b), default='none')",
        "final_result = sorted(boxes, key=lambda b: depth(image, b), reverse=True)",
        "alias = boxes\nboxes.sort(key=lambda b: depth(image, b))\nfinal_result = alias",
        "boxes.sort(key=lambda b: depth(image, b) > 0, reverse=True)\nfinal_result = boxes",
        "final_result = list(map(lambda b: depth(image, b), boxes))",
        "final_result = list(filter(lambda b: depth(image, b) > 3, boxes))",
        "final_result = next((b for b in boxes if depth(image, b) < 3), None)",
        "g = (b[1] for b in boxes)\nfinal_result = [next(g), next(g), list(g), list(g)]",
        "depth = depth(image, boxes[0])\nfinal_result = depth",
        "d = {i: depth(image, b) for i, b in enumerate(boxes)}\nfinal_result = min(d, key=d.get)",
        "max = max(b[0] for b in boxes)\nlen = 3\nfinal_result = [max, sorted([2, 1]), min(1, 2, key=abs)]",
        "def depth(image, b):\n    return b[0]\nfinal_result = depth(image, boxes[0])",
        "try:\n    final_result = min(boxes, key=lambda b: depth(image, b))\nexcept Exception:\n    final_result = 0",
        "import math\nfrom statistics import median\nfinal_result = median([math.pi, math.sqrt(2), 7])",
        "class A:\n    def __init__(self):\n        self.x = 2\na = A()\na.x += 1\nfinal_result = a.x",
        "final_result = sorted(['b', 'A', 'C'], key=str.lower)",
    ],
)
def test_habitual_python_gives_what_cpython_gives(run, program):
    depths = run(BOXES + "final_result = [depth(image, b) for b in boxes]")["answer"]
    scope = {"image": None}
    exec(BOXES, scope)
    by_box = dict(zip(map(tuple, scope["boxes"]), depths, strict=True))
    scope["depth"] = lambda _, box: by_box[tuple(box)]
    exec(program, scope)
    assert run(BOXES + program)["answer"] == scope["final_result"]


def test_a_tool_stays_callable_after_its_name_is_assigned(run):
    program = "def f(b):\n    depth = depth(image, b)\n    return depth\n"
    program += "depth = f(boxes[0])\nfinal_result = depth == f(boxes[0])"
    assert run(BOXES + program)["answer"] is True


def test_results_read_by_key_or_by_attribute(run):
    program = "m = measure(image, 'cabinet')\nfinal_result = [m.height_m == m['height_m'], image.size, image.width]"
    assert run(program)["answer"] == [True, [640, 480], 640]


@pytest.mark.parametrize(
    ("program", "advice"),
    [
        ("x = 1", "assign the answer to final_result"),
        ("final_result = None", "not a usable answer"),
        ("final_result = float('nan')", "not a usable answer"),
        ("import numpy as np", "plain Python"),
        ("final_result = (", "not valid Python"),
        ("x = 1\n\n# note\nfinal_result = x / 0", "Line 4 (final_result = x / 0)"),
        ("final_result = mesure(image, 'desk')", "use 'measure'"),
        ("final_result = measure('desk')", "measure(image, ...)"),
        ("final_result = measure(image, 'desk', box=[1, 1, 9, 9])", "use 'bbox'"),
        ("m = measure(image, 'desk')\nfinal_result = distance(image, m, m)", "pass the label or object"),
        ("def f():\n    yield 1\nfinal_result = list(f())", "build a list"),
        ("try:\n    import heapq\n    final_result = 1\nexcept ImportError:\n    final_result = 2", "plain Python"),
        ("try:\n    final_result = open('notes.txt').read()\nexcept Exception:\n    final_result = 2", "no files"),
        ("import os\nfinal_result = os.getenv('HOME')", "no files, environment"),
        ("while True:\n    pass", "TVP_PROGRAM_SECONDS"),
        (
            "while True:\n    try:\n        while True: pass\n    except BaseException:\n        pass",
            "TVP_PROGRAM_SECONDS",
        ),
        ("final_result = len([0] * 10**9)", "TVP_PROGRAM_MEMORY_MB"),
        ("for i in range(10**6):\n    print('x' * 100)", "print less"),
        ("final_result = 'x' * 10**6", "too long"),
        (
            "while True:\n    try:\n        loc(image, 'desk')\n    except Exception:\n        pass",
            "TVP_PROGRAM_TOOL_CALLS",
        ),
    ],
)
def test_a_failure_says_what_to_write_and_the_sandbox_lives_on(run, program, advice):
    result = run(program)
    assert result["status"] == "error"
    assert advice in result["summary"]
    assert run("final_result = 2 + 2")["answer"] == 4


def test_an_absent_object_can_be_caught_and_shows_in_the_trace(run):
    assert run("final_result = measure(image, 'zebra')")["code"] == "not_found"
    result = run("try:\n    final_result = measure(image, 'zebra')\nexcept ValueError:\n    final_result = 'none'")
    assert result["answer"] == "none"
    assert "No 'zebra' was found" in result["trace"][0]


def test_printing_is_returned_and_never_reaches_the_protocol_stream(run, capfd):
    assert run("print('hello')\nfinal_result = 1")["printed"] == "hello\n"
    assert capfd.readouterr().out == ""


def test_any_program_gets_an_interval_in_which_scale_cancels(run):
    def width(program):
        result = run(program)
        low, high = result["interval"]
        assert low <= result["answer"] <= high
        return (high - low) / result["answer"]

    assert width("final_result = measure(image, 'cabinet')['height_m']") > 0.1
    assert width("m = measure(image, 'cabinet')\nfinal_result = m['height_m'] / m['top_m']") < width(
        "final_result = measure(image, 'cabinet')['height_m']"
    )


def test_a_choice_gets_a_probability(run):
    taller = "final_result = measure(image, 'cabinet')['height_m'] > {}"
    assert run(taller.format(0.3))["probability"] > 0.95
    assert (
        0.2
        < run(taller.format(run("final_result = measure(image, 'cabinet').height_m")["answer"]))["probability"]
        < 0.8
    )


@pytest.mark.parametrize(
    "program",
    [
        "final_result = depth(image, [1, 1, 50, 50]) * measure(image, 'desk')['height_m']",
        "final_result = len(loc(image, 'box'))",
        "measure(image, 'desk')\nfinal_result = 1.5",
    ],
)
def test_an_answer_without_draws_has_no_interval(run, program):
    assert not {"interval", "probability"} & set(run(program))
