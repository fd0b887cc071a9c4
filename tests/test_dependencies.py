import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

PYPROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
PROJECT = PYPROJECT["project"]
RUNTIME = {each.name: each for each in map(Requirement, PROJECT["dependencies"])}
INTERNALS_USED = ("huggingface-hub", "mcp", "mcp-types", "pydantic-monty", "transformers")


def test_every_dependency_has_an_upper_bound():
    extras = [line for extra in PROJECT["optional-dependencies"].values() for line in extra]
    every = [*RUNTIME.values(), *map(Requirement, extras + PYPROJECT["build-system"]["requires"])]
    unbounded = [each.name for each in every if not any(bound.operator == "<" for bound in each.specifier)]
    assert unbounded == [PROJECT["name"]]


def test_the_versions_under_test_are_within_their_bounds():
    assert [name for name, each in RUNTIME.items() if version(name) not in each.specifier] == []


def test_a_library_whose_internals_we_use_is_held_to_the_minor_release_under_test():
    for name in INTERNALS_USED:
        tested = Version(version(name))
        assert f"{tested.major}.{tested.minor + 1}" not in RUNTIME[name].specifier, name
