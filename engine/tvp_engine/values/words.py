"""The ways in which two pieces of English are made comparable."""

import re

ARTICLES = frozenset({"the", "a", "an"})


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def plain(name: str) -> str:
    """ "The coffee_table." becomes "coffee table"."""
    return re.sub(rf"^({'|'.join(ARTICLES)}) ", "", name.casefold().replace("_", " ").strip(" ."))
