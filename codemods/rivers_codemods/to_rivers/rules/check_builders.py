from rivers_codemods.to_rivers.analysis.site import Rewrite, Site
from rivers_codemods.to_rivers.analysis.symbols import CHECK_BUILDERS, ValueKind, compat
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.checks import follow_checked_assets
from rivers_codemods.to_rivers.rules.shared import triggers

RULE = Rewrite(
    "Built-in checks",
    "The checks of freshness, metadata bounds and column schemas, and the sensor for freshness checks, read "
    "rivers' history and come to the same verdicts. Their descriptions are worded anew. The sensor launches "
    "the job `<sensor>_requests`.",
    """
    @dg.asset
    def orders():
        return dg.MaterializeResult(metadata={"rows": 3})


    checks = dg.build_metadata_bounds_checks(assets=[orders], metadata_key="rows", min_value=1)
    defs = dg.Definitions(assets=[orders], asset_checks=checks)
    """,
)

_KEYWORDS = (
    "assets severity blocking lower_bound_delta deadline_cron timezone "
    "metadata_key min_value max_value exclusive_min exclusive_max"
)


@RULE.handles(*CHECK_BUILDERS)
def port_builder(site: Site) -> None:
    site.swap(compat(site.symbol.name.removeprefix("build_")), ValueKind.CHECK)
    arguments = site.arguments(keywords=_KEYWORDS)
    port_methods(site, site.whole, depth=1)
    if "blocking" in arguments and site.project.constant(arguments["blocking"]) is not False:
        for asset in getattr(arguments["assets"], "elts", ()):
            follow_checked_assets(site, asset, is_blocking=True)


@RULE.handles("build_sensor_for_freshness_checks")
def port_sensor(site: Site) -> None:
    site.swap(compat("freshness_checks_sensor"), ValueKind.SENSOR)
    site.arguments(keywords="freshness_checks minimum_interval_seconds name default_status tags")
    port_methods(site, site.whole, "name")
    triggers.report_if_stopped(site)
