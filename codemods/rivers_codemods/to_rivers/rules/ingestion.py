import ast

from rivers_codemods.integrations import ingestion
from rivers_codemods.integrations.model import Value
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.rules.assets import port_asset_methods
from rivers_codemods.to_rivers.rules.shared import integration_calls

RULE = Rewrite(
    "dlt, Sling and Airbyte",
    "Their decorators, resources and translators come from `compat.integrations`, which loads through "
    "`rivers.integrations` and keeps Dagster's keys. See "
    "[integrations.md](integrations.md#dlt-sling-and-airbyte).",
    """
    from dagster_dlt import DagsterDltResource, dlt_assets


    @dlt_assets(dlt_source=shop(), dlt_pipeline=pipeline("shop"), group_name="raw")
    def loaded(context: dg.AssetExecutionContext, loader: DagsterDltResource):
        yield from loader.run(context=context, write_disposition="replace")
    """,
)

_BY_SPELLING = {spelling: name for name in ingestion.NAMES for spelling in name.spellings}
_CONNECTION = Value("an Airbyte connection", "id name stream_prefix destination_id")


@RULE.handles(*(spelling for name in ingestion.DECORATORS for spelling in name.spellings))
def port_assets(site: Site) -> None:
    name = _BY_SPELLING[site.symbol.name]
    integration_calls.port_assets_decorator(site, name, *ingestion.DECORATORS[name])


@RULE.handles(*ingestion.AIRBYTE_ASSETS.spellings)
def port_airbyte_connections(site: Site) -> None:
    integration_calls.swap(site, ingestion.AIRBYTE_ASSETS, ValueKind.ASSET)
    site.project.resources.use(site.unit, ["airbyte"])
    arguments = site.arguments(keywords="workspace dagster_airbyte_translator connection_selector_fn")
    port_asset_methods(site, site.whole, depth=1)
    selector = arguments.get("connection_selector_fn")
    for function in site.index.values(selector) if selector else ():
        if not isinstance(function, ast.Lambda | ast.FunctionDef):
            raise Unsupported("its connection_selector_fn cannot be told from the source", selector)
        for connection in function.args.args[:1]:
            integration_calls.check_value(site.project, connection, _CONNECTION)


@RULE.handles(*ingestion.AIRBYTE_JOB[0].spellings)
def port_airbyte_job(site: Site) -> None:
    name, value = ingestion.AIRBYTE_JOB
    site.arguments("job_details")
    integration_calls.swap(site, name, None)
    integration_calls.check_value(site.project, site.whole, value)


@RULE.handles(*(spelling for name in ingestion.TYPES for spelling in name.spellings))
def port_type(site: Site) -> None:
    name = _BY_SPELLING[site.symbol.name]
    integration_calls.port_type(site, name, ingestion.TYPES[name])
