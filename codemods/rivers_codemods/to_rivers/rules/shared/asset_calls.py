"""An asset that the project calls: as an op in a job's function, or as a plain function."""

import ast

from rivers_codemods.index import Function
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.site import Site
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of
from rivers_codemods.to_rivers.analysis.usage import ALREADY_BROKEN
from rivers_codemods.to_rivers.rules.contexts import CONTEXT_NAMES
from rivers_codemods.to_rivers.rules.testing import testing

COMPOSERS = ("job", "graph", "graph_asset", "graph_multi_asset")


def port_call(site: Site, function: Function, call: ast.Call) -> bool:
    """`function` is that of the asset which `site` defines. Returns whether the call could be ported."""
    index, user = site.index, site.project.units.of(call)
    caller = index.function_around(call)
    names = {name_of(index, one) for one in (caller.decorator_list if caller else ())}
    context = next((one for one in parameters(function.args)[:1] if one.arg in CONTEXT_NAMES), None)
    needs_asset = context is not None and name_of(index, context.annotation) == "AssetExecutionContext"
    if site.symbol.name in COMPOSERS or ("graph" in names and needs_asset):
        return False
    if names.isdisjoint(COMPOSERS):
        given = (name_of(index, one) or "" for first in call.args[:1] for one in index.values(first))
        if context and not all(name.startswith("build_") for name in list(given) or [""]):
            return False  # Dagster refuses a real context here
        user.edits.wrap(call.func, testing("view("))
    elif "job" in names and needs_asset:
        user.edits.wrap(call.func, compat("as_op("), [", needs_asset=True)"])
        message = (
            f"This job calls {function.name} as an op, which cannot have an AssetExecutionContext. It fails "
            "on both engines. Make it a job that selects the asset."
        )
        site.project.findings.append(ALREADY_BROKEN.finding(message, user.module.location(call)))
    else:
        user.edits.wrap(call.func, compat("as_op("))
    user.uses_dagster = True
    user.makes.add(ValueKind.OTHER)
    return True
