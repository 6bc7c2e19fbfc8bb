from rivers_codemods.to_rivers.analysis.known_assets import has_loader_prefix
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, rs
from rivers_codemods.to_rivers.analysis.units import Link
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.assets import port_function, port_keywords
from rivers_codemods.to_rivers.rules.shared import asset_functions, asset_options

RULE = Rewrite(
    "Observable source assets",
    "One without partitions becomes an external asset that rivers observes. Only a new data version is an "
    "update. It stays if a job, schedule or sensor does, which may select it.",
    """
    @dg.observable_source_asset(group_name="outside")
    def feed():
        return dg.ObserveResult(data_version=dg.DataVersion("1"), metadata={"m_files": 2})


    @dg.asset(deps=[feed])
    def copy() -> None: ...


    defs = dg.Definitions(assets=[feed, copy], jobs=[dg.define_asset_job("look", [feed])])
    """,
)

_KEYWORDS = (
    "key name key_prefix metadata io_manager_key description group_name required_resource_keys "
    "automation_condition op_tags tags"
)
_SELECTING = (ValueKind.JOB, ValueKind.SCHEDULE, ValueKind.SENSOR)


@RULE.handles("observable_source_asset")
def port_observable(site: Site) -> None:
    function, arguments = port_function(site, _KEYWORDS)
    site.require_function()
    if has_loader_prefix(site.project):
        raise Unsupported("a loader's key_prefix does not apply to a source asset, and would to its port")
    port_keywords(site, arguments, function)
    asset_options.report_settings(site, arguments)
    asset_functions.add_step(site, arguments)
    site.add_decorator(*compat("observation"))
    for unit in (one for one in site.project.units if one not in site.project.outside):
        if any(entry.kind in _SELECTING for entry in unit.entries):
            site.unit.link(unit, Link.FOLLOWS)


@RULE.handles("ObserveResult")
def port_result(site: Site) -> None:
    site.swap(rs("Observation"))
    if site.call:
        port_methods(site, site.call)
        if metadata := site.arguments(keywords="metadata data_version").get("metadata"):
            site.edits.wrap(metadata, compat("metadata("))
