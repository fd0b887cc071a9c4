import json
import os
import subprocess
import sys

import pytest

from tvp_mcp.cli.main import execute, parser


@pytest.mark.parametrize("words", [["library", "list"], ["library", "show", "paint_needed", "--json"]])
def test_a_reader_that_leaves_early_causes_no_traceback(tmp_path, monkeypatch, words):
    monkeypatch.setenv("TVP_STARTER", "true")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "tvp_mcp", *words, "--home", tmp_path]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_program_is_read_as_any_editor_saves_it(image, tmp_path, capsys, encoding):
    (tmp_path / "a.py").write_bytes("# Größe\r\nfinal_result = 'à 90°'\r\n".encode(encoding))
    execute(parser().parse_args(["run", image, str(tmp_path / "a.py"), "--json", "--home", str(tmp_path / "home")]))
    assert json.loads(capsys.readouterr().out)["answer"] == "à 90°"


def test_a_tools_fields_are_printed(image, tmp_path, capsys):
    words = ["call", "will_fit", image, "item=60 x 60 x 85 cm", "space=76 x 198 cm", "--home", str(tmp_path / "home")]
    execute(parser().parse_args(words))
    assert 'verdict: "fits"' in capsys.readouterr().out
