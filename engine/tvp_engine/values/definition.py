"""A learned tool: one typed, documented function, read from its source and never run outside the sandbox."""

import ast
import inspect
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from tvp_gpu_tools.contract.arguments import Object, Place
from tvp_gpu_tools.contract.declare import Tool
from tvp_gpu_tools.contract.fields import Label

OBJECT = "A label, or an object with measure's label, bbox and hints."
TYPES: dict[str, tuple[Any, str]] = {
    "Object": (Annotated[Object, Field(description=OBJECT)], '"sofa"'),
    "Place": (Annotated[Place, Field(description=f"{OBJECT} Or a point, as for point_3d.")], '"door"'),
    "list[Object]": (
        Annotated[list[Object], Field(description="Labels or objects.", max_length=50)],
        '["sofa", "desk"]',
    ),
    "str": (Label, '"chair"'),
    "float": (float, "2.0"),
    "int": (int, "2"),
    "bool": (bool, "True"),
}
RETURNS = ("float", "int", "str", "bool", "list", "dict")
RESERVED = ("image", "image_size", "known", "objects", "final_result")
IDENTIFIER = re.compile(r"[a-z][a-z0-9_]{0,39}")
MOST_PARAMETERS = 8


class Rejected(Exception):
    """Why a candidate tool is not published. It is data for its author, not a fault."""

    def __init__(self, reason: str, program: str | None = None) -> None:
        super().__init__(reason)
        self.program = program
        """The example's program that the reason quotes."""


@dataclass(frozen=True)
class Definition:
    source: str
    declaration: Tool
    header: str
    """Such as `ratio(image, a: Object, b: Object) -> float`."""
    usage: str
    code: str
    """The source without its annotations, which mean nothing in the sandbox."""
    calls: frozenset[str]

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def description(self) -> str:
        return self.declaration.description


@lru_cache(maxsize=1024)
def define(source: str) -> Definition:
    """Raises `Rejected` unless the source is one function whose name and parameters make a sound schema."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise Rejected(f"it is not valid Python ({error})") from None
    body = [node for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom)]
    if len(body) != 1 or not isinstance(function := body[0], ast.FunctionDef) or function.decorator_list:
        raise Rejected("it must be one undecorated function, after any imports")
    arguments = function.args
    if not IDENTIFIER.fullmatch(function.name):
        raise Rejected("its name must be at most 40 lower-case letters, digits and underscores")
    if arguments.vararg or arguments.kwarg or arguments.kwonlyargs or arguments.posonlyargs:
        raise Rejected("it may have only plain parameters")
    if [each.arg for each in arguments.args[:1]] != ["image"] or not 1 < len(arguments.args) <= 1 + MOST_PARAMETERS:
        raise Rejected(f"it must take image, then 1 to {MOST_PARAMETERS} parameters")
    if not function.returns or ast.unparse(function.returns).partition("[")[0] not in RETURNS:
        raise Rejected(f"its return annotation must be one of {', '.join(RETURNS)}")

    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + list(arguments.defaults)
    parameters = [_parameter(*pair) for pair in list(zip(arguments.args, defaults, strict=True))[1:]]
    if defaults[0] or len({each.name for each, _ in parameters}) < len(parameters):
        raise Rejected("its parameters must differ, and image takes no default")
    header = f"{function.name}({ast.unparse(arguments)}) -> {ast.unparse(function.returns)}"
    usage = ", ".join(
        ["image", *(f"{each.name}={sample}" for each, sample in parameters if each.default is each.empty)]
    )

    def checked(_: object, **values: Any) -> dict[str, Any]:
        return values

    checked.__name__, checked.__doc__ = function.name, ast.get_docstring(function)
    first = inspect.Parameter("image", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    vars(checked)["__signature__"] = inspect.Signature([first, *(each for each, _ in parameters)])
    function.returns = None
    for argument in arguments.args:
        argument.annotation = None
    return Definition(source, Tool(checked), header, f"{function.name}({usage})", ast.unparse(tree), called_names(tree))


def calls_in(program: str) -> frozenset[str]:
    """None, if it is not Python."""
    try:
        return called_names(ast.parse(program))
    except (SyntaxError, ValueError, RecursionError):
        return frozenset()


def called_names(tree: ast.AST) -> frozenset[str]:
    return frozenset(
        node.func.id for node in ast.walk(tree) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    )


def _parameter(argument: ast.arg, default: ast.expr | None) -> tuple[inspect.Parameter, str]:
    """The parameter, and a sample value for it."""
    name, written = argument.arg, ast.unparse(argument.annotation) if argument.annotation else ""
    if not IDENTIFIER.fullmatch(name) or name in RESERVED or name.startswith("model_") or hasattr(BaseModel, name):
        raise Rejected(f"'{name[:50]}' cannot be a parameter's name")
    choices = re.findall(r"'(\w+)'", written)
    if written in TYPES:
        annotation, sample = TYPES[written]
    elif re.fullmatch(r"Literal\['\w{1,24}'(, '\w{1,24}'){0,9}\]", written):
        annotation, sample = Literal[tuple(choices)], f'"{choices[0]}"'
    else:
        raise Rejected(f"{name} must be annotated as one of {', '.join(TYPES)} or a Literal of single words")
    value: Any = inspect.Parameter.empty
    if default is not None:
        try:
            value = ast.literal_eval(default)
        except (ValueError, TypeError):
            value = None
        kinds = {"float": (int, float), "int": (int,), "bool": (bool,)}.get(written, ())
        if not (type(value) in kinds and abs(value) < 1e9) and value not in choices:
            raise Rejected(f"{name} may have a default only if it is a number, a boolean or one of its Literal's words")
    return inspect.Parameter(
        name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=value, annotation=annotation
    ), sample
