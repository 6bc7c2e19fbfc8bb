"""What can be told about an expression's value from its source."""

import ast

from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import name_of

_BUILTIN_TYPES: dict[str, type] = {
    "str": str,
    "repr": str,
    "int": int,
    "len": int,
    "float": float,
    "bool": bool,
}
_TEXT_METHODS = frozenset({"isoformat", "strftime", "to_markdown", "hexdigest", "as_posix"})


def is_text(node: ast.AST | None) -> bool:
    """A string literal or an f-string."""
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def is_of_type(project: DagsterProject, node: ast.expr, *types: type) -> bool:
    """Whether an expression surely has one of these scalar types."""
    return all(_scalar_type(project, value) in types for value in project.index.values(node))


def _scalar_type(project: DagsterProject, value: ast.AST) -> type | None:
    match value:
        case ast.Constant():
            return type(value.value)
        case ast.JoinedStr():
            return str
        case ast.Call(func=ast.Name() as function) if not project.index.target(function):
            return _BUILTIN_TYPES.get(function.id)
        case ast.Call(func=ast.Attribute(attr=method, value=owner)):
            return (
                str if method in _TEXT_METHODS or (method in ("join", "format") and is_text(owner)) else None
            )
    return None


def written_key(project: DagsterProject, node: ast.expr) -> str | None:
    """The key that is spelled out right here, as text, a list of parts, or an `AssetKey` of those."""
    if isinstance(node, ast.Call) and name_of(project.index, node) == "AssetKey":
        if len(node.args) != 1 or node.keywords:
            return None
        node = node.args[0]
    parts = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
    texts = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    return "/".join(texts) if texts and len(texts) == len(parts) else None


def known_key(project: DagsterProject, node: ast.expr | None) -> str | None:
    """The same, through variables."""
    values = project.index.values(node) if node else []
    return written_key(project, values[0]) if len(values) == 1 and isinstance(values[0], ast.expr) else None


def keyword(node: ast.AST | None, name: str) -> ast.expr | None:
    keywords = node.keywords if isinstance(node, ast.Call) else ()
    return next((one.value for one in keywords if one.arg == name and not is_none(one.value)), None)


def first_argument(node: ast.AST | None, name: str) -> ast.expr | None:
    return node.args[0] if isinstance(node, ast.Call) and node.args else keyword(node, name)


def has_comment(project: DagsterProject, node: ast.AST) -> bool:
    module = project.units.of(node).module
    return getattr(node, "lineno", 0) != getattr(node, "end_lineno", 0) and "#" in module.source(node)
