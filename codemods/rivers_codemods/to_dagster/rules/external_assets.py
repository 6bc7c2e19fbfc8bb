"""`rs.Asset.external` becomes a spec, a source asset or an observable source asset."""

import ast

from rivers_codemods.index import Function
from rivers_codemods.index.flow import own_nodes
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_dagster import asset_options
from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.porter import NOT_PORTED, ContextKind, ContextParameter, Porter, Rewrite, dg
from rivers_codemods.to_dagster.rules.conditions import attach
from rivers_codemods.to_dagster.signatures import config_class, is_context, port_parameters


def run(porter: Porter) -> None:
    for reference in porter.take("rivers.Asset.external"):
        with Call(porter, reference, ("wraps",), kept=1) as call:
            _external(call)


def _external(call: Call) -> None:
    porter, function = call.porter, call.function
    call.define("asset")
    if name := call.rename("name", "key"):
        asset_options.as_key(porter, name)
    asset_options.tags(porter, call.get("tags"))
    asset_options.group(call)
    asset_options.partitions(call)
    handler = asset_options.io_handler(call)
    if function:
        attach(call)
    else:
        call.drop("automation_condition", "Without a function, there is nothing for it to run.")
    if function or handler:
        call.become(*dg("observable_source_asset" if function else "SourceAsset"))
        call.drop("kinds", "A source asset takes them only as tags, such as dagster/kind/sql.")
        if handler:
            call.rename("io_handler", "io_manager_def")
    else:
        call.become(*dg("AssetSpec"))
        asset_options.kinds(call)
        if key := call.remove("io_handler"):
            porter.edits(key).wrap(call.node, (), (".with_io_manager_key(", key, ")"))
    port_parameters(call, ContextParameter(ContextKind.ASSET))
    if function and not porter.is_round_trip and (lacked := _lacked(call, function)):
        porter.report(NOT_PORTED, function, f"Dagster's observation cannot {lacked}.")
    if function and not any(isinstance(node, ast.Return) and node.value for node in own_nodes(function)):
        message = "Dagster wants a result from each observation. Return dg.ObserveResult(metadata=...)."
        porter.report(NOT_PORTED, function, message)


def _lacked(call: Call, function: Function) -> str | None:
    if call.get("partitions_def"):
        return "give an ObserveResult for a partitioned asset"
    if isinstance(function, ast.AsyncFunctionDef):
        return "be async"
    contexts = (each for each in parameters(function.args)[:1] if is_context(call.porter, each))
    return "take config" if any(config_class(each.annotation) for each in contexts) else None


REWRITE = Rewrite(
    "External assets",
    "An external asset becomes a `dg.AssetSpec`, or an observable source asset if it has a function.",
    """
import rivers as rs

feed = rs.Asset.external(name="feed", io_handler="warehouse", group="sources")

@rs.Asset.external(io_handler="warehouse")
def prices():
    return rs.Observation(data_version="7")
""",
    run,
)
