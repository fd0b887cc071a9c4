"""The grammar: a question is understood only if one pattern accounts for all of it."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from tvp_engine.questions.declined import Declined
from tvp_engine.questions.kinds import Kind, kinds
from tvp_engine.values.answers import AnswerType, Expected
from tvp_gpu_tools.contract import units

VERSION = 2
"""Stored with each example's form and shape. Raise it when either changes for any question, and they are made again."""

SIDES = {"tall": "height", "high": "height", "wide": "width", "deep": "depth", "long": "length"}
NOUNS = {"height": "tall", "width": "wide", "depth": "deep", "length": "long"}
COMPARATIVES = {"taller": "tall", "wider": "wide", "deeper": "deep", "longer": "long"}
RANGES = {"nearer": "nearer", "closer": "nearer", "farther": "farther", "further": "farther"}

# In a pattern X is a thing, L a length, S a word such as "tall" or "height", and C one such as "taller".
# A second of one sort is bX or bS. Each pattern stands beside the name of its form.
SIZE = r"(?:how S (?:is X|X is)|(?:what is )?(?:the )?S of X|(?:what is )?X(?: s)? S)"
TO_ME = r"(?: (?:to|from) (?:me|here|the camera))?"
RANGE = rf"(?P<range>{'|'.join(RANGES)})(?: away)?{TO_ME}"
GIVEN = r"(?:if|assuming|suppose|say) X is L S"
SECOND = r"(?:how bS is bX|what is the bS of bX|what is bX s bS)"
ITS = r"(?:how bS is it|what is its bS)"
FORMS: list[tuple[str, str]] = [
    ("{S} of X", SIZE),
    ("distance of X", rf"how far(?: away)?{TO_ME} (?:is X|X is)(?: away)?{TO_ME}"),
    ("distance of X", r"(?:what is )?(?:the )?distance to X"),
    ("distance between X and Y", r"how far(?: away)? is X from bX"),
    ("distance between X and Y", r"how far apart are X and bX"),
    ("distance between X and Y", r"(?:what is )?(?:the )?distance between X and bX"),
    ("distance between X and Y", r"(?:what is )?(?:the )?distance from X to bX"),
    (
        "gap between X and Y",
        r"(?:(?:what is|how wide is|how big is) the gap|how much (?:space|room) is(?: there)?) between X and bX",
    ),
    ("{bS} of Y given {S} of X", rf"(?:{GIVEN}|X is L S) {SECOND}"),
    ("{bS} of Y given {S} of X", rf"{SECOND} {GIVEN}"),
    ("{bS} of X given its {S}", rf"(?:{GIVEN}|X is L S) {ITS}"),
    ("ratio of {S} of X to {bS} of Y", r"what is the ratio of (?:the S of X|X s S) to (?:the bS of bX|bX s bS)"),
    ("which has more {C}", r"which(?: one)? is C X or bX"),
    ("which is {range}", rf"which(?: one)? is {RANGE} X or bX"),
    ("whether X has more {C} than Y", r"is X C than bX"),
    ("whether X is {range} than Y", rf"is X {RANGE} than bX"),
]
BEFORE = r"(?:(?:hi|hello|hey|please|roughly|approximately|about|(?:can you |could you )?(?:tell me|estimate)) )*"
AFTER = (
    rf"(?: (?:please|thanks|roughly|approximately|in (?:this|the) (?:photo|picture|image)|in (?P<unit>{units.UNIT})))*"
)


@dataclass(frozen=True)
class Mention:
    name: str
    place: Literal["left", "right"] | None = None

    @property
    def kind(self) -> Kind:
        return kinds()[self.name]


@dataclass(frozen=True)
class Question:
    form: str
    """Such as "height of Y given width of X"."""
    things: tuple[Mention, ...]
    stated: tuple[float, str] | None
    """The length that it gives, and its unit."""
    expected: Expected


