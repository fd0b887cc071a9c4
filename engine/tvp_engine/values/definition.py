"""A learned tool: one typed, documented function, read from its source and never run outside the sandbox."""

import ast
import inspect
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from tvp_engine.values.parameters import KINDS, Kind
from tvp_gpu_tools.contract.declare import Tool
from tvp_gpu_tools.contract.units import metres_in

RETURNS = ("float", "int", "str", "bool", "list", "dict")
RESERVED = ("image", "image_size", "known", "objects", "final_result")
IDENTIFIER = re.compile(r"[a-z][a-z0-9_]{0,39}")
MOST_PARAMETERS = 10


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
    meanings: tuple[tuple[str, str], ...]
    """What its docstring says of each parameter."""
    places: frozenset[str]
    """The parameters that take objects or points."""
    fields: tuple[str, ...]
    """The names in what it returns."""
    code: str
    """The source without its annotations, which mean nothing in the sandbox."""
    calls: frozenset[str]

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def description(self) -> str:
        return self.declaration.description

    @property
    def takes_objects(self) -> bool:
        return bool(re.search(r"\b(Object|Place)\b", self.header))

    @property
    def card(self) -> str:
        """All that a model needs in order to call it."""
        meanings = "".join(f"\n  {name}: {meaning}" for name, meaning in self.meanings)
        gives = f"\n  Gives {', '.join(self.fields)}." if self.fields else ""
        header = self.header.replace(" | None=None", "=None").removesuffix(" -> dict")
        return f"- {header}: {self.description}{meanings}{gives}"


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

    description, meanings = _documentation(function)
    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + list(arguments.defaults)
    told: set[str] = set()
    parameters = [
        _parameter(argument, default, meanings.get(argument.arg, ""), told)
        for argument, default in list(zip(arguments.args, defaults, strict=True))[1:]
    ]
    if defaults[0] or len({each.name for each in parameters}) < len(parameters):
        raise Rejected("its parameters must differ, and image takes no default")
    header = f"{function.name}({ast.unparse(arguments)}) -> {ast.unparse(function.returns)}"

    annotations = {each.arg: ast.unparse(each.annotation) for each in arguments.args if each.annotation}
    places = frozenset(name for name, each in annotations.items() if re.search(r"\b(Point|Object|Place)\b(?!')", each))

    def checked(_: object, **values: Any) -> dict[str, Any]:
        return values

    checked.__name__, checked.__doc__ = function.name, description
    first = inspect.Parameter("image", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    vars(checked)["__signature__"] = inspect.Signature([first, *parameters])
    function.returns = None
    for argument in arguments.args:
        argument.annotation = None
    code, calls = ast.unparse(tree), called_names(tree)
    return Definition(source, Tool(checked), header, tuple(meanings.items()), places, _fields(function), code, calls)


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


def _documentation(function: ast.FunctionDef) -> tuple[str, dict[str, str]]:
    """The description, and the lines `name: meaning` that follow it."""
    names = "|".join(each.arg for each in function.args.args)
    text = re.sub(r"(?m)^ *(Args|Arguments|Parameters): *$", "", ast.get_docstring(function) or "")
    description, *rest = re.split(rf"\n\s*({names}): ", text)
    meanings = {name: " ".join(meaning.split()) for name, meaning in zip(rest[::2], rest[1::2], strict=True)}
    return description, {name: meaning for name, meaning in meanings.items() if name != "image"}


def _fields(function: ast.FunctionDef) -> tuple[str, ...]:
    """The keys of the dicts that it returns, with those that it adds to them."""
    nodes = list(ast.walk(function))
    returned = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    names = {part.id for each in returned for part in _dicts_in(each) if isinstance(part, ast.Name)}
    keys: list[object] = []
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name), *_], value) | ast.AugAssign(ast.Name(name), _, value) if name in names:
                returned.append(value)
            case ast.AnnAssign(ast.Name(name), _, ast.expr() as value) if name in names:
                returned.append(value)
            case ast.Call(ast.Attribute(ast.Name(name), "update"), arguments, keywords) if name in names:
                returned += arguments
                keys += [each.arg for each in keywords]
            case ast.Subscript(ast.Name(name), ast.Constant(key), ast.Store()) if name in names:
                keys.append(key)
    first: list[object] = []
    for part in (part for each in returned for part in _dicts_in(each)):
        match part:
            case ast.Dict(written):
                first += [each.value for each in written if isinstance(each, ast.Constant)]
            case ast.Call(ast.Name("dict"), _, keywords):
                first += [each.arg for each in keywords]
    return tuple(dict.fromkeys(key for key in first + keys if isinstance(key, str) and IDENTIFIER.fullmatch(key)))


def _dicts_in(value: ast.expr) -> list[ast.expr]:
    """Those that a value is chosen or joined from."""
    match value:
        case ast.IfExp(_, a, b) | ast.BinOp(a, ast.BitOr(), b):
            return _dicts_in(a) + _dicts_in(b)
        case ast.Dict(keys, values):
            spread = (each for key, each in zip(keys, values, strict=True) if key is None)
            return [value, *(part for each in spread for part in _dicts_in(each))]
    return [value]


def _parameter(argument: ast.arg, default: ast.expr | None, meaning: str, told: set[str]) -> inspect.Parameter:
    """`told` gathers what has been said of how to give a kind, which a tool says only once."""
    name, written = argument.arg, ast.unparse(argument.annotation) if argument.annotation else ""
    if not IDENTIFIER.fullmatch(name) or name in RESERVED or name.startswith("model_") or hasattr(BaseModel, name):
        raise Rejected(f"'{name[:50]}' cannot be a parameter's name")
    written = re.sub(r"^Optional\[(.*)\]$", r"\1", written.removesuffix(" | None"))
    choices = re.findall(r"'(\w+)'", written)
    if written in KINDS:
        kind = KINDS[written]
    elif re.fullmatch(r"Literal\['\w{1,24}'(, '\w{1,24}'){0,9}\]", written):
        kind = Kind(Literal[tuple(choices)])
    else:
        raise Rejected(f"{name} must be annotated as one of {', '.join(KINDS)} or a Literal of single words")
    value = inspect.Parameter.empty if default is None else _default(name, default, written, choices)
    annotation = kind.annotation | None if value is None else kind.annotation
    how_to_give = "" if kind.how_to_give in told else kind.how_to_give
    told.add(how_to_give)
    described = " ".join(filter(None, [meaning and f"{meaning.rstrip('.')}.", how_to_give]))
    return inspect.Parameter(
        name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=value,
        annotation=Annotated[annotation, Field(description=described or None)],
    )


def _default(name: str, default: ast.expr, written: str, choices: list[str]) -> Any:
    with suppress(ValueError, TypeError):
        value = ast.literal_eval(default)
        if written == "Length" and isinstance(value, str):
            value = metres_in(value)
        types = {"float": (int, float), "Length": (int, float), "int": (int,), "bool": (bool,)}.get(written, ())
        if value is None or value in choices or (type(value) in types and abs(value) < 1e9):
            return value
    raise Rejected(f"{name} may have a default only if it is None, a number, a length, a boolean or a Literal's word")
