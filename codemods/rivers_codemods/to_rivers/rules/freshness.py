import ast

from rivers_codemods.to_rivers.analysis.site import DagsterProject, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import CODE_LINKERS, compat, name_of
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.shared.asset_options import NOT_ENFORCED
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Freshness policies",
    "An asset's own policy is kept in its metadata, and the daemon watches it. A call that only sets "
    "policies is dropped, and reported.",
    """
    from datetime import timedelta


    @dg.asset(freshness_policy=dg.FreshnessPolicy.time_window(fail_window=timedelta(days=1)))
    def orders() -> None: ...
    """,
)

CODE_LINKS = Rule("code-links", Severity.INFO, "Links from assets to their source were for Dagster's UI.")


def _is_read(site: Site) -> bool:
    conditions = site.project.sites.get("AutomationCondition", ())
    return any((one.member or "").startswith("freshness_") for one in conditions)


@RULE.handles("LegacyFreshnessPolicy")
def port_legacy_policy(site: Site) -> None:
    site.swap(["str"] if site.is_annotation else compat("legacy_freshness"))
    if site.is_annotation:
        return
    if site.member:
        raise Unsupported(f"{site.symbol.name}.{site.member} has no equivalent in rivers")
    site.arguments("maximum_lag_minutes cron_schedule cron_schedule_timezone")
    port_methods(site, site.whole)
    message = (
        "Nothing watches a legacy freshness policy. If an AutoMaterializePolicy started runs to meet "
        "this policy, add a cron to the asset's condition."
    )
    site.report(NOT_ENFORCED, message)


@RULE.handles("FreshnessPolicy")
def port_policy(site: Site) -> None:
    if site.call and not site.member:  # the name of the legacy class before Dagster 1.11
        port_legacy_policy(site)
        return
    site.swap(["str"] if site.is_annotation else compat("FreshnessPolicy"))
    if not site.is_annotation:
        if site.member not in ("time_window", "cron") or site.call is None:
            raise Unsupported("this use of FreshnessPolicy has no equivalent in rivers")
        if _is_read(site):
            raise Unsupported("a condition reads the freshness of assets")
        port_methods(site, site.call)


def drop_idle_call(project: DagsterProject, call: ast.Call, given: ast.expr) -> None:
    """Comes before the other rules, which then see only what is kept."""
    unit, statement = project.units.of(call), project.index.parent(call)
    project.claimed.update(set(ast.walk(call)) - set(ast.walk(given)))
    unit.uses_dagster = True
    module, at = unit.module, unit.module.location(call)
    if name_of(project.index, call) in CODE_LINKERS:
        unit.findings.append(
            CODE_LINKS.finding("This call only added links to Dagster's UI, and is dropped.", at)
        )
    else:
        message = "This call is dropped. To have a freshness policy watched, give it to each asset itself."
        unit.findings.append(NOT_ENFORCED.finding(message, at))
    lines = module.offset(call.lineno), module.offset((call.end_lineno or 0) + 1)
    is_last = statement is getattr(project.index.parent(statement or call), "body", [statement])[-1]
    if (
        module.text[slice(*lines)].strip() == f"{module.source(given)} = {module.source(call)}"
        and not is_last
    ):
        unit.edits.replace_span(lines)  # it would read `defs = defs`
    else:
        unit.edits.replace(call, given)
