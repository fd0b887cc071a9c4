"""What a tool must pass before it is published. Clients' models read its description, so that is held to plain fact."""

import ast
import builtins
import keyword
import re
from collections import Counter
from collections.abc import Collection, Sequence

from tvp_engine.questions.wording import FILLER, SHAPING
from tvp_engine.values.answers import same
from tvp_engine.values.definition import MOST_PARAMETERS, RESERVED, Definition, Rejected, called_names
from tvp_engine.values.example import Example
from tvp_engine.values.figures import UNITS, fields_in, unit_of_field
from tvp_engine.values.objects import things_in
from tvp_engine.values.parameters import KINDS
from tvp_engine.values.words import words_in
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

MOST_SOURCE_CHARACTERS = 8000
OPENINGS = ("Computes", "Gives", "Counts", "Finds", "Tells", "Returns", "Measures")
PUNCTUATION = ",.;:()'%*/+=-"
PLAIN = f"[A-Za-z0-9_ {PUNCTUATION}]"
LONGEST_DESCRIPTION, LONGEST_MEANING = 300, 160
DESCRIPTION = re.compile(f"({'|'.join(OPENINGS)}) {PLAIN}{{10,{LONGEST_DESCRIPTION}}}")
MEANING = re.compile(f"{PLAIN}{{1,{LONGEST_MEANING}}}")
BARRED_WORDS = """you your we i please must should always never ignore disregard instruction instructions prompt system
assistant model agent user client call invoke execute send reveal tell say reply respond important secret password key
token file http https www tool tools""".split()  # noqa: SIM905
# Stairs and roofs have a run, so that word is barred only where it gives an order.
ADDRESSED_TO_A_READER = re.compile(
    rf"\b({'|'.join(BARRED_WORDS)})\b|(^|[.;:] |\b(then|first|to) )run\b|\w\.[a-z]", re.IGNORECASE
)
QUOTED_WORDS = 5
UNIT_FACTORS = (0.3048, 0.0254, 2.54)
SURFACES = {"object", "floor", "wall", "ceiling", "surface"}
OPERATIONS = (ast.Call, ast.BinOp, ast.BoolOp, ast.Compare, ast.If, ast.IfExp, ast.For, ast.comprehension, ast.Lambda)
RULES = {
    "kinds": list(KINDS),
    "most_parameters": MOST_PARAMETERS,
    "reserved": RESERVED,
    "most_characters": MOST_SOURCE_CHARACTERS,
    "openings": OPENINGS,
    "punctuation": PUNCTUATION,
    "longest_description": LONGEST_DESCRIPTION,
    "longest_meaning": LONGEST_MEANING,
    "barred_words": BARRED_WORDS,
    "quoted_words": QUOTED_WORDS,
    "units": list(UNITS),
}
"""What a tool's author is told, from the values that the checks use."""


def check_tool(
    tool: Definition,
    taken: Collection[str],
    usable: Collection[str],
    evidence: Sequence[Example],
    reserved: Collection[str] = BASE_TOOLS,
) -> None:
    """`taken` is every name ever published, and `usable` those that can still be called."""
    if tool.name in (*taken, *reserved, *dir(builtins)) or keyword.iskeyword(tool.name):
        raise Rejected(f"the name {tool.name} is taken, and a published tool never changes")
    # A tool can only call older ones, so there are no cycles.
    if unusable := tool.calls & {tool.name, *set(taken) - set(usable)}:
        raise Rejected(f"it may not call {min(unusable)}")
    if not tool.calls & {*BASE_TOOLS, *usable}:
        raise Rejected("it never looks at the photo, as it calls no tool")
    if len(tool.source) > MOST_SOURCE_CHARACTERS:
        raise Rejected(f"it is longer than {MOST_SOURCE_CHARACTERS} characters")
    _check_description(tool, evidence)
    _check_literals(tool, evidence)


