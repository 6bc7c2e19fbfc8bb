"""Definitions that have no Dagster form. They stay rivers code, and run through the adapter."""

import ast
from collections.abc import Iterator

from rivers_codemods.index import Function
from rivers_codemods.to_dagster.class_form.asset_classes import asset_classes, asset_name
from rivers_codemods.to_dagster.porter import Porter, Rewrite
from rivers_dagster.findings import Rule, Severity, Status

BRIDGED = Rule(
    "left-as-rivers-code", Severity.WARNING, "A definition stays rivers code, and runs through the adapter."
)
IN_CLASS_FORM = "This class form cannot become a function."

_NAMESPACES = tuple(
    f"rivers.{name}"
    for name in ("Asset", "AssetDef", "MetadataValue", "PartitionMapping", "PartitionsDefinition")
)


def run(porter: Porter) -> None:
    """Mark what has no Dagster form, so that the next pass bridges it."""
    for reference in porter.take("rivers.SelfDependency"):
        porter.leave(reference, "Dagster cannot give an asset its own last value.")
    for reference in () if porter.is_round_trip else porter.references(*_NAMESPACES):
        if porter.is_unhandled(reference) and _is_passed_on(porter, reference):
            porter.leave(
                reference, f"What is done with `{porter.source(reference)}` cannot be seen from here."
            )
    for node in filter(porter.is_unhandled, asset_classes(porter)):
        porter.define(asset_name(node), "asset", node)
        porter.leave(node, IN_CLASS_FORM)
    for function in filter(porter.is_unhandled, _integration_assets(porter)):
        porter.define(function.name, "asset", function)
        porter.leave(function, "It is defined through one of rivers' own integrations.")
    for reference in porter.take("adapter.storage"):
        porter.leave(reference, "Only rivers code can use the repository's storage.")
    for reference in porter.take("rivers.AssetAction"):
        porter.leave(reference, "Dagster has no actions.")


def _integration_assets(porter: Porter) -> Iterator[Function]:
    """The functions under a decorator such as `@project.assets()` of rivers' `DbtProject`."""
    index = porter.index
    for binding in (each for module in porter.modules for each in index.scopes[module].bindings):
        if isinstance(function := binding.node, Function) and function.decorator_list:
            decorator = getattr(function.decorator_list[0], "func", function.decorator_list[0])
            owners = index.values(decorator.value) if isinstance(decorator, ast.Attribute) else ()
            makers = (decorator, *(owner.func for owner in owners if isinstance(owner, ast.Call)))
            if any((index.qualified(maker) or "").startswith("rivers.integrations.") for maker in makers):
                yield function


def _is_passed_on(porter: Porter, node: ast.AST) -> bool:
    """Whether a class is used as a value. Dagster's of the same name has other arguments and methods."""
    index = porter.index
    while isinstance(above := index.parent(node), ast.Tuple | ast.List | ast.keyword):
        node = above
    if isinstance(above, ast.Call):
        return above.func is not node and ast.unparse(above.func) not in ("isinstance", "issubclass")
    return isinstance(above, ast.Assign | ast.Return | ast.Dict | ast.IfExp)


def declare(porter: Porter, name: str, kind: str, node: ast.AST, reason: str) -> None:
    porter.define(name, kind, node)
    porter.marks.append((node, Status.BRIDGED))
    if reason:
        porter.report(BRIDGED, node, f"{name} stays rivers code, and runs through the adapter.\n{reason}")


REWRITE = Rewrite(
    "Definitions that stay",
    "A definition with no faithful Dagster form stays rivers code, in the same `Definitions`.",
    """
import rivers as rs

@rs.Asset
def visits() -> int:
    return 3

@rs.Asset
def total(self: rs.SelfDependency[int], visits: int) -> int:
    return (self.get_inner() or 0) + visits

repo = rs.CodeRepository([visits, total], jobs=[rs.Job("count", [visits, total])])
""",
    run,
)
