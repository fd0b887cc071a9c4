"""The MCPB manifest and server.json say what pyproject.toml and the command line say."""

import json
import re
import tomllib
from pathlib import Path

from tvp_engine.settings import Settings, load_settings
from tvp_mcp.cli.main import parser

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT = PYPROJECT["project"]
MANIFEST, SERVER = (json.loads((ROOT / name).read_bytes()) for name in ("manifest.json", "server.json"))
VARIABLES = {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", *(f"TVP_{name.upper()}" for name in Settings.model_fields)}


def test_the_manifest_agrees_with_the_project():
    for key in ("name", "version", "description", "license"):
        assert MANIFEST[key] == PROJECT[key]
    assert "runtimes" not in MANIFEST["compatibility"]  # Desktop would ask the system for the Python that uv brings.
    assert (ROOT / MANIFEST["server"]["entry_point"]).is_file()
    script, *words = MANIFEST["server"]["mcp_config"]["args"][3:]
    assert script in PROJECT["scripts"]
    assert parser().parse_args(words).command == "serve"


def test_a_bundle_with_nothing_filled_in_uses_the_relay(monkeypatch, tmp_path):
    for name, value in MANIFEST["server"]["mcp_config"]["env"].items():
        field = MANIFEST["user_config"][re.fullmatch(r"\$\{user_config\.(\w+)\}", value)[1]]
        assert name in VARIABLES
        assert field.get("sensitive", False) == name.endswith("KEY")
        monkeypatch.setenv(name, field["default"])
    assert load_settings(home=tmp_path).model == "relay"


def test_the_bundle_holds_all_that_the_wheel_is_built_from():
    wheel = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {Path(path).parts[0] for path in (*wheel["packages"], *wheel.get("force-include", ()), PROJECT["readme"])}
    assert needed <= set(re.findall(r"^!/(.+)", (ROOT / ".mcpbignore").read_text("utf-8"), re.M))


def test_server_json_agrees_with_the_project():
    (package,) = SERVER["packages"]
    assert SERVER["name"].partition("/")[2] == package["identifier"] == PROJECT["name"]
    assert SERVER["version"] == package["version"] == PROJECT["version"]
    assert SERVER["description"] == PROJECT["description"]
    assert len(SERVER["description"]) <= 100
    assert package["identifier"] in PROJECT["scripts"]
    assert parser().parse_args([each["value"] for each in package["packageArguments"]]).command == "serve"
    for variable in package["environmentVariables"]:
        assert variable["name"] in VARIABLES
        assert variable.get("isSecret", False) == variable["name"].endswith("KEY")
