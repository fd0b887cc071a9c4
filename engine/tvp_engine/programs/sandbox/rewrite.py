"""Rewriting a program so that the Python which models habitually write means the same in the sandbox.

The helpers named here are in `prelude.txt`, which also replaces the builtins whose callbacks could not call a tool.
"""

import ast
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

TOOL_PREFIX = "_tool_"
METHODS = frozenset(name for kind in (dict, list, str, set, tuple, float, int) for name in dir(kind))


@dataclass(frozen=True)
class Rewritten:
    code: str
    original_lines: dict[int, int]


@lru_cache(maxsize=256)
def rewrite(program: str, tools: frozenset[str]) -> Rewritten:
    """Raises `SyntaxError`."""
    tree = ast.parse(program)
    tree = ast.fix_missing_locations(_Rewriter(tools - _own_functions(tree), _modules(tree)).visit(tree))
    code = ast.unparse(tree)
    new, old = (
        [node.lineno for node in ast.walk(each) if isinstance(node, ast.stmt)] for each in (ast.parse(code), tree)
    )
    return Rewritten(code, dict(zip(new, old, strict=True)))


def _own_functions(tree: ast.AST) -> set[str]:
    names = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
            names.update(target.id for target in node.targets if isinstance(target, ast.Name))
    return names


def _modules(tree: ast.AST) -> set[str]:
    return {node.asname or node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class _Rewriter(ast.NodeTransformer):
    def __init__(self, tools: Collection[str], modules: Collection[str]) -> None:
        self._tools = tools
        self._modules = modules
        self._callees: set[ast.expr] = set()

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self._callees.add(node.func)
        for keyword in node.keywords:
            if keyword.arg == "key" and isinstance(keyword.value, ast.Attribute) and keyword.value.attr in METHODS:
                # Methods are not values here: key=d.get, key=str.lower.
                method = ast.unparse(keyword.value)
                body = f"_item.{keyword.value.attr}()" if method.startswith("str.") else f"{method}(_item)"
                keyword.value = ast.parse(f"lambda _item: {body}", mode="eval").body
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in self._tools:
            # So that `depth = depth(...)` leaves the tool callable.
            node.func.id = TOOL_PREFIX + node.func.id
        elif isinstance(node.func, ast.Attribute) and node.func.attr == "sort" and node.keywords:
            return ast.Call(ast.Name("_sort", ast.Load()), [node.func.value, *node.args], node.keywords)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """`result.height_m` reads as `result["height_m"]`."""
        self.generic_visit(node)
        of_module = isinstance(node.value, ast.Name) and node.value.id in self._modules
        if isinstance(node.ctx, ast.Load) and node.attr not in METHODS and not of_module and node not in self._callees:
            return _call("_field", node.value, ast.Constant(node.attr))
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        """The sandbox would make it a list, which `next` refuses and a second loop reads again."""
        self.generic_visit(node)
        return _call("_iter", ast.ListComp(node.elt, node.generators))

    def visit_Try(self, node: ast.Try) -> ast.AST:
        """What the sandbox lacks must stop a program, not send it down a fallback that Python would not take."""
        self.generic_visit(node)
        if node.handlers:
            node.handlers.insert(0, ast.ExceptHandler(ast.Name("_GAPS", ast.Load()), None, [ast.Raise()]))
        return node
