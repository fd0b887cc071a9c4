"""Settings as given, before they are checked: flags win over `TVP_*` variables, which win over `settings.toml`."""

import os
from pathlib import Path
from typing import Any

from tvp_engine.intake.text import decoded
from tvp_gpu_tools.contract.errors import UserError

DAILY_LEARNING_CALLS = 60


def given_settings(names: list[str], flags: dict[str, Any]) -> dict[str, Any]:
    given: dict[str, Any] = {name: value for name in names if (value := os.environ.get(f"TVP_{name.upper()}"))}
    given |= {name: value for name, value in flags.items() if value is not None}
    if not given.get("home"):
        from platformdirs import user_data_path

        given["home"] = user_data_path("tvp-mcp", appauthor=False)
    given["home"] = Path(given["home"]).expanduser().absolute()
    if not (file := given["home"] / "settings.toml").exists():
        return given
    import tomllib

    try:
        return tomllib.loads(decoded(file.read_bytes(), str(file))) | given
    except (ValueError, OSError) as error:
        raise UserError("bad_input", f"{file} cannot be read as TOML ({error}); correct it.") from None
