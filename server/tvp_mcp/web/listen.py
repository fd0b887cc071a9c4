"""Running the HTTP server, for `tvp-mcp serve --http` and `tvp-mcp ui`."""

import asyncio
import html
import ipaddress
import logging
import signal
import socket
import threading
import webbrowser
from argparse import Namespace
from pathlib import Path
from typing import Any

import uvicorn
from mcp.server import Server
from starlette.types import ASGIApp

from tvp_engine.settings import Settings
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.ledger import Ledger
from tvp_mcp.protocol.lazy_engine import GetEngine
from tvp_mcp.web.access import TICKET_S, Access, load_token
from tvp_mcp.web.app import create_app

GRACE_S = 1
KEEP_ALIVE_S = 120
"""Longer than clients keep an idle connection. At the usual 5 s, one may send a request just as the server hangs up."""


def listen(settings: Settings, engine: GetEngine, server: Server[Any], options: Namespace) -> None:
    token, source = load_token(settings.home)
    access = Access(token)
    app = create_app(settings, engine, server, access, [options.host, *(options.allow_host or [])])
    with bound(options.host, options.port) as listener:
        address = ipaddress.ip_address(listener.getsockname()[0])
        host = "localhost" if address.is_unspecified else f"[{address}]" if address.version == 6 else address
        url = f"http://{host}:{listener.getsockname()[1]}"
        link = f"{url}/#ticket={access.issue_ticket()}" if options.command == "ui" else None
        print(f"The page is at {link or url}" + f" (signs in once, within {TICKET_S // 60} minutes)" * bool(link))
        print(f"MCP is at {url}/mcp\nThe token is in {source}")
        if not address.is_loopback:
            print("Other computers can connect. Plain HTTP hides nothing, so use a trusted network or a TLS proxy.")
        print("Press Ctrl+C to stop.", flush=True)
        if link and not options.no_browser:
            _open_in_browser(link, settings.home)
        # Uvicorn raises the signal again once it has stopped, which would skip closing the engine.
        signal.signal(signal.SIGTERM, (running := runner(app)).handle_exit)
        running.run([listener])


def runner(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        log_level="warning",
        timeout_graceful_shutdown=GRACE_S,
        timeout_keep_alive=KEEP_ALIVE_S,
    )
    logging.getLogger("uvicorn.error").addFilter(_is_news)
    return uvicorn.Server(config)


def bound(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UserError(
            "bad_input", f"Port {port} of {host} cannot be used ({error}); give another --port or --host."
        ) from None
    # asyncio does this only for sockets that it made. Without it, each reply waits some 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _is_news(record: logging.LogRecord) -> bool:
    """A listening client's request never ends, so cutting it off at Ctrl+C is no fault."""
    was_cut_off = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not (was_cut_off or "timeout graceful shutdown" in record.msg)


def _open_in_browser(link: str, home: Path) -> None:
    """By way of a private file, since every user of a computer can read a browser's command line."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    page = f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">'
    file = Ledger(home).write_beside(home / "open.html", page.encode())
    threading.Thread(target=webbrowser.open, args=(file.as_uri(),), daemon=True).start()
