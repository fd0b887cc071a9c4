"""Who may come in: holders of the token, and browsers that showed it or a one-time ticket."""

import os
import re
import secrets
import time
from pathlib import Path

from filelock import FileLock

from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.files import write_whole

TICKET_S = 600


class Access:
    def __init__(self, token: str) -> None:
        self._token = token
        self.page_key = secrets.token_urlsafe(32)
        """What a browser keeps instead of the token. It dies with this process."""
        self._ticket, self._ticket_expiry = "", 0.0

    def admits(self, secret: str) -> bool:
        return _same(secret, self._token) or _same(secret, self.page_key)

    def issue_ticket(self) -> str:
        """For a link, which ends up in terminals and browser histories."""
        self._ticket, self._ticket_expiry = secrets.token_urlsafe(18), time.monotonic() + TICKET_S
        return self._ticket

    def redeems(self, secret: str) -> bool:
        if is_good := time.monotonic() < self._ticket_expiry and _same(secret, self._ticket):
            self._ticket_expiry = 0.0
        return is_good


def load_token(home: Path) -> tuple[str, str]:
    """The token, and where it is kept. The variable is taken out of the environment, so no child inherits it."""
    token, source = os.environ.pop("TVP_TOKEN", "").strip(), "TVP_TOKEN"
    if not token:
        source = str(file := home / "token")
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(home / "locks" / "token"):
                if not file.exists() or not file.stat().st_size:
                    write_whole(file, secrets.token_urlsafe(32).encode(), 0o600)
                file.chmod(0o600)
                token = file.read_text("utf-8-sig", "replace").strip()
        except OSError as error:
            raise UserError("library_error", f"{file} cannot be used ({error.strerror}); set TVP_TOKEN.") from None
    if not re.fullmatch(r"[!-~]{16,512}", token):
        raise UserError(
            "bad_input",
            f"The token in {source} is unfit; give 16 to 512 ASCII characters with no spaces, or remove it.",
        )
    return token, source


def _same(given: str, wanted: str) -> bool:
    return secrets.compare_digest(given.encode(), wanted.encode())
