"""The view as one HTML document. A chat's content policy lets it load nothing, so its styles and scripts are inline."""

import base64
import hashlib
import re
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

PAGE = Path(__file__).with_name("page")
IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)


@dataclass(frozen=True)
class Document:
    html: str
    script_hash: str
    style_hash: str


@cache
def document() -> Document:
    style, script = "".join(path.read_text("utf-8") for path in sorted(PAGE.glob("*.css"))), _joined_modules()
    icon = base64.b64encode((PAGE / "icon.svg").read_bytes()).decode()
    html = (
        (PAGE / "index.html")
        .read_text("utf-8")
        .replace("icon.svg", f"data:image/svg+xml;base64,{icon}")
        .replace("<style></style>", f"<style>{style}</style>")
        .replace('<script type="module"></script>', f'<script type="module">{script}</script>')
    )
    return Document(html, _hash(script), _hash(style))


def _joined_modules() -> str:
    """Each after those that it imports. They then share one scope, so no two may declare the same name."""
    sources = {path.name: path.read_text("utf-8") for path in sorted(PAGE.glob("*.js"))}
    order = TopologicalSorter({name: IMPORT.findall(source) for name, source in sources.items()}).static_order()
    return re.sub(r"(?m)^export ", "", "".join(IMPORT.sub("", sources[name]) for name in order))


def _hash(text: str) -> str:
    """As a content policy names it."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
