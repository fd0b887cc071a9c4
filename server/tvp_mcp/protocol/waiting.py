"""Waiting for a tool's result on behalf of one caller, who may give up."""

import time
from collections.abc import Callable, Coroutine
from typing import Any

import anyio
from anyio import from_thread
from anyio.to_thread import run_sync

from tvp_engine.api import ENGINE_TOOLS
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.protocol.lazy_engine import GetEngine

HEARTBEAT_S = 5


async def result_of(
    engine: GetEngine,
    name: str,
    arguments: dict[str, object],
    wait_s: float,
    report: Callable[[float, str], Coroutine[Any, Any, None]] | None = None,
) -> Result:
    """The call's result, or `running` after `wait_s`. `report` hears the seconds so far and what is going on."""
    told, told_at, has_left = "", 0.0, False

    def tell(message: str) -> None:
        nonlocal told, told_at
        if report and (message != told or time.monotonic() - told_at > HEARTBEAT_S):
            told, told_at = message, time.monotonic()
            from_thread.run(report, told_at - started, message)

    def give_up() -> bool:
        return has_left or time.monotonic() - started > wait_s

    try:
        ready = await run_sync(engine)
        started = time.monotonic()
        job = await run_sync(ready.begin, name, arguments)
        try:
            # A thread of its own, or a few dozen waiting callers would hold up every other request.
            thread = anyio.CapacityLimiter(1)
            return await run_sync(ready.finish, job, tell, give_up, abandon_on_cancel=True, limiter=thread)
        except anyio.get_cancelled_exc_class():
            has_left = True
            if isinstance(job, str) and (not ready.settings.shared or _starts_its_job(name, arguments)):
                with anyio.CancelScope(shield=True):
                    await run_sync(ready.cancel, job)
            raise
    except UserError as error:
        return error.as_result()


def _starts_its_job(name: str, arguments: dict[str, object]) -> bool:
    """Then nobody else has the job's id yet. `get_result` and `reply` join a job that others may be waiting for."""
    return (arguments["name"] if name == "call_tool" else name) not in ENGINE_TOOLS
