"""Errors are worded for a caller who writes arguments. A person in the view has a pointer and buttons instead."""

import re

WHERE = re.compile(r"^In [\w ]+, ('[\w.]+' is wrong: )?")
SWAPS = {
    r"give the bbox of the one": "drag a box round the one",
    r"give (its|the) bbox(, tight round it)?": "drag a box round it",
    r"by giving its own bbox": "by dragging a box round it",
    r"use on='surface'": "choose “Any surface”",
    r"give its (four )?corners": "mark its corners",
    r"That pixel's": "That point's",
    r"give pixels of the whole picture": "mark a point within the photo",
    r"; (measure it by its box|use measure), or have a model answer": "",
    r"\. If it is right as given, .*": ".",
}
ARGUMENTS = re.compile(r"[a-z]_[a-z]|\bknown[.=]|\bbbox\b|\bcall \w|='|\"\w+\":|\[|\bpixels\b")


def plain(message: str) -> str:
    """A message is a cause, then its fixes. Any fix that needs an argument is left out."""
    message = WHERE.sub("", message)
    for pattern, words in SWAPS.items():
        message = re.sub(pattern, words, message)
    cause, _, fixes = message.rstrip(".").partition("; ")
    usable = ", or ".join(fix for fix in fixes.split(", or ") if not ARGUMENTS.search(fix))
    return f"{cause[:1].upper()}{cause[1:]}{'; ' if usable else ''}{usable}."