def understand(question: str) -> Question:
    """Raises `Declined`."""
    text = question.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"\bwhat'?s\b", "what is", text).replace("'s ", " s ")
    text = " ".join(re.sub(r"[?!:]|[.,](?!\d)", " ", text).split())
    for form, pattern in _grammar():
        if found := pattern.fullmatch(text):
            return _question(form, {name.partition("_")[0]: word for name, word in found.groupdict().items() if word})
    known = set(re.findall("[a-z]+", " ".join(pattern.pattern for _, pattern in _grammar())))
    strange = [word for word in dict.fromkeys(re.findall(r"[^\W\d]+", text)) if word not in known]
    if strange:
        raise Declined("not_understood", f"These words were not understood: {', '.join(strange[:8])}")
    raise Declined("not_understood", "These words were not understood in this order")


def form_of(question: str) -> str | None:
    try:
        return understand(question).form
    except Declined:
        return None


@cache
def _grammar() -> list[tuple[str, re.Pattern[str]]]:
    slots = {
        "X": "(?:(?:the|this|that|my|our) )?(?:(?:left|right)(?:-?most)? )?"
        f"(?:{'|'.join(kinds())})(?: on the (?:left|right))?",
        "L": units.LENGTH,
        "S": "|".join([*SIDES, *NOUNS]),
        "C": "|".join(COMPARATIVES),
    }

    def slot(found: re.Match[str]) -> str:
        return f"(?P<{found[0]}_{found.start()}>{slots[found[1]]})"

    # One unit only: a second would replace the first unread.
    once = rf"(?!.* in {units.UNIT}.* in {units.UNIT})"
    return [
        (form, re.compile(once + BEFORE + "(?:" + re.sub(r"\bb?([XLSC])\b", slot, pattern) + ")" + AFTER))
        for form, pattern in FORMS
    ]


def _question(form: str, parts: dict[str, str]) -> Question:
    things = tuple(_mention(parts[slot]) for slot in ("X", "bX") if slot in parts)
    if len(things) == 2 and things[0].kind.labels & things[1].kind.labels:
        raise Declined("same_object", f"The {things[0].name} and the {things[1].name} may be one object")
    sides = {"range": RANGES.get(parts.get("range", ""))}
    for slot, about in {"S": things[:1], "bS": things[-1:], "C": things}.items():
        if word := parts.get(slot):
            way = (NOUNS | COMPARATIVES).get(word, word)
            for thing in about:
                if way not in thing.kind.words:
                    raise Declined("unclear_word", f"'{word}' has no one sure meaning for the {thing.name}")
            sides[slot] = SIDES[way]
    stated = _stated(parts["L"]) if "L" in parts else None
    kinds_of_answer: dict[str, AnswerType] = {"which": "choice", "whether": "yes_no", "ratio": "number"}
    unit = units.unit_of(parts.get("unit"))
    if answer_type := kinds_of_answer.get(form.split()[0]):
        if unit:
            raise Declined("not_understood", f"These words were not understood: in {parts['unit']}")
        options = [thing.name for thing in things] if answer_type == "choice" else None
        expected = Expected(answer_type=answer_type, options=options)
    else:
        expected = Expected(answer_type="number", unit=unit or (stated[1] if stated else "m"))
    return Question(form.format(**sides), things, stated, expected)


def _mention(words: str) -> Mention:
    places = re.findall("left|right", words)
    if len(places) > 1:
        raise Declined("not_understood", f"These words were not understood together: {', '.join(places)}")
    name = re.sub(r"^(?:the|this|that|my|our) |(?:on the )?(?:left|right)(?:-?most)?", "", words).strip()
    return Mention(name, places[0] if places else None)


def _stated(words: str) -> tuple[float, str]:
    try:
        number, unit = units.length_in(words)
    except ValueError as error:
        raise Declined("not_understood", f"A length was not understood ({error})") from None
    if number <= 0:
        raise Declined("not_understood", "A length of nothing sets no scale")
    return number, unit
