import json
import sys

import pytest

from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.networks.worker_process import WorkerProcess
from tvp_mcp.cli import doctor
from tvp_mcp.cli.main import execute, parser


def check(capsys, home, *words):
    status = execute(parser().parse_args(["doctor", "--json", "--home", str(home), *words]))
    return status, json.loads(capsys.readouterr().out)["checks"]


def test_a_sound_setup_passes_without_calling_its_model(api, capsys, monkeypatch, tmp_path):
    described = {"device": "cuda", "precision": "bfloat16", "revisions": {Networks().embedder: "1f2e"}}
    monkeypatch.setattr(WorkerProcess, "call", lambda _, task, *a, **k: {"describe": described, "embed": []}[task])
    status, checks = check(capsys, tmp_path, "--model", "anthropic")
    assert (status, list(checks)) == (0, ["device", "weights", "model", "library", "handshake"])
    assert checks["device"]["summary"] == "A network ran on cuda, in bfloat16."
    assert "listed" in checks["handshake"]["summary"]
    assert api.requests == []


def test_each_failure_has_its_fix_and_nothing_is_downloaded(capsys, monkeypatch, tmp_path):
    for name in ("HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "models"))
    (tmp_path / "library.db").write_text("not a database, " * 100)
    status, checks = check(capsys, tmp_path, "--model", "openai")
    assert (status, [name for name in checks if checks[name]["ok"]]) == (1, ["device", "handshake"])
    assert "run `tvp-mcp install" in checks["weights"]["summary"]
    assert "set OPENAI_API_KEY" in checks["model"]["summary"]
    assert "set TVP_HOME" in checks["library"]["summary"]
    assert not list(tmp_path.glob("models/**/*.safetensors"))


def test_a_server_that_dies_is_quoted():
    with pytest.raises(UserError, match=r"No module named 'absent'.*reinstall"):
        doctor.handshake({"command": sys.executable, "args": ["-c", "import absent"]})
