"""A question's form: its meaning in standard words, with its things, amounts and sides taken out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from tvp_engine.answers import plain
from tvp_engine.recall import paraphrases
from tvp_engine.recall.paraphrases import rewritten
from tvp_gpu_tools import units
from tvp_gpu_tools.typical import common_names, typical

ADJECTIVES = (
    "red|green|blue|yellow|orange|pink|purple|brown|black|white|grey|gray|beige|cream|tan|silver|golden|dark|light"
    "|wooden|wood|leather|metal|glass|plastic|wicker|fabric|striped|colou?rful|framed|round|big|large|small|little|tall|parked"
    "|kitchen|dining|office|bathroom|bedroom|living room|filing|storage|computer|conference"
)
BEFORE = {
    "leftmost": "left",
    "left": "left",
    "rightmost": "right",
    "right": "right",
    "closest": "nearest",
    "farthest": "farthest",
    "middle": "middle",
}
AFTER = {
    "left": "(?:on|to|at) left(?:most)?(?: side)?",
    "right": "(?:on|to|at) right(?:most)?(?: side)?",
    "nearest": "closest to me|in foreground|(?:right )?in front(?: of me)?|at front",
    "farthest": "farthest from me|(?:at|in) back|in background",
    "middle": "in (?:middle|center|centre)(?: of room)?",
}
NEIGHBOURS = "next to|beside|by|near|under|underneath|below|above|over|on top of|on"
SIDES = "height|width|depth|length"
SENTENCE_END = r"(?<!\bft)(?<!\bin)[.?!;]+(?:\s+|$)|\s[-\N{EN DASH}\N{EM DASH}]\s|\n|, (?=how|what|which)"
FORMAT = r"(?:answer|respond) (?:with|as) (?:a decimal|yes or no)\.?|options: *\{?([^{}]*)\}?\.?$"


@dataclass(frozen=True)
class Mention:
    name: str
    place: str | None = None
    """A key of `AFTER`, or how it lies beside `neighbour`."""
    neighbour: str | None = None


@dataclass(frozen=True)
class Form:
    text: str
    """Such as "if S of X0 is L what is S of X1"."""
    things: list[Mention]
    amounts: list[tuple[float, str | None]]
    sides: list[str]
    unit: str | None
    """The unit that the answer is asked for in."""
    options: list[str]


def form_of(question: str, labels: Iterable[str] = ()) -> Form | None:
    """`labels` are names to know besides the common ones. None if a number in it is ambiguous."""
    text = question.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace("_", " ")
    options = [each.strip() for listed in re.findall(FORMAT, text) for each in listed.split(",") if each.strip()]
    text = rewritten(re.sub(FORMAT, "", text), paraphrases.SPELLING)
    sentences = [each.strip(" ,") for each in re.split(SENTENCE_END, text)]
    purposes = [each for each in sentences if paraphrases.PURPOSE.match(each) and not paraphrases.BEARING.search(each)]
    text = " ".join(each for each in sentences if each not in purposes or " to know " in each)
    amounts: list[tuple[float, str | None]] = []
    try:
        text = re.sub(rf"(?<![\w.,/-])(?!3d\b)(?:{units.LENGTH}|{units.NUMBER})", lambda m: _amount(m, amounts), text)
    except ValueError:
        return None
    text = " ".join(re.findall(r"\w+|[^\w\s?.,:()']", re.sub(r"(?<=[a-z])-(?=[a-z])|(?<=L\d )-", " ", text)))
    text, unit = _without_unit(rewritten(text, paraphrases.CHATTER))
    text, things = _without_things(text, labels)
    text = rewritten(text, paraphrases.MEANING)
    if len(things) > 9 or len(amounts) > 9:
        return None
    order = list(dict.fromkeys(re.findall(r"X(\d)", text)))
    return Form(
        re.sub(
            rf"\b({SIDES})\b",
            "S",
            re.sub(r"([LN])\d", r"\1", re.sub(r"X(\d)", lambda m: f"X{order.index(m[1])}", text)),
        ),
        [things[int(index)] for index in order if int(index) < len(things)],
        [amounts[int(index)] for index in re.findall(r"[LN](\d)", text)],
        re.findall(rf"\b({SIDES})\b", text),
        unit,
        options,
    )


def stored_form(question: str, objects: dict[str, Any]) -> Form | None:
    labels = (plain(each["label"]) for each in objects.values() if isinstance(each, dict) and "label" in each)
    return form_of(question, filter(None, labels))


def _amount(found: re.Match[str], amounts: list[tuple[float, str | None]]) -> str:
    amounts.append(units.length_in(found[0]) if found[1] else (units.number_in(found[0]), None))
    return f" {'L' if found[1] else 'N'}{len(amounts) - 1} "


def _without_unit(text: str) -> tuple[str, str | None]:
    if found := re.search(rf" in ({units.UNIT})(?: and inches)?(?=$| if )", text):
        return text.replace(found[0], ""), units.unit_of(found[1])
    if found := re.match(rf"how many ({units.UNIT}) (?=tall|wide|deep|long|away|apart|high|to )", text):
        return re.sub("^how (?=away|apart|to )", "how far ", f"how {text[found.end() :]}"), units.unit_of(found[1])
    return text, None


def _without_things(text: str, labels: Iterable[str]) -> tuple[str, list[Mention]]:
    things: list[Mention] = []

    def mention(thing: Mention) -> str:
        things.extend([thing] * (thing not in things))
        return f"X{things.index(thing)}"

    def placed(place: str, found: re.Match[str]) -> str:
        thing = things[int(found[1])]
        return found[0] if thing.place else mention(Mention(thing.name, place))

    def beside(found: re.Match[str]) -> str:
        thing, other = things[int(found[1])], things[int(found[3])]
        return found[0] if thing.place or other.place else mention(Mention(thing.name, found[2], other.name))

    names = "|".join(map(re.escape, sorted({*common_names(), *labels}, key=len, reverse=True)))
    start = r"\bthe |" + "|".join(rf"(?<=\b{word} )" for word in ("is", "of", "and", "or", "than", "between"))
    named = rf"(?:{start})(?:({'|'.join(BEFORE)}) )?((?:(?:{ADJECTIVES}) ){{0,3}}(?:{names}))\b"
    text = re.sub(named, lambda found: mention(Mention(found[2], BEFORE.get(found[1]))), text)
    text = rewritten(re.sub(r"\bthe ", "", text), paraphrases.RELATIONS)
    for place, words in AFTER.items():
        text = re.sub(rf"X(\d) (?:{words})\b(?! of)", partial(placed, place), text)
    text = re.sub(rf"X(\d) ({NEIGHBOURS}) X(\d)", beside, text)
    # Of a thing on a wall, "how high" asks where it is.
    stands = (high := re.fullmatch(r"how high is X(\d)", text)) and typical(things[int(high[1])].name).on_floor > 0.9
    return text.replace("high", "tall") if stands else text, things
