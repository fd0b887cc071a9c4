"""Which examples might share a tool, and which tools might be one: by wording and by the shape of their code."""

import ast
import itertools
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import numpy as np

from tvp_engine.questions.wording import question_shape
from tvp_engine.store.embeddings import Embed
from tvp_engine.values.definition import Definition
from tvp_engine.values.example import Example
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.tools.base_tools import BASE_TOOLS

SIDES = ("height_m", "width_m", "depth_m", "length_m")
SAME_JOB = 0.8
"""The similarity of two names for one job, such as "curtain size" and "curtain sizes"."""
SAME_CODE = 0.8
"""The share of their steps that two tools have in common, if they are worth asking about."""


def by_job(examples: Sequence[Example], embed: Embed) -> list[list[Example]]:
    """People word one job in many ways, so the names that writers gave their jobs are the surest sign."""
    named = [each for each in examples if each.job]
    if len(named) < 2:
        return []
    names = embed([str(each.job) for each in named])
    return groups_of(named, names @ names.T, SAME_JOB)


def clusters(examples: Sequence[Example], embed: Embed, least_similarity: float) -> Iterator[list[Example]]:
    shapes = [question_shape(each.question) for each in examples]
    alike = _similarity(shapes, [each.program for each in examples], embed)
    yield from groups_of(examples, alike, least_similarity)
    # A cluster that was declined as a mixture may hold a tighter one that is a tool.
    yield from groups_of(examples, alike, (1 + least_similarity) / 2)


def groups_of(examples: Sequence[Example], alike: Floats, least_similarity: float) -> list[list[Example]]:
    """Biggest first. `alike` has the similarity of each pair."""
    from sklearn.cluster import AgglomerativeClustering

    grouping = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=1 - least_similarity
    )
    labels = grouping.fit_predict(np.clip(1 - alike, 0, None))
    groups = [[each for each, label in zip(examples, labels, strict=True) if label == wanted] for wanted in set(labels)]
    return sorted(groups, key=lambda group: (-len(group), group[0].id))


def similar_pairs(tools: Sequence[Definition], embed: Embed, least_similarity: float) -> list[tuple[str, str]]:
    """Those whose code overlaps, most alike first."""
    if len(tools) < 2:
        return []
    alike = _similarity([tool.description for tool in tools], [tool.code for tool in tools], embed)
    pairs = sorted(
        (pair for pair in itertools.combinations(range(len(tools)), 2) if alike[pair] >= least_similarity),
        key=lambda pair: -alike[pair],
    )
    return [(tools[a].name, tools[b].name) for a, b in pairs if _overlap(tools[a], tools[b]) >= SAME_CODE]


def _overlap(a: Definition, b: Definition) -> float:
    return SequenceMatcher(None, _steps(a), _steps(b), autojunk=False).ratio()


def _steps(tool: Definition) -> list[str]:
    """Its calls, operations, fields and numbers in order, without its own names or the checks of its arguments."""

    def steps(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return
        if isinstance(node, ast.arguments) or (isinstance(node, ast.If) and isinstance(node.body[0], ast.Raise)):
            return
        if isinstance(node, ast.Call):
            yield ast.unparse(node.func)
        elif isinstance(node, ast.operator | ast.cmpop | ast.comprehension):
            yield type(node).__name__
        elif isinstance(node, ast.Constant):
            yield re.sub(rf"^({'|'.join(SIDES)}|_m)$", "side", str(node.value))
        for child in ast.iter_child_nodes(node):
            yield from steps(child)

    return list(steps(ast.parse(tool.code)))


def _similarity(texts: list[str], programs: list[str], embed: Embed) -> Floats:
    shapes = [_shape(program) for program in programs]
    features = sorted(set().union(*shapes))
    code = np.array([[feature in shape for feature in features] for shape in shapes], float)
    code /= np.maximum(np.linalg.norm(code, axis=1, keepdims=True), 1)
    words = embed(texts)
    return np.asarray((words @ words.T + code @ code.T) / 2)


def _shape(program: str) -> set[str]:
    """The tools, fields and operations that a program uses. One side of a box is much like another."""
    shape = set()
    for node in ast.walk(ast.parse(program)):
        if isinstance(node, ast.Name) and node.id in (*BASE_TOOLS, "min", "max", "sum", "len", "abs", "sorted"):
            shape.add(node.id)
        elif isinstance(node, ast.operator | ast.Compare | ast.comprehension):
            shape.add(type(node).__name__)
        elif isinstance(node, ast.Constant | ast.Attribute):
            field = node.attr if isinstance(node, ast.Attribute) else str(node.value)
            if field.endswith(("_m", "_m3")) and " " not in field:
                shape.add("side" if field in SIDES or field == "_m" else field)
    return shape
