"""Trees whose nodes have slots, and know their parents.

All of a project's trees are held at once, and most of a plain node is its dictionary. These are subclasses
of `ast`'s own, with the same names, so test them with `isinstance` and not by their `type`.
"""

import ast
from typing import Any, TypeVar

Node = TypeVar("Node", bound=ast.AST)

_WITHOUT_NODES = (
    "ctx op ops id attr arg name asname module level kind conversion simple is_async rest kwd_attrs tag "
    "type_comment type_ignores lineno"
)
_NO_NODES = frozenset(_WITHOUT_NODES.split())
_EMPTY: list[ast.AST] = []
"""Shared by all nodes, so a tree must not be changed."""
_PLAIN_VALUES = (ast.Constant, ast.MatchSingleton, ast.Global, ast.Nonlocal)
_SHARED = (ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop)


def _slotted(kind: Any) -> Any:
    is_leaf = kind in _PLAIN_VALUES
    fields = [name for name in kind._fields if not is_leaf and name not in _NO_NODES]
    if kind.__name__ == "TypeAlias":  # the one whose `name` is a node
        fields.insert(0, "name")
    namespace = {"__slots__": (*kind._fields, *kind._attributes, "parent"), "plain": kind, "branches": fields}
    return type(kind.__name__, (kind,), namespace)


_SLOTTED = {
    kind: _slotted(kind)
    for kind in vars(ast).values()
    if type(kind) is type and issubclass(kind, ast.AST) and not issubclass(kind, _SHARED)
}


def compact(tree: Node, parent: ast.AST | None = None) -> Node:
    """A copy, which takes over the lists of `tree`. A node's `branches` name the fields that hold nodes."""
    slotted = _SLOTTED
    root = slotted[type(tree)](**vars(tree))
    root.parent = parent
    pending = [root]
    while pending:
        node = pending.pop()
        for name in node.branches:
            value = getattr(node, name)
            if type(value) is list:
                if not value:
                    setattr(node, name, _EMPTY)
                for position, old in enumerate(value):
                    if old is not None:
                        value[position] = new = slotted[type(old)](**old.__dict__)
                        new.parent = node
                        if new.branches:
                            pending.append(new)
            elif value is not None:
                new = slotted[type(value)](**value.__dict__)
                new.parent = node
                setattr(node, name, new)
                if new.branches:
                    pending.append(new)
    compacted: Node = root
    return compacted


def parent_of(node: ast.AST) -> ast.AST | None:
    return getattr(node, "parent", None)
