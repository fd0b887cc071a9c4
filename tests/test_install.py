import json
import os
import random
import sys
import tomllib
from pathlib import Path

import pytest

from tvp_engine.settings import load_settings
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.worker_process import WorkerProcess
from tvp_mcp.cli import install
from tvp_mcp.cli.main import parser
from tvp_mcp.clients import jsonc, launch
from tvp_mcp.clients.configs import CLIENTS

SERVE = ["-P", "-m", "tvp_mcp", "serve"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="links and modes differ on Windows")


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    """Every client's file is under this folder."""
    elsewhere = ("APPDATA", "LOCALAPPDATA", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "TVP_STARTER")
    for name in (*elsewhere, *launch.PATHS, *launch.SWITCHES):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert all(client.file().is_relative_to(tmp_path) for client in CLIENTS.values())
    return tmp_path


@pytest.fixture(autouse=True)
def tasks(monkeypatch):
    asked = []
    monkeypatch.setattr(WorkerProcess, "call", lambda self, task: asked.append(task))
    return asked


def run(*words):
    options = parser().parse_args(["install", *words])
    return install.run(load_settings(home=options.home, model=options.model, frozen=options.frozen), options)


def given(client, content):
    path = CLIENTS[client].file()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def entry(client):
    return CLIENTS[client].entry_in(CLIENTS[client].file().read_text("utf-8"))


@pytest.mark.parametrize(
    ("client", "file", "table"),
    [
        ("claude-desktop", "{}/Claude/claude_desktop_config.json", "mcpServers"),
        ("claude-code", ".claude.json", "mcpServers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("vscode", "{}/Code/User/mcp.json", "servers"),
        ("codex", ".codex/config.toml", "mcp_servers"),
    ],
)
@pytest.mark.parametrize(
    ("platform", "applications"),
    [("linux", ".config"), ("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")],
)
def test_each_client_gets_an_absolute_command(home, monkeypatch, tasks, client, file, table, platform, applications):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        assert run(client, "--home", "data")["changed"]
        assert not run(client, "--home", "data")["changed"]
    parse = tomllib.loads if client == "codex" else json.loads
    written = parse((home / file.format(applications)).read_text("utf-8"))[table]["tvp"]
    assert Path(written["command"]).is_absolute()
    assert written["args"] == [*SERVE, "--home", str(home / "data")]
    assert tasks == ["fetch_weights"] * 2


@pytest.mark.parametrize("client", CLIENTS)
def test_print_changes_and_fetches_nothing(home, tasks, client):
    printed = run(client, "--print")["summary"]
    assert (list(home.iterdir()), tasks) == ([], [])
    run(client)
    assert CLIENTS[client].file().read_text("utf-8").strip() == printed


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("content", [b"", b" \r\n", b"\xef\xbb\xbf"])
def test_an_empty_file_is_as_good_as_none(client, content):
    path = given(client, content)
    run(client)
    assert entry(client)["args"] == SERVE
    assert not path.read_bytes().startswith(b"\xef")


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("claude-desktop", '{"theme":"dárk","n":1.50,"mcpServers":{"other":{"command":"a//b"}}}'),
        ("claude-code", '{\n  "projects": {"/a": {"mcpServers": {"tvp": {"command": "x"}}}}\n}'),
        ("vscode", '// mine }\r\n{\r\n\t"servers": {\r\n\t\t"a": {"url": "http://x"} // one, }\r\n\t},\r\n}\r\n'),
        ("vscode", '{"inputs": [1,], /* "servers": {} */ "servers": { /* none */ }}'),
        ("cursor", "// only a comment"),
        ("codex", '# mine\nmodel = "x"  # best\n\n[mcp_servers.a]\ncommand = "a"\n\n[tui]\nx = 1\n'),
        ("codex", "[mcp_servers.a]\r\ncommand = 'a'\r\n[tui]\r\nx = 1\r\n[mcp_servers.b]\r\ncommand = 'b'"),
        ("codex", 'mcp_servers = { a = { command = "a" } }\n'),
        ("codex", 'mcp_servers.a.command = "a"\nmodel = "x"\n'),
    ],
)
def test_the_rest_of_the_file_is_kept(monkeypatch, client, text):
    monkeypatch.setenv("HF_HOME", "~/mödels")
    path = given(client, "\ufeff" + text)
    run(client)
    after = path.read_bytes().decode()
    characters = iter(after)
    assert all(character in characters for character in text if character != " ")
    assert entry(client)["env"] == {"HF_HOME": str(Path.home() / "mödels")}
    assert after.count("\r\n") == after.count("\n") * ("\r\n" in text)
    if client == "codex":
        parsed = tomllib.loads(after)
        del parsed["mcp_servers"]["tvp"]
        assert parsed == tomllib.loads(text)


