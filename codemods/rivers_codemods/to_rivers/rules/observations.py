from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.known_assets import has_loader_prefix
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of, rs
from rivers_codemods.to_rivers.analysis.third_party import origins
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.assets import port_function, port_keywords
from rivers_codemods.to_rivers.rules.multi_assets import port_outputs
from rivers_codemods.to_rivers.rules.shared import asset_functions, asset_options
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Observable source assets",
    "One without partitions becomes an external asset that rivers observes. Only a new data version is an "
    "update. A `@multi_observable_source_asset` is called once for each of its assets.",
    """
    @dg.observable_source_asset(group_name="outside")
    def feed():
        return dg.ObserveResult(data_version=dg.DataVersion("1"), metadata={"m_files": 2})


    @dg.asset(deps=[feed])
    def copy() -> None: ...


    defs = dg.Definitions(assets=[feed, copy], jobs=[dg.define_asset_job("look", [feed])])
    """,
)

OBSERVED_APART = Rule("observed-apart", Severity.WARNING, "rivers observes each asset in a step of its own.")

_KEYWORDS = (
    "key name key_prefix metadata io_manager_key description group_name required_resource_keys "
    "automation_condition op_tags tags"
)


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


@RULE.handles("multi_observable_source_asset")
def port_observables(site: Site) -> None:
    function, arguments = port_function(
        site, "specs name description required_resource_keys can_subset group_name"
    )
    site.require_function()
    for spec in origins(site.index, arguments["specs"]) if "specs" in arguments else ():
        given = {one.arg for one in getattr(spec, "keywords", ())}
        if name_of(site.index, spec) != "AssetSpec" or given & {"deps", "partitions_def", None}:
            raise Unsupported("rivers observes only assets that are seen to have no deps or partitions", spec)
    if any(one.arg == "config" for one in parameters(function.args)):
        raise Unsupported("an observation takes no config in rivers", function)
    site.swap(rs("Asset.from_multi"), ValueKind.ASSET)
    port_outputs(site, arguments)
    arguments.rename("group_name", "group")
    asset_functions.add_step(site, arguments, [("can_subset", "can_subset"), ("description", "description")])
    site.report(OBSERVED_APART, "rivers calls this function once for each asset that a run observes.")
    site.add_decorator(*compat("observation"))


@RULE.handles("ObserveResult")
def port_result(site: Site) -> None:
    site.swap(rs("Observation"))
    if site.call:
        port_methods(site, site.call)
        arguments = site.arguments(keywords="asset_key metadata data_version")
        if "asset_key" in arguments:
            arguments.replace("asset_key", "output_name", *compat("key("), arguments.piece("asset_key"), ")")
        if metadata := arguments.get("metadata"):
            site.edits.wrap(metadata, compat("metadata("))
