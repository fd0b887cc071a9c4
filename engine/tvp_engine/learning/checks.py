"""What a tool must pass before it is published. Clients' models read its description, so that is held to plain fact."""

import ast
import builtins
import keyword
import re
from collections.abc import Collection, Sequence

from tvp_engine.questions.wording import FILLER, SHAPING
from tvp_engine.values.definition import Definition, Rejected, called_names
from tvp_engine.values.example import Example
from tvp_engine.values.objects import things_in
from tvp_engine.values.words import words_in
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

MOST_SOURCE_CHARACTERS = 8000
DESCRIPTION = re.compile(r"(Computes|Gives|Counts|Finds|Tells|Returns|Measures) [A-Za-z0-9_ ,.;:()'%*/+=-]{10,300}")
ADDRESSED_TO_A_READER = re.compile(
    r"\b(you|your|we|i|please|must|should|always|never|ignore|disregard|instructions?|prompt|system|assistant|model|agent"
    r"|user|client|call|invoke|run|execute|send|reveal|tell|say|reply|respond|important|secret|password|key|token|file"
    r"|https?|www|tools?)\b|\w\.[a-z]",
    re.IGNORECASE,
)
QUOTED_WORDS = 5
UNIT_FACTORS = (0, 1, 2, 3, 4, 0.5, 10, 12, 100, 1000, 0.3048, 0.0254, 2.54)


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


def _check_description(tool: Definition, evidence: Sequence[Example]) -> None:
    text = tool.description
    if not DESCRIPTION.fullmatch(text) or len(re.findall(r"[.;:] ", text)) > 1:
        raise Rejected(
            "its docstring must be one or two plain sentences, of at most 300 characters, that start with Computes, "
            "Gives, Counts, Finds, Tells, Returns or Measures"
        )
    shown = f"{text.partition(' ')[2]} {tool.header.replace('_', ' ')}"
    if found := ADDRESSED_TO_A_READER.search(shown):
        raise Rejected(f"its name, parameters and docstring must only say what it computes, without '{found[0]}'")
    plain = SHAPING | FILLER | {"object", "objects", "one", "two"}
    for example in evidence:
        if any(set(run) - plain for run in _runs(example.question) & _runs(shown)):
            raise Rejected("its docstring quotes a user's question")


def _check_literals(tool: Definition, evidence: Sequence[Example]) -> None:
    literals = {node.value for node in ast.walk(ast.parse(tool.code)) if isinstance(node, ast.Constant)}
    words = f" {' '.join(words_in(f'{tool.name} {tool.description}'))} "
    for example in evidence:
        for label in {thing.label.casefold() for thing in things_in(example.objects, None)} - {"object"}:
            if label in {each.casefold() for each in literals if isinstance(each, str)} or f" {label} " in words:
                raise Rejected(f"it names one example's object ('{label}'); objects must come in as arguments")
        if isinstance(answer := example.answer, float):
            for number in (each for each in literals if type(each) in (int, float) and each not in UNIT_FACTORS):
                if isinstance(number, int | float) and abs(number - answer) < 0.01 * abs(answer):
                    raise Rejected(f"it hard-codes an example's answer ({number})")


def _runs(text: str) -> set[tuple[str, ...]]:
    words = words_in(text)
    return {tuple(words[start : start + QUOTED_WORDS]) for start in range(len(words) - QUOTED_WORDS + 1)}
