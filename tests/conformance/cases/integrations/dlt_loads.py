"""A dlt source into DuckDB: run options, a subset, a transformer, an incremental cursor and a translator."""

import dagster as dg
import duckdb
from dagster_dlt import DagsterDltResource, DagsterDltTranslator, dlt_assets
from dagster_dlt.translator import DltResourceTranslatorData
from sources import DATABASE, pipeline, shop, web  # noqa: F401

NEEDS = ("dagster_dlt",)
EXAMPLE = "dlt, Sling and Airbyte"
# dagster-dlt damages a source's schema as it reads it, so a process can run that source only once.
EDITS = {'"replace")': '"replace", dlt_source=shop()).fetch_row_count()'}
ENV = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": "dlt"}


class Translator(DagsterDltTranslator):
    def get_asset_spec(self, data: DltResourceTranslatorData) -> dg.AssetSpec:
        return super().get_asset_spec(data).replace_attributes(key=["web", data.resource.name], deps=[])


@dlt_assets(dlt_source=web(), dlt_pipeline=pipeline("web"), dagster_dlt_translator=Translator())
def visits(context, loader: DagsterDltResource):
    yield from loader.run(context, dlt_source=web())


@dg.asset(deps=[loaded, visits])  # noqa: F821
def counts() -> list:
    with duckdb.connect(DATABASE) as connection:
        tables = ("orders", "lines", "visits")
        return [connection.execute(f"select count(*) from raw.{table}").fetchall()[0][0] for table in tables]


@dg.asset
def shop_orders() -> None:
    """The default dep of both of the shop's resources."""


defs = dg.Definitions(
    assets=[loaded, visits, counts, shop_orders],  # noqa: F821
    jobs=[dg.define_asset_job("below_orders", dg.AssetSelection.assets(shop_orders).downstream(1))],
    resources={"loader": DagsterDltResource()},
    executor=dg.in_process_executor,
)


def scenario(engine):
    assert engine.run_job("below_orders").materialized == ["dlt_shop_lines", "dlt_shop_orders", "shop_orders"]
    assert engine.materialize("web/visits").records == [["visits since", None]]
    run = engine.materialize("dlt_shop_lines", "web/visits", "counts")
    assert run.materialized == ["counts", "dlt_shop_lines", "web/visits"]
    assert (run.records, run.values["counts"]) == ([["visits since", 0]], [2, 2, 2])
