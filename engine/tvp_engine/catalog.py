"""The learned tools on offer, read with nothing heavy imported, so that listing them is quick."""

from dataclasses import dataclass

from tvp_engine.settings import Settings
from tvp_engine.store.quick_reader import most_useful
from tvp_engine.values.definition import Definition, define
from tvp_engine.values.usage import usage_of
from tvp_gpu_tools.contract.errors import UserError


@dataclass(frozen=True)
class Offer:
    source: str
    needs_vqa: bool
    usage: str = ""

    @property
    def tool(self) -> Definition:
        return define(self.source)

    @property
    def description(self) -> str:
        asks = " It uses vqa, so it needs a language model and may answer needs_reply." if self.needs_vqa else ""
        gives = f" Gives {', '.join(self.tool.fields)}." if self.tool.fields else ""
        example = f" Example: {self.usage}" if self.usage else ""
        return f"Learned tool. {self.tool.description}{gives}{asks}{example}"


def offers(settings: Settings) -> list[Offer]:
    """The most useful first. A library that cannot be read offers none, and says why at the first call."""
    try:
        rows = most_useful(settings.home, settings.starter, settings.listed_tools)
    except UserError:
        return []
    return [Offer(row["source"], bool(row["needs_vqa"]), usage_of(row["source"], row["example"])) for row in rows]
