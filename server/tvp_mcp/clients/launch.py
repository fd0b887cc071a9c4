"""How a client must start this server, from any folder and with almost no environment."""

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from tvp_engine.settings import Settings
from tvp_mcp.clients.configs import Entry

PATHS = (
    *("TVP_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)
NETWORKS = ("TVP_DETECTOR", "TVP_SEGMENTER", "TVP_DEPTH_MODEL", "TVP_EMBEDDER")
SWITCHES = ("HF_ENDPOINT", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET", "CUDA_VISIBLE_DEVICES")
NOT_FOR_A_CLIENT = re.compile(r"ray|shared|(.*_)?(token|key|secret|password)")
ADDRESS_WITH_SECRET = re.compile(r"://.*[@?]")


def launch(settings: Settings, options: Namespace, earlier_flags: Sequence[str] = ()) -> Entry:
    """`command`, `args` and `env`. An earlier flag stays unless it is given anew."""
    flags = ArgumentParser(add_help=False, allow_abbrev=False)
    flags.add_argument("--home", nargs="?")
    flags.add_argument("--model", nargs="?")
    earlier, words = flags.parse_known_args(earlier_flags)
    if home := (str(settings.home) if options.home else earlier.home):
        words += ["--home", home]
    if model := options.model or earlier.model:
        words += ["--model", model]
    if options.frozen and "--frozen" not in words:
        words.append("--frozen")
    if sorted(words) == sorted(earlier_flags):
        words = list(earlier_flags)
    # Without -P, a project's files would be importable, since clients start servers in the open project.
    return {
        "command": sys.executable,
        "args": ["-P", "-m", "tvp_mcp", "serve", *words],
        "env": {name: value for name, value in _variables(settings).items() if not ADDRESS_WITH_SECRET.search(value)},
    }


def withheld(settings: Settings) -> list[str]:
    """The variables that the server needs, and that are never written to a client's file."""
    secret = [name for name, value in _variables(settings).items() if ADDRESS_WITH_SECRET.search(value)]
    return [*(f"{provider}_API_KEY" for provider in _providers(settings)), *secret]


def _providers(settings: Settings) -> list[str]:
    return sorted({model.partition(":")[0].upper() for model in settings.language_models} & {"ANTHROPIC", "OPENAI"})


def _variables(settings: Settings) -> dict[str, str]:
    own = [f"TVP_{name.upper()}" for name in Settings.model_fields if not NOT_FOR_A_CLIENT.fullmatch(name)]
    names = [*own, *PATHS, *SWITCHES, *(f"{provider}_BASE_URL" for provider in _providers(settings))]
    found = {name: value for name in names if (value := os.environ.get(name))}
    for name, value in found.items():
        path = Path(value).expanduser() if name in PATHS + NETWORKS else None
        if path and (name in PATHS or path.is_dir()):
            found[name] = str(path.absolute())
    return found
