"""Both passes through the hour that the clocks repeat are partitions of their own."""

import dagster as dg
from probe import record

NOW = "2026-10-25T02:30"
ZONE = "Europe/Oslo"
hours = dg.HourlyPartitionsDefinition("2026-03-01-00:00", timezone=ZONE)
with_offsets = dg.HourlyPartitionsDefinition("2026-03-01T00+0100", timezone=ZONE, fmt="%Y-%m-%dT%H%z")
sensor = dg.AutomationConditionSensorDefinition(
    "automation",
    target=dg.AssetSelection.all(),
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
)


@dg.asset(partitions_def=hours)
def readings(context: dg.AssetExecutionContext) -> str:
    return context.partition_time_window.start.isoformat()


@dg.asset(partitions_def=hours, automation_condition=dg.AutomationCondition.eager())
def totals(context: dg.AssetExecutionContext, readings: str) -> None:
    record(context.partition_key, readings)


@dg.asset(partitions_def=hours, backfill_policy=dg.BackfillPolicy.single_run())
def archive(context: dg.AssetExecutionContext) -> None:
    record(context.partition_keys)


@dg.asset(partitions_def=with_offsets)
def prices(context: dg.AssetExecutionContext) -> None:
    record(context.partition_key, context.partition_time_window.end)


defs = dg.Definitions([readings, totals, archive, prices], sensors=[sensor], executor=dg.in_process_executor)


def scenario(engine):
    night = ["2026-10-25-01:00", "2026-10-25-02:00", "2026-10-25-02:00+0100"]
    assert engine.backfill("archive", partitions=night).records == [[night]]
    second = engine.materialize("prices", partition="2026-10-25T02+0100")
    assert second.records == [["2026-10-25T02+0100", "2026-10-25T03:00:00+01:00"]]

    engine.start()
    engine.settle()
    runs = engine.materialize("readings", partition=night[2])
    assert runs.records == [[night[2], "2026-10-25T02:00:00+01:00"]]
    assert runs.materialized == [f"readings[{night[2]}]", f"totals[{night[2]}]"]
