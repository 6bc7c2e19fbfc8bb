"""Sensors that follow the event log by id: of runs, of all assets, and of some."""

import dagster as dg
from probe import record

RUNNING = dg.DefaultSensorStatus.RUNNING
shops = dg.StaticPartitionsDefinition(["north", "south"])


@dg.asset(partitions_def=shops)
def orders() -> None: ...


@dg.asset(partitions_def=shops)
def refunds() -> None: ...


@dg.asset(partitions_def=shops)
def net(context: dg.AssetExecutionContext) -> None:
    record("net", context.partition_key)


@dg.sensor(minimum_interval_seconds=1, default_status=RUNNING)
def exporter(context: dg.SensorEvaluationContext):
    wanted = dg.EventRecordsFilter(
        dg.DagsterEventType.ASSET_MATERIALIZATION, after_cursor=int(context.cursor or 0)
    )
    for each in context.instance.get_event_records(wanted, limit=2, ascending=True):
        record("exported", each.asset_key.path, each.partition_key)
        context.update_cursor(str(each.storage_id))


@dg.sensor(minimum_interval_seconds=1, default_status=RUNNING)
def metrics(context: dg.SensorEvaluationContext):
    page = context.instance.fetch_run_status_changes(
        dg.DagsterEventType.RUN_SUCCESS, 10, context.cursor, True
    )
    for each in page.records:
        record("succeeded", context.instance.get_run_by_id(each.run_id).tags["dagster/partition"])
    context.update_cursor(page.cursor)


@dg.multi_asset_sensor(
    monitored_assets=[orders.key, refunds.key],
    job=dg.define_asset_job("netting", [net]),
    minimum_interval_seconds=1,
    default_status=RUNNING,
)
def both(context: dg.MultiAssetSensorEvaluationContext):
    for shop, records in context.latest_materialization_records_by_partition_and_asset().items():
        if set(records.keys()) == set(context.asset_keys):
            context.advance_cursor(records)
            yield dg.RunRequest(partition_key=shop)


@dg.multi_asset_sensor(
    monitored_assets=dg.AssetSelection.assets(refunds), minimum_interval_seconds=1, default_status=RUNNING
)
def latest(context: dg.MultiAssetSensorEvaluationContext):
    for key, found in context.latest_materialization_records_by_key().items():
        if found:
            record("latest", key.path, found.partition_key, context.all_partitions_materialized(key))
            context.advance_all_cursors()
    return dg.SkipReason("Dagster keeps the old cursor if the function returns None.")


@dg.multi_asset_sensor(monitored_assets=[orders.key], minimum_interval_seconds=1, default_status=RUNNING)
def returns_nothing(context: dg.MultiAssetSensorEvaluationContext):
    if not context.latest_materialization_records_by_key()[orders.key]:
        record("the cursor has moved")
    context.advance_all_cursors()


sensors = [exporter, metrics, both, latest, returns_nothing]
defs = dg.Definitions(assets=[orders, refunds, net], sensors=sensors, executor=dg.in_process_executor)


def scenario(engine):
    engine.materialize("orders", partition="north")
    engine.materialize("orders", partition="south")
    engine.materialize("refunds", partition="south")
    engine.start()
    first = engine.settle(until=lambda records: len(records) >= 10).records
    assert [each for each in first if each[0] == "net"] == [["net", "south"]]
    engine.kill()
    engine.materialize("refunds", partition="north")
    engine.start()
    assert engine.settle(until=lambda records: len(records) >= 6).records == [
        ["exported", ["net"], "north"],
        ["exported", ["refunds"], "north"],
        ["latest", ["refunds"], "north", True],
        ["net", "north"],
        ["succeeded", "north"],
        ["succeeded", "north"],
    ]
