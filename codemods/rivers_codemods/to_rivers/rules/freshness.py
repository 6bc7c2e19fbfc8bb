import ast

from rivers_codemods.to_rivers.asset_options import NOT_ENFORCED
from rivers_codemods.to_rivers.literals import first_argument
from rivers_codemods.to_rivers.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.symbols import SPEC_MAPS, compat
from rivers_codemods.to_rivers.usage import port_methods

RULE = Rewrite(
    "Freshness policies",
    "A policy starts no runs: it gives an asset a status in Dagster's UI, which rivers does not have. An "
    "asset's own becomes metadata, and one that is mapped over all definitions is dropped. Both are "
    "reported.",
    """
    from datetime import timedelta


    @dg.asset(freshness_policy=dg.FreshnessPolicy.time_window(fail_window=timedelta(days=1)))
    def orders() -> None: ...
    """,
)


def _is_read(site: Site) -> bool:
    conditions = site.project.sites.get("AutomationCondition", ())
    return any((one.member or "").startswith("freshness_") for one in conditions)


@RULE.handles("FreshnessPolicy")
def port_policy(site: Site) -> None:
    site.swap(["str"] if site.is_annotation else compat("FreshnessPolicy"))
    if not site.is_annotation:
        if site.member not in ("time_window", "cron") or site.call is None:
            raise Unsupported("this use of FreshnessPolicy has no equal in rivers")
        if _is_read(site):
            raise Unsupported("a condition reads the freshness of assets")
        port_methods(site, site.call)


@RULE.handles("apply_freshness_policy")
def leave_applied(site: Site) -> None:
    raise Unsupported("apply_freshness_policy is not all that is mapped over the definitions")


def drop_mapped_policy(site: Site) -> None:
    """For `defs.map_asset_specs(func=lambda spec: apply_freshness_policy(spec, ...))`, before other rules."""
    function = site.index.parent(site.whole)
    call = site.index.enclosing(function, ast.Call) if isinstance(function, ast.Lambda) else None
    if not (call and isinstance(call.func, ast.Attribute) and call.func.attr in SPEC_MAPS):
        return
    assert isinstance(function, ast.Lambda)
    mapped = site.index.binding(first_argument(site.call, "spec"))
    if mapped is None or mapped.scope.node is not function or "#" in site.unit.module.source(call):
        return
    if _is_read(site):
        return
    site.project.claimed.add(call.func)
    for argument in (*call.args, *call.keywords):
        site.claim(argument)
    site.unit.uses_dagster = True
    site.report(NOT_ENFORCED, "rivers does not watch the freshness of assets, so this policy is dropped.")
    statement, module = site.index.parent(call), site.unit.module
    lines = module.offset(call.lineno), module.offset((call.end_lineno or 0) + 1)
    alone = f"{ast.unparse(call.func.value)} = {module.source(call)}"
    is_last = statement is getattr(site.index.parent(statement or call), "body", [statement])[-1]
    if module.text[slice(*lines)].strip() == alone and not is_last:  # it would read `defs = defs`
        site.edits.replace_span(lines)
    else:
        site.edits.replace(call, call.func.value)
