"""Moving the source of a class's members out of the class."""

import ast
from collections.abc import Iterable, Iterator

from rivers_codemods.edits import Piece
from rivers_codemods.index import Function, Module
from rivers_codemods.index.module import Span
from rivers_codemods.to_dagster.calls import written_text
from rivers_codemods.to_dagster.class_form.asset_classes import AssetClass


def moved(
    node: ast.AST, owner: AssetClass, shift: int, changes: Iterable[tuple[Span, str]] = (), end: int = 0
) -> Iterator[Piece]:
    """The source of a node in the class's body, for use outside it, indented by `shift` more levels."""
    module = owner.binding.module
    indent = module.indent(owner.node.body[0].lineno)
    changes = list(changes)
    texts: set[int] = set()
    for inner in ast.walk(node):
        binding = owner.porter.index.local(inner) if isinstance(inner, ast.Name) else None
        if binding and binding.scope.node is owner.node:
            changes.append(((module.span(inner)[0],) * 2, f"{owner.node.name}."))
        is_doc = isinstance(owner.porter.index.parent(inner), ast.Expr)
        if isinstance(inner, ast.JoinedStr | ast.Constant) and not (is_doc and written_text(inner)):
            texts.update(range(inner.lineno + 1, (inner.end_lineno or 0) + 1))
    for line in range(node.lineno + 1, node.end_lineno + 1):  # type: ignore[attr-defined]
        if shift and line not in texts and module.lines[line - 1].startswith(indent):
            start = module.offset(line)
            changes.append(((start, start + len(indent) * (shift < 0)), indent * (shift > 0)))
    position, last = module.span(node)
    for (start, stop), text in sorted(changes, key=lambda change: change[0]):
        yield from ((position, max(position, start)), text)
        position = max(position, stop)
    yield position, end or last


def lines_of(module: Module, statement: ast.stmt, with_comments: bool = False) -> Span:
    first = module.first_line(statement)
    while with_comments and module.lines[first - 2].lstrip().startswith("#"):
        first -= 1
    return module.offset(first), min(module.offset((statement.end_lineno or 0) + 1), len(module.text))


def first_parameter(module: Module, function: Function, first: ast.arg) -> Span:
    """The span of `cls`, with the comma and space after it, and a `/` that would then come first."""
    start, end = module.span(first)
    ends = " \t\n,/" if function.args.posonlyargs == [first] else " \t\n,"
    return start, len(module.text) - len(module.text[end:].lstrip(ends))
