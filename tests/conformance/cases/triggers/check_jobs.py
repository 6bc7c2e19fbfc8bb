"""Jobs that choose their checks, the checks that read an asset's history, and the freshness sensor."""

from datetime import timedelta

import dagster as dg
import pandas as pd
from dagster_pandas.data_frame import create_table_schema_metadata_from_dataframe
from probe import record, recorded

NOW = "2026-01-05T12:00"
NEEDS = ["dagster_pandas"]
Selection = dg.AssetSelection


@dg.asset
def orders():
    record("orders")
    count = recorded().count(["orders"])
    columns = [dg.TableColumn("id", "int"), dg.TableColumn("note")][: 1 + (count > 2)]
    frame = pd.DataFrame({column.name: [1] for column in columns})
    source = dg.TableColumnDep(dg.AssetKey("daily"), "id")
    entries = {
        "rows": count,
        "dagster/column_schema": create_table_schema_metadata_from_dataframe(frame),
        "dagster/column_lineage": dg.TableColumnLineage({"id": [source]}),
        "sample": dg.MetadataValue.table([dg.TableRecord({"id": 1})], schema=dg.TableSchema(columns[:1])),
    }
    return dg.Output([count], metadata=entries)


@dg.asset(partitions_def=dg.DailyPartitionsDefinition("2026-01-01"))
def daily() -> None: ...


@dg.asset_check(asset=orders)
def has_rows(orders):
    record("has_rows", orders)
    return dg.AssetCheckResult(passed=True)


fresh = [
    *dg.build_last_update_freshness_checks(assets=[orders], lower_bound_delta=timedelta(hours=1)),
    *dg.build_time_partition_freshness_checks(assets=[daily], deadline_cron="0 6 * * *"),
]
watch = dg.build_sensor_for_freshness_checks(
    freshness_checks=fresh, minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING
)
defs = dg.Definitions(
    assets=[orders, daily],
    asset_checks=[
        has_rows,
        *fresh,
        *dg.build_metadata_bounds_checks(assets=[orders], metadata_key="rows", max_value=2),
        *dg.build_column_schema_change_checks(assets=[orders]),
    ],
    jobs=[
        dg.define_asset_job("unchecked", Selection.assets(orders).without_checks()),
        dg.define_asset_job("all_but_one", Selection.assets(orders) - Selection.checks(has_rows)),
        dg.define_asset_job("one", Selection.checks(has_rows)),
        dg.define_asset_job("of_daily", Selection.checks_for_assets(daily)),
        dg.define_asset_job("every", Selection.all_asset_checks()),
    ],
    sensors=[watch],
    executor=dg.in_process_executor,
)


def scenario(engine):
    def verdicts(outcome):
        return {name.removeprefix("orders:").partition("_")[0]: one for name, one in outcome.checks.items()}

    assert verdicts(engine.run_job("of_daily")) == {"daily:freshness": False}
    assert engine.run_job("unchecked").checks == {}
    assert engine.run_job("one").records == [["has_rows", [1]]]
    assert verdicts(engine.run_job("all_but_one")) == {"freshness": True, "rows": True, "column": True}
    assert verdicts(engine.run_job("all_but_one")) == {"freshness": True, "rows": False, "column": False}
    assert verdicts(engine.materialize("daily", partition="2026-01-04")) == {"daily:freshness": True}
    outcome = engine.run_job("every")
    assert (outcome.materialized, sum(outcome.checks.values()), len(outcome.checks)) == ([], 3, 5)
    engine.start()
    assert engine.settle().checks == {}
    assert verdicts(engine.tick("2026-01-05T14:00")) == {"freshness": False}
