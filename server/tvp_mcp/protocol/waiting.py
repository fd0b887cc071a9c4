"""Waiting for a tool's result on behalf of one caller, who may give up."""

import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import anyio
from anyio.to_thread import run_sync

from tvp_engine.api import ENGINE_TOOLS
from tvp_gpu_tools.contract.errors import UserError

if TYPE_CHECKING:
    from tvp_engine.engine import Engine

POLL_S = 0.25
HEARTBEAT_S = 5


async def result_of(
    engine: Callable[[], "Engine"],
    name: str,
    arguments: dict[str, Any],
    wait_s: float,
    report: Callable[[float, str], Awaitable[None]] | None = None,
) -> dict[str, Any]:
    """The call's result, or `running` after `wait_s`. `report` hears the seconds so far and what is going on."""
    try:
        ready = await run_sync(engine)
        started = time.monotonic()
        job_id = await run_sync(ready.begin, name, arguments)
        if not isinstance(job_id, str):
            return job_id
        # A thread of its own, or a few dozen waiting callers would hold up every other request.
        thread, told, told_at = anyio.CapacityLimiter(1), "", started
        try:
            while (result := await run_sync(ready.wait, job_id, POLL_S, limiter=thread))["status"] == "running":
                if (now := time.monotonic()) - started > wait_s:
                    break
                if report and (result["progress"] != told or now - told_at > HEARTBEAT_S):
                    told, told_at = result["progress"], now
                    await report(now - started, told)
        except anyio.get_cancelled_exc_class():
            if not ready.services.settings.shared or _starts_its_job(name, arguments):
                with anyio.CancelScope(shield=True):
                    await run_sync(ready.cancel, job_id)
            raise
    except UserError as error:
        return error.as_result()
    return result


def _starts_its_job(name: str, arguments: dict[str, Any]) -> bool:
    """Then nobody else has the job's id yet. `get_result` and `reply` join a job that others may be waiting for."""
    return (arguments["name"] if name == "call_tool" else name) not in ENGINE_TOOLS
