"""The checks on every request: its Host, its Origin, then its token."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.view.document import document
from tvp_mcp.web.access import Access

PUBLIC = "/"
"""The page, which holds no data. A browser needs it to sign in."""
SIGN_IN = "/api/sign-in"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; script-src {document().script_hash}; "
    f"style-src {document().style_hash}; img-src data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access, hosts: Iterable[str]) -> None:
        self._app = app
        self._access = access
        self._hosts = {*LOOPBACK, *filter(None, map(_host_in, hosts))}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # Another site can point its own name at this server, but cannot be named by this server's address.
        if _host_in(host) not in {*self._hosts, scope["server"][0]}:
            return _refused(421, "This server does not go by that name; start it with --allow-host NAME.")
        if any(origin.lower() not in (f"http://{host}", f"https://{host}") for origin in headers.getlist("origin")):
            return _refused(403, "Pages from other sites may not use this server; open its own page.")
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        path = scope["path"]
        if path == PUBLIC or self._access.admits(secret) or (path == SIGN_IN and self._access.redeems(secret)):
            return None
        return _refused(
            401,
            "The token is missing or wrong; send the header 'Authorization: Bearer TOKEN'.",
            {"WWW-Authenticate": "Bearer"},
        )


def _host_in(address: str) -> str | None:
    """Such as "gpu.lan" from "GPU.lan:8765" or "https://gpu.lan/"."""
    try:
        return urlsplit(address if "//" in address else f"//{address}").hostname
    except ValueError:
        return None


def _refused(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse(UserError("bad_input", message).as_result(), status, headers)
