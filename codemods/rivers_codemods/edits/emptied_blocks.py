"""The `if` and `try` statements that have nothing left to do once some imports are dropped."""

import ast
from collections.abc import Collection

from rivers_codemods.index.nodes import parent_of


def outermost_emptied(dropped: Collection[ast.stmt]) -> list[ast.stmt]:
    """Each dropped statement, or in its place the largest statement around it that is left empty."""
    found: dict[ast.stmt, None] = {}
    for statement in dropped:
        largest, above = statement, parent_of(statement)
        while isinstance(above, ast.If | ast.Try | ast.ExceptHandler):
            if isinstance(above, ast.stmt) and _is_emptied(above, dropped):
                largest = above
            above = parent_of(above)
        found[largest] = None
    return list(found)


def _is_emptied(statement: ast.stmt, dropped: Collection[ast.stmt]) -> bool:
    match statement:
        case ast.If() if not any(isinstance(node, ast.NamedExpr) for node in ast.walk(statement.test)):
            inner = [*statement.body, *statement.orelse]
        case ast.Try():  # with an empty body, its handlers can never run
            inner = [*statement.body, *statement.orelse, *statement.finalbody]
        case _:
            return isinstance(statement, ast.Pass) or statement in dropped
    return all(_is_emptied(one, dropped) for one in inner)
