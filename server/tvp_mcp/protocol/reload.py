"""Telling connected clients that the tools have changed, in both protocol eras, whichever process changed them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
from anyio.to_thread import run_sync
from mcp.server import Server, ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ToolsListChanged

from tvp_engine.catalog import Offer, offers
from tvp_engine.settings import Settings

POLL_S = 0.25


class Watcher:
    def __init__(self, settings: Settings) -> None:
        self.bus = InMemorySubscriptionBus()
        self._settings = settings
        self._sessions: set[int] = set()

    async def offers(self) -> list[Offer]:
        return await run_sync(offers, self._settings)

    async def keep_told(self, context: ServerRequestContext[Any], _: Any) -> None:
        """Pass the bus's news on to a client from before 2026-07-28, which says `initialized` and cannot listen.

        The session's end cancels this, so nothing outlives a session, and a stalled one holds up no other.
        """
        if (session := id(context.session.client_params)) in self._sessions:
            return
        changed = anyio.Event()
        unsubscribe = self.bus.subscribe(lambda _: changed.set())
        self._sessions.add(session)
        try:
            while True:
                await changed.wait()
                changed = anyio.Event()
                await context.session.send_tool_list_changed()
        finally:
            self._sessions.remove(session)
            unsubscribe()

    @asynccontextmanager
    async def running(self, _: Server[Any]) -> AsyncIterator[None]:
        async with anyio.create_task_group() as group:
            group.start_soon(self._watch, set(await self.offers()))
            yield
            group.cancel_scope.cancel()

    async def _watch(self, told: set[Offer]) -> None:
        while True:
            await anyio.sleep(POLL_S)
            if (now := set(await self.offers())) != told:
                told = now
                await self.bus.publish(ToolsListChanged())