@pytest.mark.parametrize(
    ("client", "text"),
    [
        (
            "cursor",
            '{"mcpServers": {"tvp": {"command": "/old/tvp-mcp", "args": ["serve", "--model=openai", "--frozen"],'
            '"timeout": 9, "env": {"ANTHROPIC_API_KEY": "sk-mine", // billing\n"HF_HOME": "/mine"}}}}',
        ),
        (
            "codex",
            '[mcp_servers.tvp]\ncommand = "/old/tvp-mcp"\nargs = ["serve", "--model=openai", "--frozen"]\ntimeout = 9\n'
            '[mcp_servers.tvp.env]\nANTHROPIC_API_KEY = "sk-mine" # billing\nHF_HOME = "/mine"\n',
        ),
    ],
)
def test_the_users_own_parts_of_our_entry_are_kept(monkeypatch, client, text):
    monkeypatch.setenv("HF_HOME", "/shell")
    monkeypatch.setenv("TVP_DEVICE", "cpu")
    path = given(client, text)
    result = run(client, "--model", "anthropic")
    assert entry(client)["args"] == [*SERVE, "--frozen", "--model", "anthropic"]
    assert entry(client)["env"] == {"ANTHROPIC_API_KEY": "sk-mine", "HF_HOME": "/mine", "TVP_DEVICE": "cpu"}
    assert (entry(client)["timeout"], "billing" in path.read_text()) == (9, True)
    assert "HF_HOME was kept" in result["summary"]
    assert "sk-mine" not in json.dumps(result)
    assert not run(client)["changed"]


def test_what_the_server_needs_is_carried_and_no_key_is(home, monkeypatch):
    secrets = {"OPENAI_API_KEY": "hush", "HF_TOKEN": "hush", "TVP_TOKEN": "hush", "HF_ENDPOINT": "http://me:hush@hub"}
    carried = {"OPENAI_BASE_URL": "http://localhost:11434/v1", "TVP_MAX_REPLY_TOKENS": "900"}
    for name, value in (secrets | carried | {"HF_HOME": "models", "TVP_DETECTOR": "owl"}).items():
        monkeypatch.setenv(name, value)
    (home / "owl").mkdir()
    result = run("claude-code", "--model", "openai:x", "--frozen")
    assert entry("claude-code")["env"] == carried | {"HF_HOME": str(home / "models"), "TVP_DETECTOR": str(home / "owl")}
    assert entry("claude-code")["args"] == [*SERVE, "--model", "openai:x", "--frozen"]
    assert "add OPENAI_API_KEY, HF_ENDPOINT" in result["summary"]
    assert "hush" not in json.dumps(result)


@pytest.mark.parametrize(
    ("client", "content", "cause"),
    [
        ("cursor", '{"mcpServers": {"a": }', "line 1 column 22"),
        ("cursor", "[]", "its top level is not a table"),
        ("cursor", '{"mcpServers": []}', "'mcpServers' is not a table"),
        ("cursor", "{}".encode("utf-16"), "not saved as UTF-8"),
        ("cursor", '{"mcpServers": {"tvp": {"url": "http://gpu:8765/mcp"}}}', "another server"),
        ("cursor", '{"mcpServers": {"tvp": {"command": "tvp-mcp", "args": ["serve" /* a */]}}}', "comment inside"),
        ("claude-desktop", "{} // mine", "reads only plain JSON"),
        ("codex", "[mcp_servers\n", "line 1"),
        ("codex", '[mcp_servers.tvp]\ncommand = "tvp-mcp"\nargs = [\n"serve", # a\n]', "comment inside"),
    ],
)
def test_a_file_that_cannot_be_edited_is_left_alone(tasks, client, content, cause):
    before = given(client, content).read_bytes()
    with pytest.raises(UserError, match=cause):
        run(client)
    assert (CLIENTS[client].file().read_bytes(), tasks) == (before, [])


@posix
def test_links_and_permissions_survive(home):
    target = home / "dotfiles.json"
    target.write_text("{}")
    target.chmod(0o640)
    (home / ".claude.json").symlink_to(target.name)
    run("claude-code")
    assert (home / ".claude.json").is_symlink()
    assert "tvp" in json.loads(target.read_text())["mcpServers"]
    assert target.stat().st_mode & 0o777 == 0o640
    run("codex")
    assert CLIENTS["codex"].file().stat().st_mode & 0o777 == 0o600


def test_a_write_that_fails_leaves_the_old_file_whole(monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = given("cursor", '{"mine": 1}')
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left"):
        run("cursor")
    assert [each.read_text() for each in path.parent.iterdir()] == ['{"mine": 1}']


def test_setting_a_json_value_changes_that_value_alone():
    rng = random.Random(0)
    keys = ["a", "b", 'q"//', "/*", ",}"]

    def document(depth):
        return {key: document(depth - 1) if depth else rng.choice(keys) for key in rng.sample(keys, rng.randrange(4))}

    def written(value):
        def gap():
            return rng.choice(["", " ", "\n", ' // "x": {,\n', "/* }, */"])

        if not isinstance(value, dict):
            return gap() + json.dumps(value) + gap()
        members = ",".join(f"{written(key)}:{written(each)}" for key, each in value.items())
        return f"{gap()}{{{members}{rng.choice(['', ',']) if value else ''}{gap()}}}{gap()}"

    for _ in range(300):
        data, path = document(2), rng.choices(keys, k=3)
        text = written(data)
        changed = jsonc.put(text, path, ["new"])
        data.setdefault(path[0], {}).setdefault(path[1], {})[path[2]] = ["new"]
        assert json.loads(jsonc.plain(changed)) == data
        assert [changed.count(each) for each in ('// "x"', "/* }")] == [text.count(each) for each in ('// "x"', "/* }")]
