"""rivers definitions that Dagster has no counterpart for. Each is left whole."""

import ast

from rivers_codemods.index import Function
from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.porter import Porter, Rewrite

_ADAPTER = "To run it in Dagster as it is, keep the project on rivers and use `rivers_dagster.to_dagster`."
_DECORATORS = {
    "rivers.Asset.from_graph": ("asset", "a graph asset", "dg.graph_asset"),
    "rivers.Task": ("task", "a task", "dg.op, or dg.asset if it stands alone"),
    "rivers.BashTask": ("task", "a Bash task", "a dg.asset that uses dg.PipesSubprocessClient"),
    "rivers.AssetAction": ("action", "an action", "a dg.job"),
}
_CLASSES = ("Asset", "SingleAsset", "MultiAsset", "GraphAsset", "ExternalAsset", "DeltaAsset", "IcebergAsset")


def run(porter: Porter) -> None:
    index = porter.index
    for name, (kind, what, how) in _DECORATORS.items():
        for reference in porter.take(name):
            call = Call(porter, reference)
            _leave(porter, call.whole, call.title(), kind, f"is {what}. Write it as {how}.")
    for reference in porter.references("rivers.SelfDependency"):
        function = porter.statement_of(reference)
        if isinstance(function, Function) and porter.is_open(reference):
            advice = "reads its own last value. Load that with the IO manager, or from an earlier partition."
            _leave(porter, function, function.name, "asset", advice)
    asset_classes = {f"rivers.{name}" for name in _CLASSES}
    for module in porter.modules if porter.references(*asset_classes) else ():
        for binding in index.scopes[module].bindings:
            node = binding.node
            if (
                isinstance(node, ast.ClassDef)
                and porter.bases_of(node) & asset_classes
                and porter.is_open(node)
            ):
                _leave(porter, node, node.name, "asset", "is an asset in class form. Write it as a function.")


def _leave(porter: Porter, node: ast.AST, name: str, kind: str, advice: str) -> None:
    porter.define(name, kind, node)
    porter.leave(node, f"{name} {advice}\n{_ADAPTER}")


REWRITE = Rewrite(
    "Definitions without a counterpart",
    "Graph assets, tasks, actions, class-form assets and `SelfDependency` are left whole, and marked.",
    """
import rivers as rs

@rs.Task
def fetch() -> int:
    return 1
""",
    run,
)
