"""Which steps each arm takes. Nothing below this asks which arm it is in."""

from collections.abc import Callable
from dataclasses import dataclass

from tvp_engine.arms.ablations import ExamplesOnly, NoEvolution, NoMemory, ToolsOnly, solve_by_eye
from tvp_engine.arms.inductive import Induction
from tvp_engine.arms.paper import PublishedEvolution, PublishedMemory, solve_as_published
from tvp_engine.jobs.subject import Subject
from tvp_engine.learning.evolve import Evolution
from tvp_engine.solving.memory import Memory
from tvp_engine.solving.solve import solve
from tvp_engine.values.results import Done


@dataclass(frozen=True)
class Arm:
    solve: Callable[[Subject, Memory, str], Done]
    memory: type[Memory]
    evolution: type[Evolution]

    @property
    def uses_examples(self) -> bool:
        return not issubclass(self.memory, ToolsOnly)


ARMS = {
    "direct": Arm(solve_by_eye, NoMemory, NoEvolution),
    "fixed": Arm(solve, NoMemory, NoEvolution),
    "inductive": Arm(solve, ToolsOnly, Induction),
    "examples": Arm(solve, ExamplesOnly, NoEvolution),
    "paper": Arm(solve_as_published, PublishedMemory, PublishedEvolution),
    "default": Arm(solve, Memory, Evolution),
}
