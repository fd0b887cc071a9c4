"""The objects in play in one call, and which of their known sizes set the scale."""

from collections.abc import Iterable

from tvp_gpu_tools.contract.arguments import Thing


class Cast:
    def __init__(self) -> None:
        self.things: list[Thing] = []
        self.sized: list[Thing] = []
        """Those whose known sizes set the scale."""
        self.is_closed = False
        self._late: list[Thing] = []
        self._since_restart: list[Thing] = []

    def add(self, things: Iterable[Thing], *, scale_was_used: bool) -> bool:
        """Whether the scale has to be worked out again."""
        count = len(self.sized)
        for thing in things:
            if thing not in self.things:
                self.things.append(thing)
            if thing.known_m and thing not in self._since_restart:
                self._since_restart.append(thing)
            if thing.known_m and thing not in self.sized and not self.is_closed:
                self.sized.append(thing)
                if scale_was_used:
                    self._late.append(thing)
        return len(self.sized) > count

    def restart(self) -> bool:
        """After a program's run: whether it measured on a scale that no longer holds, and so has to run again.

        A "known" size that comes out otherwise on the second run was itself measured, so it cannot set the scale.
        """
        stated, self._since_restart = self._since_restart, []
        if not self.is_closed:
            self.is_closed = True
            return bool(self._late)
        changed = {thing.label for thing in stated if thing not in self.sized}
        measured = [thing for thing in self._late if thing not in stated and thing.label in changed]
        self.sized = [thing for thing in self.sized if thing not in measured]
        self._late = []
        return bool(measured)
