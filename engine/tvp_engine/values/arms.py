"""The ways of working that an evaluation compares. Each is the one engine with some of its parts turned off."""

from dataclasses import dataclass

from tvp_gpu_tools.contract.declare import Tool
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS, PAPER_TOOLS


@dataclass(frozen=True)
class Arm:
    uses_examples: bool = False
    uses_tools: bool = False
    """Whether the writer is shown the Tool Library."""
    evolves: bool = False
    is_paper: bool = False

    @property
    def base_tools(self) -> list[Tool]:
        """Those that prompts describe."""
        if self.is_paper:
            return [BASE_TOOLS[function.__name__] for function in PAPER_TOOLS]
        return [tool for name, tool in BASE_TOOLS.items() if name not in ("view", "get_2D_object_size", "same_object")]


ARMS = {
    "direct": Arm(),
    "fixed": Arm(),
    "inductive": Arm(uses_tools=True),
    "examples": Arm(uses_examples=True),
    "paper": Arm(uses_examples=True, uses_tools=True, evolves=True, is_paper=True),
    "default": Arm(uses_examples=True, uses_tools=True, evolves=True),
}
