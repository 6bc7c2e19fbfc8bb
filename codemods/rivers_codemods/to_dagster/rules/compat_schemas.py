"""Turning the plain types in a port's `config_schema` back into those that Dagster takes."""

import ast
import re
from collections.abc import Iterator

from rivers_codemods.edits import literal
from rivers_codemods.to_dagster.calls import written_text
from rivers_codemods.to_dagster.porter import Porter, Rewrite, dg

_SOURCES = {"str": "StringSource", "int": "IntSource", "bool": "BoolSource"}
_READS_VARIABLE = re.compile(r"""["']env["']\s*:""")


def run(porter: Porter) -> None:
    if not porter.is_round_trip:
        return
    takes_variables = any(_READS_VARIABLE.search(module.text) for module in porter.modules)
    keywords = (one for module in porter.modules for one in porter.index.scopes[module].keywords)
    schemas = (one.value for one in keywords if one.arg == "config_schema")
    for node in (each for schema in schemas for each in _types(porter, schema)):
        if not porter.claim(node):
            continue
        if isinstance(node, ast.BinOp):
            porter.replace(node, *dg("Noneable("), node.left, ")")
        elif isinstance(node, ast.Subscript):
            _choices(porter, node)
        elif _is_enum(porter, node):
            porter.wrap(node, *dg("Enum.from_python_enum("))
        elif porter.index.qualified(node) == "typing.Any":
            porter.replace(node, *dg("Any"))
        elif takes_variables and isinstance(node, ast.Name) and node.id in _SOURCES:
            porter.replace(node, *dg(_SOURCES[node.id]))


def _is_enum(porter: Porter, node: ast.expr) -> bool:
    return any(base.startswith("enum.") for base in porter.bases_of(node))


def _choices(porter: Porter, node: ast.Subscript) -> None:
    """Dagster wants a name for each enum, and another one for other choices."""
    members: list[ast.expr] = getattr(node.slice, "elts", [node.slice])
    name = literal("_".join(written_text(one) or "" for one in members))
    _, *values = (piece for one in members for piece in (", ", *dg("EnumValue("), one, ")"))
    porter.replace(node, *dg("Enum("), name, ", [", *values, "])")


def _types(porter: Porter, node: ast.expr, depth: int = 0) -> Iterator[ast.expr]:
    """Each expression in a schema that stands for a type, and so no default or description."""
    parts: list[ast.expr] = []
    match node:
        case ast.Dict():
            parts = node.values
        case ast.List():
            parts = node.elts
        case ast.Call() if porter.callee(node) == "compat.Field":
            parts = [*node.args[:1], *(one.value for one in node.keywords if one.arg == "config")]
        case ast.BinOp(right=ast.Constant(value=None)):
            parts = [node.left]
            yield node
        case ast.Subscript() if porter.index.qualified(node.value) == "typing.Literal":
            yield node
        case ast.Name() if (value := getattr(porter.index.binding(node), "value", None)) and (
            not isinstance(value, ast.Name) or _is_enum(porter, value)
        ):
            parts = [value]
        case ast.Name() | ast.Attribute():
            yield node
    for part in parts if depth < 20 else ():
        yield from _types(porter, part, depth + 1)


REWRITE = Rewrite(
    "Ported config schemas",
    'A port takes `{"env": NAME}` for any `str`, `int` or `bool`. In a project that writes one, these become '
    "Dagster's source types.",
    """
from rivers_dagster import compat

@compat.resource(config_schema={"host": str, "port": int | None})
def database(context):
    return context.resource_config

configured = database.configured({"host": {"env": "HOST"}, "port": None})
""",
    run,
)
