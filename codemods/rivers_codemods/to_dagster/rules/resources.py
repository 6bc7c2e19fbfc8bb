"""Resources and IO handlers."""

import ast

from rivers_codemods.index.sinks import Sinks
from rivers_codemods.to_dagster.porter import ContextKind, ContextParameter, Porter, Rewrite, dg
from rivers_dagster.findings import Rule, Severity, Status

HANDLER_KEPT = Rule(
    "io-handler-kept",
    Severity.INFO,
    "One of rivers' IO handlers is still used, so stored data stays readable.",
)

_BUILT_IN = ("rivers.PickleIOHandler", "rivers.DeltaIOHandler", "rivers.IcebergIOHandler")
_METHODS = {"handle_output": ContextKind.OUTPUT, "load_input": ContextKind.INPUT}


def run(porter: Porter) -> None:
    for reference in porter.references("rivers.Resource", "rivers.BaseIOHandler", *_BUILT_IN):
        if reference in porter.kept:
            porter.marks.append((reference, Status.BRIDGED))
    for reference in porter.take(*_BUILT_IN):
        porter.facts.has_helper_resources = True
        porter.marks.append((reference, Status.BRIDGED))
        message = (
            "Dagster calls this handler through an IO manager, so the project still needs rivers installed."
        )
        porter.report(HANDLER_KEPT, reference, message)
    for reference in porter.take("rivers.InMemoryIOHandler"):
        # Dagster's steps are separate processes, which share no memory.
        porter.replace(reference, *dg("FilesystemIOManager"))
    for reference in porter.take("rivers.Resource", "rivers.BaseIOHandler"):
        is_resource = porter.name_of(reference) == "rivers.Resource"
        porter.facts.has_helper_resources |= is_resource
        porter.replace(reference, *porter.helper("Resource" if is_resource else "IOManager", reference))
    for module in porter.modules if porter.references("rivers.BaseIOHandler", *_BUILT_IN) else ():
        for binding in porter.index.scopes[module].bindings:
            if isinstance(binding.node, ast.ClassDef) and binding.node not in porter.kept:
                _handler(porter, binding.node)


def _handler(porter: Porter, handler: ast.ClassDef) -> None:
    """Port an IO handler class. A subclass of a built-in one, and its helpers, keep rivers' contexts."""
    bases = porter.bases_of(handler)
    is_kept = not bases.isdisjoint(_BUILT_IN)
    if is_kept:
        porter.mark_handled(handler)
    methods = (each for each in handler.body if isinstance(each, ast.FunctionDef) and each.name in _METHODS)
    for method in methods if is_kept or "rivers.BaseIOHandler" in bases else ():
        for context in filter(None, map(porter.index.binding, method.args.args[1:2])):
            if not is_kept:
                porter.contexts[context] = ContextParameter(_METHODS[method.name])
            for sink in Sinks(porter.index).of(context.node) if is_kept else ():
                porter.mark_handled(porter.index.enclosing(sink, ast.FunctionDef) or sink)


REWRITE = Rewrite(
    "Resources and IO handlers",
    "A resource or IO handler keeps its fields, its environment variables, and its `setup` and `teardown`.",
    """
import rivers as rs

class Warehouse(rs.Resource):
    url: str

@rs.Asset
def rows(warehouse: Warehouse) -> int:
    return len(warehouse.url)

repo = rs.CodeRepository(assets=[rows], resources={"warehouse": Warehouse(url="sqlite://")})
""",
    run,
)
