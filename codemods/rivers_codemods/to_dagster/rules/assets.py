"""`rs.Asset` becomes `dg.asset`."""

import ast

from rivers_codemods.index.flow import own_nodes
from rivers_codemods.to_dagster import asset_options
from rivers_codemods.to_dagster.asset_inputs import port_inputs
from rivers_codemods.to_dagster.calls import Call, text_of, written_text
from rivers_codemods.to_dagster.porter import NOT_PORTED, ContextKind, ContextParameter, Porter, Rewrite, dg
from rivers_codemods.to_dagster.rules.compat_steps import port_step, remove_marker
from rivers_codemods.to_dagster.rules.conditions import attach
from rivers_codemods.to_dagster.signatures import port_parameters
from rivers_codemods.to_dagster.valid_names import RESERVED, is_name

_OPTIONS = ("compat.asset_options", "bridge.asset_options")


def run(porter: Porter) -> None:
    for reference in porter.take("rivers.Asset"):
        if _port_spread(porter, reference):
            continue
        with Call(porter, reference, ("wraps",), kept=1) as call:
            if call.call or call.function:
                port_asset(call, "asset")
            else:
                call.become(*dg("AssetsDefinition"))
    for reference in porter.take("rivers.SingleAsset", "rivers.MultiAsset", "rivers.GraphAsset"):
        porter.replace(reference, *dg("AssetsDefinition"))


def _port_spread(porter: Porter, reference: ast.expr) -> bool:
    """In a port, `rs.Asset(**compat.asset_options(name, ...))` holds Dagster's own keywords."""
    outer = porter.index.parent(reference)
    inner = outer.keywords[0].value if isinstance(outer, ast.Call) and outer.keywords else None
    if not (outer and isinstance(inner, ast.Call) and porter.callee(inner) in _OPTIONS):
        return False
    *decorator, _ = inner.args
    if decorator:
        porter.edits(outer).insert_line(reference.lineno, "@", decorator[0])
    porter.claim(inner.func)
    porter.replace(outer, inner)
    porter.replace(inner.func, *dg("asset"))
    porter.edits(inner).arguments(inner, remove=inner.args)
    call = Call(porter, reference, is_opaque=True)
    call.define("asset")
    port_step(call)
    port_parameters(call, ContextParameter(ContextKind.ASSET))
    porter.edits(inner).arguments(inner, add=call.added)
    return True


def port_asset(call: Call, kind: str) -> None:
    porter = call.porter
    if remove_marker(call, "compat.observation"):
        call.become(*dg("observable_source_asset"))
        _data_versions(call)
    else:
        call.become(*dg("graph_asset" if remove_marker(call, "compat.graph") else "asset"))
    call.define(kind)
    port_name(call)
    asset_options.labels(call)
    asset_options.step(call)
    if asset_options.io_handler(call):
        call.rename("io_handler", "io_manager_def")
    attach(call)
    port_inputs(call)
    port_step(call)
    port_parameters(call, ContextParameter(ContextKind.ASSET))
    if call.function is None and not porter.is_round_trip and not isinstance(call.get("wraps"), ast.Lambda):
        message = "The function that this is given cannot be seen from here. Check its context and resources."
        porter.report(NOT_PORTED, call.node, message)


def _data_versions(call: Call) -> None:
    """A ported source asset returns its data version as text."""
    porter, function = call.porter, call.function
    if function is None:
        return
    if function.returns and getattr(function.returns, "id", None) == "str":
        porter.replace(function.returns, *dg("DataVersion"))
    for value in (one.value for one in own_nodes(function) if isinstance(one, ast.Return) and one.value):
        if "rivers.Observation" not in map(porter.callee, porter.index.values(value)):
            porter.wrap(value, *dg("DataVersion("))


def port_name(call: Call) -> None:
    porter, name = call.porter, call.get("name")
    if name is None or text_of(porter, name) in RESERVED:
        asset_options.require_name(call, "asset")
        return
    if isinstance(name, ast.Call) and porter.callee(name) == "compat.key" and len(name.args) == 2:
        porter.claim(name.func)
        porter.replace(name, name.args[0])
        call.add("key_prefix=", name.args[1])
    elif porter.callee(name) == "compat.key" or not (
        asset_options.is_plain(porter, name) and is_name(written_text(name) or "_")
    ):
        call.rename("name", "key")
        asset_options.as_key(porter, name)


REWRITE = Rewrite(
    "Assets",
    "`rs.Asset` becomes `dg.asset`. A name with `/` becomes a key with a prefix.",
    """
import rivers as rs

@rs.Asset(name="shop/orders", group="sales", tags=["layer=raw"], deps=[rs.AssetDef.dep("feed")])
def orders(ctx: rs.AssetExecutionContext) -> list[int]:
    ctx.log.info(f"Building {ctx.asset_name}")
    return [1, 2]
""",
    run,
)
