"""A dbt project on DuckDB, between Python assets: a translator, selections, partitions and tests."""

import json
from pathlib import Path

import dagster as dg
import duckdb
from dagster_dbt import (
    DagsterDbtTranslator,
    DbtCliResource,
    DbtProject,
    build_dbt_asset_selection,
    build_freshness_checks_from_dbt_assets,
    build_schedule_from_dbt_selection,
    dbt_assets,
    get_asset_key_for_model,
)
from probe import record

NEEDS = ("dagster_dbt",)

HERE = Path(__file__).parent
project = DbtProject(HERE / "shop", target="local")
dbt = DbtCliResource(project_dir=project, dbt_executable=HERE / "dbt")
if not project.manifest_path.exists():
    dbt.cli(["--quiet", "parse"], target_path=Path("target")).wait()


def sql(statement):
    with duckdb.connect(HERE / "shop.duckdb") as connection:
        return connection.execute(statement).fetchall()


class Translator(DagsterDbtTranslator):
    def get_asset_key(self, dbt_resource_props):
        key = super().get_asset_key(dbt_resource_props)
        return key.with_prefix("seeds") if dbt_resource_props["resource_type"] == "seed" else key


class Amount(dg.Config):
    second: str = "5"


@dg.asset(key=["landing", "orders"])
def orders(config: Amount) -> None:
    rows = f"('2026-01-01', 'EUR', 3), ('2026-01-02', 'EUR', {config.second})"
    sql(f"create or replace table orders as from (values {rows}) as rows(day, code, amount)")


@dbt_assets(manifest=project.manifest_path, exclude="tag:daily", dagster_dbt_translator=Translator())
def models(context: dg.AssetExecutionContext, dbt: DbtCliResource):
    build = dbt.cli(["build"], context=context)
    yield from build.stream()
    record(
        sorted(one["unique_id"].split(".")[2] for one in build.get_artifact("run_results.json")["results"])
    )


@dbt_assets(
    manifest=project.manifest_path,
    select="config.materialized:incremental",
    dagster_dbt_translator=Translator(),
    partitions_def=dg.DailyPartitionsDefinition("2026-01-01", end_date="2026-01-03"),
    required_resource_keys={"dbt"},
)
def daily_models(context):
    day = context.partition_time_window.start.strftime("%Y-%m-%d")
    yield from context.resources.dbt.cli(
        ["run", "--vars", json.dumps({"day": day})], context=context
    ).stream()
    record(sql("from main_marts.daily_revenue"))


@dg.asset(deps=[get_asset_key_for_model([models], "revenue")])
def report() -> int:
    return int(sql("from main_marts.revenue")[0][0])


everything = build_dbt_asset_selection([models], "tag:hourly").upstream() | dg.AssetSelection.assets(report)
staging = build_schedule_from_dbt_selection(
    [models], "staging", "0 2 * * *", "staged_orders", "revenue_covers_orders unique_staged_orders_code"
)
fresh = build_freshness_checks_from_dbt_assets(dbt_assets=[models])
only_tests = build_dbt_asset_selection([models], "unique_staged_orders_code") | dg.AssetSelection.checks(
    *fresh
)

defs = dg.Definitions(
    assets=[orders, models, daily_models, report],
    asset_checks=fresh,
    jobs=[dg.define_asset_job("everything", everything), dg.define_asset_job("tests", only_tests)],
    schedules=[staging],
    resources={"dbt": dbt},
    executor=dg.in_process_executor,
)


def scenario(engine):
    run = engine.run_job("everything")
    assert run.materialized == ["landing/orders", "marts/revenue", "report", "seeds/rates", "staged_orders"]
    assert run.values["report"] == 16
    assert run.checks == {
        "marts/revenue:freshness_check": True,
        "marts/revenue:revenue_covers_orders": True,
        "staged_orders:not_null_staged_orders_amount": True,
        "staged_orders:unique_staged_orders_code": False,
    }

    run = engine.run_job("tests")
    assert (run.materialized, run.records) == ([], [[["unique_staged_orders_code"]]])
    assert run.checks == {
        "marts/revenue:freshness_check": True,
        "staged_orders:unique_staged_orders_code": False,
    }

    run = engine.materialize("marts/daily_revenue", partition="2026-01-02")
    assert run.records == [[[["2026-01-02", 10]]]]

    engine.materialize("landing/orders", config={"ops": {"landing__orders": {"config": {"second": "null"}}}})
    run = engine.run_job("staging")
    assert (run.success, run.materialized) == (False, ["staged_orders"])
    assert run.checks == {"staged_orders:not_null_staged_orders_amount": False}
