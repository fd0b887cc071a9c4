"""What a model is asked, and what it gives back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prompt:
    instructions: str
    """The same from one question to the next, so that providers can cache it."""
    task: str
    jpegs: tuple[bytes, ...] = ()
    repeated: tuple[str, ...] = ()
    """The passages of the task that other tasks have too, such as a learned tool's description."""

    @property
    def standing(self) -> list[str]:
        """The passages that one reader needs only once."""
        return [*(passage.strip() for passage in self.instructions.split("\n\n")), *self.repeated]

    @property
    def text(self) -> str:
        return f"{self.instructions}\n\n{self.task}"


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
