"""Ways of saying the same thing in English. Each rule keeps a question's meaning, or does not apply.

They work on lower-case words without punctuation. X0 is a thing, L0 a length, N0 a number and S0 a side.
"""

import re

Rules = list[tuple[str, str]]

# A sentence that only says why someone asks. One that might bear on the answer is left in, and so matches nothing.
PURPOSE = re.compile(
    r"(hi|hey|hello|thanks|thank you|quick question|just curious|just wondering|out of curiosity)$"
    r"|(just )?(i|we|i am|we are|i would)? ?(want|need|like|plan|planning|thinking|looking|trying|moving|buying"
    r"|ordering|shopping|getting|replacing|measuring|selling|redoing|redecorating|going|hoping|have to"
    r"|worried|curious|wondering)\b"
    r"|(it is |this is )?for an? |not sure (if|whether|my|our|it|the)\b"
)
BEARING = re.compile(
    r"\d|\b(not|no|only|without|except|ignor\w+|exclud\w+|includ\w+|mean|if|but|inside|seat|top|bottom|part|side|other"
    r"|left|right|\w*est|height|width|depth|length|diagonal|area|volume|inch\w*|feet|foot|cm|mm|met\w+s|half|twice"
    r"|from|facing|standing|behind|stack\w*)\b"
)

SPELLING: Rules = [
    (r"\b(what|how|that|there|where)'?s\b", r"\1 is"),
    (r"\bi'?m\b", "i am"),
    (r"\b(we|they)'re\b", r"\1 are"),
    (r"\bi'd\b", "i would"),
    (r"\b(left|right)[- ](most|hand)\b", r"\1most"),
    (r"\bfar (left|right)\b", r"\1most"),
    (r"\bfurthe", "farthe"),
    (r"\bneare", "close"),
]

CHATTER: Rules = [
    (r"^((hi|hey|hello|so|ok|okay|please|and|also|just curious|just wondering|quick question|out of curiosity) )+", ""),
    (r"\b(in|from) (this|the|my) (photo|picture|image|pic|scene|shot|room)\b", ""),
    (
        r"\b(roughly|approximately|approx|exactly|actually|please|pls|thanks|overall|ballpark|give or take|in 3d|3d)\b",
        "",
    ),
    (r"\b(do you (think|reckon)|would you (say|guess|estimate))\b", ""),
    (r"^((can|could) you )?(tell me|estimate|work out|figure out|check|guess|give me)\b", "ASK"),
    (r"^(do you know|any idea|i wonder|i (need|want|would like) to know)\b", "ASK"),
    (r"^((can|could) you )?measure\b", "ASK"),
    (r"^(ASK )?((about|around) )?(?=how|what|which)", ""),
    (r"^ASK ", "what is "),
    (r"^what size (tv|television|monitor) is (that|this|it)$", r"what is diagonal of the \1 in inches"),
    (
        r"^(what size|how many inches) is (the|this|that|my) (tv|television|monitor)$",
        r"what is diagonal of the \3 in inches",
    ),
    (r"\b(about|around|approximate|rough|estimated) (?=L\d|height|width|depth|length|size|dimensions|distance)", ""),
    (r"\b(this|that|my|our)(?! (is|in|are)\b)", "the"),
    (r" (for me|(over )?there|(?<!from )here)$", ""),
    (
        r"\b(where i am( standing)?|where (the (photo|picture) was taken"
        r"|i (took|was standing)( the (photo|picture))?))",
        "me",
    ),
    (r"\b(from|to) (the camera|here|us)\b", r"\1 me"),
    (r"\bground\b", "floor"),
]

_X, _AMOUNT = r"(X\d)", r"([LN]\d)"
_SIDE = "(height|width|depth|length|volume)"
_WAY = "(tall|wide|deep|long)"
_SPACE = "(?:gap|space|room|clearance|walkway|floor space|walking space)"
_FIT = "(?:will|would|does|can|could)"
_ITEM = r"(?: (?:wide|long))?(?: (?!tall|high|deep|by|x|and|more|extra)[a-z]+){0,3}?"
_SOME = r"(?:an?|the) (?:new )?"
_SIDE_OF_WAY: Rules = [
    (rf"\b(?:{way}|{side})_SIDE", side)
    for way, side in (("tall", "height"), ("wide", "width"), ("deep", "depth"), ("long", "length"))
]

RELATIONS: Rules = [
    (rf"^is {_X} (?:to |on )?(left|right) of {_X}$", r"is \1 AT_\2 \3"),
    (rf"^is {_X} (above|below|behind) {_X}$", r"is \1 AT_\2 \3"),
    (rf"^is {_X} in front of {_X}$", r"is \1 AT_front \2"),
    (rf"^is {_X} (?:standing |sitting |resting )?on(?: top of)? {_X}$", r"is \1 AT_on \2"),
]

