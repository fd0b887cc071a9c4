import json
import re
import runpy
import shlex
from pathlib import Path
from typing import get_args

import pytest

from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.errors import Code
from tvp_mcp.cli.main import parser

DOCS = Path(__file__).parents[1] / "docs"
USAGE = (DOCS / "usage.md").read_text("utf-8")


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(DOCS / "generate.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run python docs/generate.py"


def test_the_example_program_runs(engine, image):
    (program,) = re.findall(r"```python\n(.*?)```", USAGE, re.DOTALL)
    result = engine.call("run_program", {"image": image, "program": program, "objects": {"desk": {"label": "desk"}}})
    assert result["answer"] == pytest.approx(0.3 / 0.75, rel=0.1)


def test_example_commands_and_arguments_are_accepted():
    commands = [
        line for page in DOCS.glob("*.md") for line in re.findall(r"^tvp-mcp (.*)", page.read_text("utf-8"), re.M)
    ]
    assert {parser().parse_args(shlex.split(line)).command for line in commands} > {"ask", "call"}
    assert len([Known(**json.loads(text)) for text in re.findall(r"^\| `(\{\".*?\})`", USAGE, re.M)]) > 5
    marked, survey = map(json.loads, re.findall(r"```json\n(.*?)```", USAGE, re.DOTALL))
    assert not Known(survey=survey).survey.undefined
    assert Known(survey=marked, other_photos=["b.jpg", "c.jpg"]).survey.points["corner"].other_pixels


def test_every_error_code_is_listed():
    assert [code for code in get_args(Code) if f"`{code}`" not in USAGE] == []
