"""What is left of a question when its objects and numbers are masked."""

import re

from tvp_engine.values.words import ARTICLES

# Words that bear on which program answers a question. Any other word is taken to describe an object.
SHAPING = frozenset(
    """
    how what which where many much is are was were be would will can could does do did if than as to from of and or
    not no there same equal each all any every both other between i me my you it its they them need have has get make
    tall taller tallest height heights high higher highest short shorter shortest low lower lowest elevation
    wide wider widest width widths narrow narrower narrowest long longer longest length lengths deep deeper deepest
    depth thick thicker thickness big bigger biggest large larger largest small smaller smallest size volume area
    diagonal diameter radius square cubic
    far farther farthest further furthest near nearer nearest close closer closest distance
    away apart gap space room clearance camera walk reach fit fits through stack stacked ratio times fraction percent
    percentage combined sum total together difference more most less least fewer twice half double count number
    left right above below under over behind front top on in inside beside facing fall fell hit turn rotate move moved
    placed put colour color material shape visible meters metres meter metre m cm mm centimeters centimetres feet foot
    ft inches inch
    """.split()  # noqa: SIM905
)
FILLER = ARTICLES | {"3d", "s"}


def question_shape(question: str) -> str:
    """ "If the red sofa is 2m long, how tall is the TV?" becomes "if X is N m long how tall is X"."""
    asked = re.split(r"\b(?:options?:|choose from|answer (?:as|with)|respond with)", question.casefold())[0]
    masked: list[str] = []
    for word in re.findall(r"3d\b|\d+(?:[.,]\d+)*|[^\W\d_]+", asked):
        token = word if word in SHAPING else "N" if word[0].isdigit() else "X"
        if word not in FILLER and masked[-1:] != [token]:
            masked.append(token)
    # A question in another language has no shaping words, and is compared as it stands.
    return " ".join(masked) if set(masked) - {"X", "N"} else question.casefold()
