"""Following a context further than the index does: into fields, `*args`, `**kwargs` and callbacks.

Each step errs towards too many places, so that more is checked than the context can reach.
"""

import ast
import re
from collections.abc import Collection, Iterator

from rivers_codemods.index import Function, Index, Kind
from rivers_codemods.index.flow import is_own
from rivers_codemods.index.scopes import parameters
from rivers_codemods.index.sinks import Held
from rivers_codemods.to_rivers.analysis.component_files import component_files, lineage
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import symbol_of

_CONTEXT_NAME = re.compile(r"context|ctx", re.IGNORECASE)


def all_sinks(project: DagsterProject, start: ast.AST, depth: int = 0) -> Iterator[ast.AST]:
    """As `Sinks.of`, but a sink that leads on to the project's own code is replaced by that code's."""
    pending = [(start, depth)]
    seen = set(pending)
    while pending:
        held = pending.pop()
        for sink in project.sinks.of(*held):
            if isinstance(sink, ast.Attribute) or (further := _further(project, sink, held)) is None:
                yield sink
            else:
                pending += (one for one in further if one not in seen)
                seen.update(further)


def _further(project: DagsterProject, sink: ast.AST, held: Held) -> list[Held] | None:
    index = project.index
    match sink:
        case ast.Assign(targets=[ast.Attribute(attr=name)]) | ast.AnnAssign(target=ast.Attribute(attr=name)):
            return _reads(project, name)
        case ast.keyword(arg=str(name)) if isinstance(call := index.parent(sink), ast.Call):
            return _passed(project, call, name)
        case ast.Call(args=arguments):
            holders = project.sinks.holders(*held)
            position = next((number for number, one in enumerate(arguments) if one in holders), None)
            return None if position is None else _passed(project, sink, position)
    return None


def _reads(project: DagsterProject, name: str) -> list[Held]:
    return [(one, 0) for one in project.sinks.attributes(name) if isinstance(one.ctx, ast.Load)]


def _passed(project: DagsterProject, call: ast.Call, argument: str | int) -> list[Held] | None:
    index, callee = project.index, call.func
    binding = index.binding(callee)
    if binding and isinstance(binding.node, ast.ClassDef):
        return _constructed(project, binding.node, argument)
    if binding and isinstance(binding.node, Function):
        return _collected(index, binding.node, argument)
    is_variable = binding is not None and binding.kind in (Kind.PARAMETER, Kind.VARIABLE)
    is_field = isinstance(callee, ast.Attribute) and is_own(callee) and _is_stored(project, callee.attr)
    if not (is_variable or is_field or isinstance(callee, ast.Subscript)):
        return None
    if any(index.qualified(getattr(value, "func", value)) for value in index.values(callee)):
        return None
    return [(parameter, 0) for parameter in _callback_contexts(project)] or None


def _is_stored(project: DagsterProject, name: str) -> bool:
    """By an assignment, or as a field that a component's YAML file sets."""
    classes = (one for one in _named_in_yaml(project) if isinstance(one, ast.ClassDef))
    fields = (member.target for one in classes for member in one.body if isinstance(member, ast.AnnAssign))
    return any(isinstance(one.ctx, ast.Store) for one in project.sinks.attributes(name)) or any(
        getattr(field, "id", "") == name for field in fields
    )


def _named_in_yaml(project: DagsterProject) -> list[ast.AST]:
    return [node for file in component_files(project).values() for node in file.named]


def _constructed(project: DagsterProject, kind: ast.ClassDef, argument: str | int) -> list[Held] | None:
    """For a class with an inherited `__init__`, or with fields as a dataclass has them."""
    classes = lineage(project.index, kind)
    for member in (member for one in classes for member in one.body):
        if isinstance(member, Function) and member.name == "__init__":
            named = _named([one.arg for one in parameters(member.args)][1:], argument)
            own = [(one, 0) for one in parameters(member.args) if one.arg == named]
            return [*own] or _collected(project.index, member, argument)
    fields = (
        member.target for one in reversed(classes) for member in one.body if isinstance(member, ast.AnnAssign)
    )
    name = _named([field.id for field in fields if isinstance(field, ast.Name)], argument)
    return _reads(project, name) if name else None


def _named(names: list[str], argument: str | int) -> str | None:
    if isinstance(argument, str):
        return argument if argument in names else None
    return names[argument] if argument < len(names) else None


def _collected(index: Index, function: Function, argument: str | int) -> list[Held] | None:
    """The uses of the `*args` or `**kwargs` that takes the argument, unless those pass it on by name."""
    binding = index.binding(function.args.kwarg if isinstance(argument, str) else function.args.vararg)
    uses = index.uses(binding) if binding else ()
    if binding is None or any(isinstance(index.parent(use), ast.keyword) for use in uses):
        return None
    return [(use, 1) for use in uses]


def _callback_contexts(project: DagsterProject) -> Collection[ast.arg]:
    """The contexts of the functions that the project hands around, other than to Dagster."""
    if project.callback_contexts is None:
        index = project.index
        named = (
            one
            for scopes in index.scopes.values()
            for one in scopes.bindings
            if one.kind is Kind.PARAMETER and _CONTEXT_NAME.search(one.name)
        )
        project.callback_contexts = [
            one.node
            for one in named
            if isinstance(one.node, ast.arg) and _is_callback(project, one.scope.node)
        ]
    return project.callback_contexts


def _is_callback(project: DagsterProject, function: ast.AST) -> bool:
    index, uses = project.index, [function]
    if isinstance(function, Function):
        if any(symbol_of(index, one) for one in function.decorator_list):
            return False
        if function in _named_in_yaml(project):
            return True
        is_method = isinstance(index.parent(function), ast.ClassDef)
        binding = index.binding(function)
        uses = [
            *(
                project.sinks.attributes(function.name)
                if is_method
                else index.uses(binding)
                if binding
                else ()
            )
        ]
        if function.decorator_list and not is_method:  # a decorator may register it
            return True
    calls = ((use, index.enclosing(use, ast.Call)) for use in uses)
    return any(call is None or (call.func is not use and not symbol_of(index, call)) for use, call in calls)
