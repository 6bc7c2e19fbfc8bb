"""Calls that give a step's context to a resource of a package that has no port. The bridge lends them one."""

import ast
import re

from rivers_codemods.index import Index
from rivers_codemods.integrations import BY_SPELLING
from rivers_codemods.to_rivers.analysis.pipes_uses import result_calls
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import BRIDGE, ValueKind, name_of
from rivers_codemods.to_rivers.analysis.third_party import origins
from rivers_codemods.to_rivers.analysis.units import Link

_TAKERS = re.compile(r".*\.(Pipes\w+Client\.run|(OpenAI|Anthropic|Gemini)Resource\.get_client)")
"""These read the step from a context and add metadata to it, and keep it no longer than the step."""


def lend_context(project: DagsterProject, context: ast.AST, sink: ast.AST) -> bool:
    """Whether the sink is such a call or its keyword. If so, its context and results are converted."""
    index = project.index
    call = index.parent(sink) if isinstance(sink, ast.keyword) else sink
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        return False
    classes = _classes(project, call.func.value)
    if not classes or not all(_TAKERS.fullmatch(f"{name}.{call.func.attr}") for name in classes):
        return False
    if not classes.isdisjoint(BY_SPELLING) or (sink is call and len(call.args) != 1):
        return False
    results = result_calls(project, min(classes), call) if call.func.attr == "run" else []
    if results and _is_ops(index, context):
        raise Unsupported("an op gives the results of a Pipes process", call)
    unit = project.units.of(call)
    project.units.of(context).link(unit, Link.NEEDS)
    if call not in project.claimed:
        project.claimed.add(call)
        unit.uses_dagster = True
        if not unit.entries:
            unit.makes.add(ValueKind.OTHER)
        unit.edits.wrap(
            sink.value if isinstance(sink, ast.keyword) else call.args[0], [BRIDGE, ".lent_context("]
        )
        for result in results:
            project.units.of(result).edits.wrap(result, [BRIDGE, ".for_rivers("])
    return True


def _classes(project: DagsterProject, receiver: ast.expr) -> set[str]:
    """Those that a parameter is annotated with, or that are given for a key of `context.resources`."""
    index, found = project.index, list[ast.AST | None]()
    parameter = getattr(index.binding(receiver), "node", None)
    is_annotated = isinstance(parameter, ast.arg) and parameter.annotation
    for value in [parameter] if is_annotated else index.values(receiver):
        match value:
            case ast.arg(annotation=ast.Subscript(slice=annotation) | annotation):
                found.append(annotation)
            case ast.Attribute(value=ast.Attribute(attr="resources"), attr=key):
                entries = project.resources.entries(key)
                found += [one for entry in entries for one in origins(index, entry)] or [None]
            case _:
                return set()
    return {name_of(index, one) or "" for one in found}


def _is_ops(index: Index, context: ast.AST) -> bool:
    function = index.function_around(context)
    return any(name_of(index, one) == "op" for one in (function.decorator_list if function else ()))
