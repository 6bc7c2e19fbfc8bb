from rivers_codemods.integrations import dbt
from rivers_codemods.integrations.model import SPEC
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.analysis.usage import KEY_ATTRIBUTES, keep_key_text, port_methods
from rivers_codemods.to_rivers.rules.jobs import port_selection_methods
from rivers_codemods.to_rivers.rules.shared import integration_calls, triggers

RULE = Rewrite(
    "dbt",
    "`@dbt_assets`, its resource, project and translator come from `compat.integrations.dbt`, which runs dbt "
    "through `rivers.integrations.dbt` and keeps Dagster's keys and checks. See "
    "[integrations.md](integrations.md#dbt).",
    """
    from dagster_dbt import DbtCliResource, DbtProject, build_dbt_asset_selection, dbt_assets

    project = DbtProject("analytics")


    @dbt_assets(manifest=project.manifest_path)
    def models(context: dg.AssetExecutionContext, dbt: DbtCliResource):
        yield from dbt.cli(["build"], context=context).stream()


    hourly = dg.define_asset_job("hourly", build_dbt_asset_selection([models], "tag:hourly"))
    """,
)

_SELECTION = "manifest select exclude selector dagster_dbt_translator project"
_OPTIONS = (
    "name io_manager_key partitions_def backfill_policy op_tags required_resource_keys retry_policy pool"
)
_PRIVATE_METADATA = ("dagster_dbt/manifest", "dagster_dbt/dagster_dbt_translator")
_BY_SPELLING = {spelling: name for name in dbt.NAMES for spelling in name.spellings}


@RULE.handles(*dbt.ASSETS.spellings)
def port_assets(site: Site) -> None:
    integration_calls.port_assets_decorator(site, dbt.ASSETS, f"{_SELECTION} {_OPTIONS}", [dbt.RESOURCE])
    for name in _PRIVATE_METADATA:
        if any(module.mentions(name) for module in site.index.modules.values()):
            raise Unsupported(f"the project reads the metadata entry {name}, which only dagster-dbt writes")


@RULE.handles(*dbt.SPECS.spellings)
def port_specs(site: Site) -> None:
    integration_calls.swap(site, dbt.SPECS, ValueKind.EXTERNAL_ASSET)
    site.arguments(keywords=_SELECTION)
    port_methods(site, site.whole, " ".join([SPEC.attributes, *SPEC.methods]), depth=1)


@RULE.handles(*dbt.SELECTION.spellings, *dbt.MANIFEST_SELECTION.spellings)
def port_selection(site: Site) -> None:
    integration_calls.swap(site, _BY_SPELLING[site.symbol.name], ValueKind.SELECTION)
    if site.call is None:
        raise Unsupported(f"{site.symbol.name} is used without being called")
    port_selection_methods(site)


@RULE.handles(*dbt.SCHEDULE.spellings)
def port_schedule(site: Site) -> None:
    integration_calls.swap(site, dbt.SCHEDULE, ValueKind.SCHEDULE)
    site.arguments(
        "dbt_assets job_name cron_schedule dbt_select dbt_exclude dbt_selector schedule_name tags config "
        "execution_timezone default_status"
    )
    port_methods(site, site.whole, "name cron_schedule job_name")
    triggers.report_if_stopped(site)


@RULE.handles(*dbt.FRESHNESS.spellings)
def port_freshness_checks(site: Site) -> None:
    integration_calls.swap(site, dbt.FRESHNESS, ValueKind.CHECK)
    site.arguments(keywords="dbt_assets")
    port_methods(site, site.whole, depth=1)


@RULE.handles(*dbt.SOURCE_KEY.spellings, *dbt.SOURCE_KEYS.spellings)
def port_source_key(site: Site) -> None:
    name = _BY_SPELLING[site.symbol.name]
    site.arguments("dbt_assets source_name")
    integration_calls.swap(site, name, ValueKind.KEY)
    port_methods(site, site.whole, KEY_ATTRIBUTES, depth=int(name is dbt.SOURCE_KEYS))
    keep_key_text(site.project, site.whole, int(name is dbt.SOURCE_KEYS))


@RULE.handles(*(spelling for name in (*dbt.PLAIN, dbt.METADATA, dbt.ERROR) for spelling in name.spellings))
def port_name(site: Site) -> None:
    name = _BY_SPELLING[site.symbol.name]
    if name is dbt.ERROR and site.call and site.call.keywords:
        raise Unsupported("rivers' DbtError takes only a message")
    if name is dbt.ERROR:
        integration_calls.follow_resources(site, [dbt.RESOURCE])
    integration_calls.swap(site, name, None if name in dbt.PLAIN else ValueKind.OTHER)


@RULE.handles(*(spelling for name in dbt.TYPES for spelling in name.spellings))
def port_type(site: Site) -> None:
    name = _BY_SPELLING[site.symbol.name]
    integration_calls.port_type(site, name, dbt.TYPES[name])
