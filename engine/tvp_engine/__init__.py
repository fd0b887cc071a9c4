"""The loop, its libraries, the sandbox and the model providers. `TVP` is the way in from Python."""

from typing import TYPE_CHECKING

from tvp_gpu_tools.contract.errors import UserError

if TYPE_CHECKING:
    from tvp_engine.python_api import TVP

__all__ = ["TVP", "UserError"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """`TVP` brings numpy with it, which listing tools must not."""
        if name != "TVP":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from tvp_engine.python_api import TVP

        return TVP
