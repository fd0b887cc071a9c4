"""What callers and models hand in, and its limits."""

from typing import Annotated

from pydantic import Field, StringConstraints

from tvp_gpu_tools.contract.arguments import Known
from tvp_gpu_tools.contract.fields import Strict

LONGEST_QUESTION = 4000
LONGEST_PROGRAM = 50_000
Question = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_QUESTION)]
Program = Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_PROGRAM)]


class PhotoArguments(Strict):
    """What every tool that works on a photo takes."""

    image: str = Field(min_length=1, description="The photo's path or URL.")
    image_size: list[Annotated[int, Field(gt=0)]] | None = Field(
        None, min_length=2, max_length=2, description="[width, height] that your pixels refer to, if not the photo's."
    )
    known: Known | None = None
    pictures: bool = True