MEANING: Rules = [
    (r"\b(is|are) there\b(?= between)", "is"),
    (rf"^(how [a-z]+(?: away| apart)?|what size) {_X} is\b", r"\1 is \2"),
    (rf"{_X} s (?={_SIDE}|size|dimensions|diagonal)(\w+)", r"\3 of \1"),
    (rf"(?<=what is ){_X} {_SIDE}", r"\2 of \1"),
    (rf"^(?=(?:{_SIDE}|size|dimensions|distance|gap) )", "what is "),
    (r"\bwhat are\b", "what is"),
    (rf"^{_X} {_SIDE}$", r"what is \2 of \1"),
    (r"^what is diameter of\b", "what is width of"),
    (rf"^how (?:big|wide) is {_X} across$", r"what is width of \1"),
    (rf"^(?:assuming|given|suppose|say|supposing)(?: that)? (?=X\d|{_SIDE})", "if "),
    (rf"^(?=X\d is {_AMOUNT} \w+ (?:so )?(?:how|what))", "if "),
    (r" (?:so|then) (?=how|what)", " "),
    (r"\b(L\d) high\b", r"\1 tall"),
    (rf"^((?:how|what) .*?) (if X\d is {_AMOUNT} \w+)$", r"\2 \1"),
    (rf"^if {_X} (?:is|were|was) {_AMOUNT} {_WAY}\b", r"if \3_SIDE of \1 is \2"),
    (rf"^if {_X} (?:is|were|was) {_AMOUNT} (?:away(?: from me)?|from me)", r"if distance of \1 is \2"),
    (rf"\bhow {_WAY} (?:is|would) {_X}(?: be)?", r"what is \1_SIDE of \2"),
    (rf"\bhow {_WAY} is it$", r"what is \1_SIDE of X0"),
    (rf"^how {_WAY} and (?:how )?{_WAY} is {_X}$", r"what is size of \3"),
    (rf"^what is {_SIDE} and {_SIDE} of {_X}$", r"what is size of \3"),
    (
        rf"^(?:how (?:big|large) is|what size is|what is dimensions of|what is measurements of|what is) {_X}$",
        r"what is size of \1",
    ),
    *_SIDE_OF_WAY,
    (r"(?<=height of )(X\d) (?:from floor to top|from top to bottom|from bottom to top)$", r"\1"),
    (r"(?<=width of )(X\d) (?:across|from side to side|side to side)$", r"\1"),
    (r"(?<=length of )(X\d) (?:from end to end|end to end|bumper to bumper)$", r"\1"),
    (
        rf"\bhow (?:far(?: away| off| ahead)?|close)(?: from me)? is {_X}(?: away)?(?: (?:from|to) me)?$",
        r"what is distance of \1",
    ),
    (rf"\b(?:how far is it|how far|what is distance)(?: from me)? to {_X}$", r"what is distance of \1"),
    (rf"\bhow far(?: away)? am i from {_X}$", r"what is distance of \1"),
    (rf"\bdistance (?:of|from) {_X} (?:from|to) me\b", r"distance of \1"),
    (rf"^how (?:high|far)(?: up)? (?:off|above|from) floor is {_X}(?: mounted| hung)?$", r"what is elevation of \1"),
    (rf"^how (?:high|far)(?: up)? is {_X}(?: mounted| hung)? (?:off|above|from) floor$", r"what is elevation of \1"),
    (rf"^how high(?: up)? is {_X} (?:mounted|hung|hanging)$", r"what is elevation of \1"),
    (rf"^how (?:far(?: away)?|close) is {_X}(?: away)? (?:from|to) {_X}$", r"what is gap between \1 and \2"),
    (rf"^(?:how far is it|how far|what is distance) from {_X} to {_X}$", r"what is gap between \1 and \2"),
    (rf"^how far apart are {_X} and {_X}$", r"what is gap between \1 and \2"),
    (
        rf"^(?:how much {_SPACE}(?: is| do i have| do we have| is left)?|how (?:big|wide) is {_SPACE}"
        rf"|what is (?:distance|{_SPACE})"
        rf"|how far is it) between\b",
        "what is gap between",
    ),
    (
        rf"^(?:i have {_SOME}(L\d){_ITEM}|(?:X\d|(?:[a-z]+ ){{1,3}})is (L\d) (?:wide|long)) {_FIT} it fit\b",
        r"will \1\2 fit",
    ),
    (rf"^{_FIT} (?:{_SOME})?(L\d){_ITEM} (?:fit|go)\b", r"will \1 fit"),
    (
        rf"^{_FIT} (?:i|we) (?:fit|put|get|squeeze) (?:{_SOME})?(L\d){_ITEM}(?= between| on| in)",
        r"will \1 fit",
    ),
    (rf"^is there (?:enough )?(?:room|space) for {_SOME}(L\d){_ITEM}(?= between| on| in)", r"will \1 fit"),
    (rf"^is there (?:enough )?(?:room|space) (between X\d and X\d) for {_SOME}(L\d){_ITEM}$", r"will \2 fit \1"),
    (rf"^{_FIT} {_X} fit\b", r"will \1 fit"),
    (rf"\bfit in (?:{_SPACE} )?between\b", "fit between"),
    (
        r"\b(?:which|what)(?: one| object| of these)? is"
        r"(?= (?:close|farthe|talle|wide|deepe|longe|shorte)(?:r|st)\b)",
        "which is",
    ),
    (r"\b(close|farthe)(r|st)(?: away)?(?: (?:to|from) me)?(?! to| from| away)\b", r"\1r"),
    (r"\b(tall|wid|deep|long|short|bigg)est\b", r"\1er"),
    (
        r"\b(?:which|what)(?: one| object)? has (?:a )?(?:larger|largest|greater|greatest|bigger) (\w+)",
        r"which is more \1",
    ),
    (rf"^is {_X} or {_X} (\w+er)$", r"which is \3 \1 or \2"),
    (r"\btaller\b", "more height"),
    (r"\bwider\b", "more width"),
    (r"\bdeeper\b", "more depth"),
    (r"\blonger\b", "more length"),
    (rf"^is {_X} (?:over|more than) (L\d) {_WAY}$", r"is \1 more \3_SIDE than \2"),
    *_SIDE_OF_WAY,
]


def rewritten(text: str, rules: Rules) -> str:
    for pattern, replacement in rules:
        text = " ".join(re.sub(pattern, replacement, text).split())
    return text
