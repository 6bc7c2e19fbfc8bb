"""Resources and IO handlers."""

import ast

from rivers_codemods.to_dagster.porter import Context, ContextKind, Porter, Rewrite, dg
from rivers_dagster.findings import Rule, Severity, Status

HANDLER_KEPT = Rule(
    "io-handler-kept",
    Severity.INFO,
    "One of rivers' IO handlers is still used, so stored data stays readable.",
)

_BUILT_IN = ("rivers.PickleIOHandler", "rivers.DeltaIOHandler", "rivers.IcebergIOHandler")
_METHODS = {"handle_output": ContextKind.OUTPUT, "load_input": ContextKind.INPUT}


def run(porter: Porter) -> None:
    for reference in porter.take(*_BUILT_IN):
        porter.facts.has_helper_resources = True
        porter.marks.append((reference, Status.BRIDGED))
        message = (
            "Dagster calls this handler through an IO manager, so the project still needs rivers installed."
        )
        porter.report(HANDLER_KEPT, reference, message)
        if isinstance(subclass := porter.index.parent(reference), ast.ClassDef):
            porter.settle(subclass)
    for reference in porter.take("rivers.InMemoryIOHandler"):
        # Dagster's steps are separate processes, which share no memory.
        porter.replace(reference, *dg("FilesystemIOManager"))
    for reference in porter.take("rivers.Resource", "rivers.BaseIOHandler"):
        is_resource = porter.name_of(reference) == "rivers.Resource"
        porter.facts.has_helper_resources |= is_resource
        porter.replace(reference, *porter.helper("Resource" if is_resource else "IOManager", reference))
    for module in porter.modules if porter.references("rivers.BaseIOHandler") else ():
        for binding in porter.index.scopes[module].bindings:
            if binding.name in _METHODS and "rivers.BaseIOHandler" in porter.bases_of(binding.scope.node):
                _method(porter, binding.node, _METHODS[binding.name])


def _method(porter: Porter, method: ast.AST, kind: ContextKind) -> None:
    parameters = method.args.args if isinstance(method, ast.FunctionDef) else []
    if len(parameters) > 1 and (context := porter.index.binding(parameters[1])):
        porter.contexts[context] = Context(kind)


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
