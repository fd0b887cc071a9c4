"""What `tvp-mcp serve` and `tvp-mcp ui` do."""

from argparse import Namespace
from contextlib import closing

import anyio

from tvp_engine.settings import Settings
from tvp_mcp.protocol.lazy_engine import LazyEngine
from tvp_mcp.protocol.server import create_server, on_stdio, shared


def run(settings: Settings, options: Namespace) -> None:
    over_http = options.command == "ui" or options.http
    if over_http:
        settings = shared(settings)
    with closing(LazyEngine(settings)) as engine:
        server = create_server(settings, engine)
        if over_http:
            from tvp_mcp.web.listen import listen

            listen(settings, engine, server, options)
        else:
            anyio.run(on_stdio, server)
