"""What `tvp-mcp install` does."""

from argparse import Namespace
from pathlib import Path
from typing import cast

from tvp_engine.settings import Settings
from tvp_engine.values.outcome import Outcome, done
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.files import replace_users_file
from tvp_gpu_tools.networks.worker_process import WorkerProcess
from tvp_mcp.cli import terminal
from tvp_mcp.clients.configs import CLIENTS, NAME, Client, Entry
from tvp_mcp.clients.launch import launch, withheld


def run(settings: Settings, options: Namespace) -> Outcome:
    client = CLIENTS[options.client]
    path = client.file()
    ours = client.defaults | launch(settings, options)
    if options.print:
        return done(client.with_entry("", _tidy(ours)).strip(), file=str(path), entry=ours, changed=False)

    _make_data_folder(settings.home)
    written, changed = _write(client, path, settings, options)
    lines = [f"Wrote the '{NAME}' entry in {path}." if changed else f"The '{NAME}' entry in {path} is up to date."]
    variables = written.get("env", {})
    if kept := [name for name, value in ours["env"].items() if variables[name] != value]:
        lines.append(f"Its own {', '.join(kept)} was kept, and differs from this shell's.")
    if missing := [name for name in withheld(settings) if name not in variables]:
        lines.append(f"Keys are never written: add {', '.join(missing)} to the entry's env yourself.")
    try:
        fetch_weights(settings)
    except UserError as error:
        raise UserError(error.code, "\n".join([*lines, error.message])) from None
    lines.append(f"The weights are on disk. Restart {client.title}, then ask about a photo by its path.")
    return done(*lines, file=str(path), entry=ours, changed=changed)


def fetch_weights(settings: Settings) -> None:
    worker = WorkerProcess(settings)
    try:
        with progress.listening(terminal.Progress()):
            worker.call("fetch_weights")
    finally:
        worker.stop()


def _make_data_folder(home: Path) -> None:
    """Claude Desktop on Windows hides a folder that its server makes, but not one that exists already."""
    try:
        for folder in (home, home / "inbox"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError("library_error", f"{home} cannot be made ({error.strerror}); give another --home.") from None


def _write(client: Client, path: Path, settings: Settings, options: Namespace) -> tuple[Entry, bool]:
    try:
        # A byte-order mark is dropped, because a client that parses strictly stops at it.
        before = path.read_bytes() if path.exists() else b""
        text = before.decode("utf-8-sig")
        old = client.entry_in(text)
        new = launch(settings, options, _flags(old))
        entry = client.defaults | old | new | {"env": new["env"] | old.get("env", {})}
        entry = entry if "env" in old else _tidy(entry)
        after = client.with_entry(text, entry).encode()
        if after != before:
            replace_users_file(path, after)
    except (OSError, ValueError) as error:
        cause = "it is not saved as UTF-8" if isinstance(error, UnicodeError) else error
        raise UserError(
            "bad_input", f"{path} was left as it is ({cause}); correct it, or paste in the entry that --print shows."
        ) from None
    return entry, after != before


def _flags(old: Entry) -> list[str]:
    """What follows `serve` in an earlier entry."""
    if not old.keys() & {"command", "url"}:
        return []
    words = list(map(str, old["args"])) if isinstance(old.get("args"), list) else []
    if "serve" not in words or "tvp_mcp" not in f"{old.get('command')} {words}".replace("-", "_"):
        raise ValueError(f"its '{NAME}' entry is another server, and needs another name")
    return words[words.index("serve") + 1 :]


def _tidy(entry: Entry) -> Entry:
    return cast(Entry, {key: value for key, value in entry.items() if key != "env" or value})
