"""Porting type hints. Dagster checks values against them more strictly than rivers, and refuses many."""

import ast

from rivers_codemods.index import Function
from rivers_codemods.index.flow import own_nodes
from rivers_codemods.to_dagster.porter import NOT_PORTED, Porter, dg

_RESULTS = ("rivers.Output", "rivers.Materialization")
_CONTAINERS = {"list", "dict", "set", "typing.List", "typing.Dict", "typing.Set", "typing.Optional"}


def is_plain(porter: Porter, annotation: ast.AST | None) -> bool:
    """Whether Dagster accepts the hint, and all values that rivers did. Its `float` refuses an integer."""
    index = porter.index
    match annotation:
        case None | ast.Constant(value=None):
            return True
        case ast.BinOp(left=inner, op=ast.BitOr(), right=ast.Constant(value=None)):
            return is_plain(porter, inner)
        case ast.Subscript(value=container, slice=inner):
            parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            is_known = (index.qualified(container) or ast.unparse(container)) in _CONTAINERS
            return is_known and all(is_plain(porter, each) for each in parts)
        case ast.Name() | ast.Attribute():
            return _is_class(porter, annotation)
    return False


def _is_class(porter: Porter, name: ast.Name | ast.Attribute) -> bool:
    index = porter.index
    first = next(each for each in ast.walk(name) if isinstance(each, ast.Name | ast.Call))
    local = index.local(first)
    if local and index.enclosing(local.node, ast.If):
        return False  # As under `if TYPE_CHECKING`, it may not be there when Dagster looks.
    if binding := index.binding(name):
        is_abstract = any(base.startswith("typing") for base in porter.bases_of(name))
        return isinstance(binding.node, ast.ClassDef) and not is_abstract
    dotted = index.qualified(name) or ast.unparse(name)
    return dotted == "typing.Any" or not (
        dotted == "float" or dotted.startswith(("typing", "collections.abc"))
    )


def port_result(porter: Porter, function: Function) -> None:
    """Port a return hint. In rivers it names the value inside an `Output`, and in Dagster the `Output`."""
    annotation = function.returns
    returned = [each.value for each in own_nodes(function) if isinstance(each, ast.Return) and each.value]
    kinds = {porter.callee(origin) for each in returned for origin in porter.index.values(each)}
    if annotation is None or kinds.isdisjoint(_RESULTS):
        return
    if len(kinds) > 1:
        porter.report(NOT_PORTED, annotation, "Dagster cannot check a function with several kinds of result.")
    elif (
        porter.name_of(getattr(annotation, "value", None)) in _RESULTS
        or porter.name_of(annotation) in _RESULTS
    ):
        return
    elif "rivers.Output" in kinds and is_plain(porter, annotation) and ast.unparse(annotation) != "None":
        porter.wrap(annotation, *dg("Output["), closing="]")
    else:
        porter.mark_handled(annotation)
        porter.replace(annotation, *dg("Output" if "rivers.Output" in kinds else "MaterializeResult"))