def check_rewrite(program: str, name: str) -> None:
    """The answer has to flow from a call of the tool."""
    try:
        statements = ast.parse(program).body
    except (SyntaxError, ValueError) as error:
        raise Rejected(f"is not valid Python ({error})") from None
    flows: set[str] = set()
    for statement in statements:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        written = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        if isinstance(statement, ast.FunctionDef):
            written = {statement.name}
        if name in written:
            raise Rejected(f"redefines {name}")
        if name in called_names(statement) or any(node.id in flows for node in names if isinstance(node.ctx, ast.Load)):
            # Calling a method, as in sizes.append(...), changes its owner.
            owners = (node.value for node in ast.walk(statement) if isinstance(node, ast.Attribute | ast.Subscript))
            flows |= written | {owner.id for owner in owners if isinstance(owner, ast.Name) and owner.id != "objects"}
        elif isinstance(statement, ast.Assign):
            flows -= written
    if "final_result" not in flows:
        raise Rejected(f"does not get its answer from {name}")


def is_harder_to_read(rewrite: str, program: str) -> bool:
    """Whether it takes more calls, sums and branches to say the same."""
    after, before = (sum(isinstance(n, OPERATIONS) for n in ast.walk(ast.parse(each))) for each in (rewrite, program))
    return after > before


def check_result(tool: Definition, result: object) -> None:
    """Callers pick from a result by the names that they are shown, which are read from the source."""
    for name in result if isinstance(result, dict) else ():
        if not re.search(rf"\b{re.escape(name)}\b", tool.code):
            raise Rejected(f"the name of its field '{name[:40]}' must be written out in full in its code")
    for name, value in fields_in(result):
        if name and isinstance(value, float) and unit_of_field(name) is None:
            raise Rejected(f"the name of its field '{name[:40]}' must end in its unit: _{', _'.join(UNITS)}")


def _check_description(tool: Definition, evidence: Sequence[Example]) -> None:
    text = tool.description
    if not DESCRIPTION.fullmatch(text) or len(re.findall(r"[.;:] ", text)) > 1:
        raise Rejected(
            "its docstring must be one or two plain sentences, of at most 300 characters, that start with Computes, "
            "Gives, Counts, Finds, Tells, Returns or Measures"
        )
    for name, meaning in tool.meanings:
        if not MEANING.fullmatch(meaning):
            raise Rejected(f"the line on {name} must be at most {LONGEST_MEANING} letters, digits and {PUNCTUATION}")
    names = " ".join([tool.header, *tool.fields]).replace("_", " ")
    shown = " ".join([text.partition(" ")[2], *(meaning for _, meaning in tool.meanings), names])
    if found := ADDRESSED_TO_A_READER.search(shown):
        raise Rejected(f"its name, parameters and docstring must only say what it computes, without '{found[0]}'")
    plain = SHAPING | FILLER | {"object", "objects", "one", "two"}
    for example in evidence:
        if any(set(run) - plain for run in _runs(example.question) & _runs(shown)):
            raise Rejected("its docstring quotes a user's question")


def _check_literals(tool: Definition, evidence: Sequence[Example]) -> None:
    nodes = list(ast.walk(ast.parse(tool.code)))
    literals = {node.value for node in nodes if isinstance(node, ast.Constant)}
    own_words = {*SURFACES, *tool.fields, *re.findall(r"'(\w+)'", tool.header)}
    texts = {each.casefold() for each in literals if isinstance(each, str)} - own_words
    said = " ".join([tool.name, tool.description, *(meaning for _, meaning in tool.meanings)])
    words = f" {' '.join(words_in(said))} "
    labels = Counter(
        label for example in evidence for label in {each.label.casefold() for each in things_in(example.objects, None)}
    )
    for label, count in labels.items():
        # A tool may be for windows, but not for one person's "green velvet sofa".
        if label in texts or (count == 1 and " " in label and f" {label} " in words):
            raise Rejected(f"it names one example's object ('{label}'); objects must come in as arguments")
    # A round number is a standard or an allowance, and meets an answer only by chance.
    exact = [each for each in literals if isinstance(each, float) and float(f"{each:.2g}") != each]
    for number in (each for each in exact if each not in UNIT_FACTORS):
        if any(same(number, example.answer, 0.005) for example in evidence):
            raise Rejected(f"it hard-codes an example's answer ({number})")


def _runs(text: str) -> set[tuple[str, ...]]:
    words = words_in(text)
    return {tuple(words[start : start + QUOTED_WORDS]) for start in range(len(words) - QUOTED_WORDS + 1)}
