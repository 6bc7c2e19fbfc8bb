"""A total waits for every shop, a late day rebuilds its old month, and stock follows the day before."""

import dagster as dg
from probe import record

Condition = dg.AutomationCondition
sensor = dg.AutomationConditionSensorDefinition(
    "automation",
    target=dg.AssetSelection.all(),
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
NOW = "2026-03-10T12:00"
ANY_WINDOW = Condition.eager().without(Condition.in_latest_time_window())
LAST_DAYS = dg.DailyPartitionsDefinition("2026-03-07")
DAY_BEFORE = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)


@dg.asset(partitions_def=dg.StaticPartitionsDefinition(["leeds", "york"]))
def shop() -> None: ...


@dg.asset(deps=[shop], automation_condition=Condition.eager())
def company() -> None: ...


@dg.asset(partitions_def=dg.DailyPartitionsDefinition("2026-01-30", end_date="2026-02-01"))
def meter() -> None: ...


@dg.asset(
    partitions_def=dg.MonthlyPartitionsDefinition("2026-01-01", end_date="2026-02-01"),
    deps=[dg.AssetDep(meter, partition_mapping=dg.TimeWindowPartitionMapping())],
    automation_condition=ANY_WINDOW,
)
def bill() -> None: ...


@dg.asset(partitions_def=LAST_DAYS)
def deliveries() -> None: ...


@dg.asset(
    partitions_def=LAST_DAYS,
    deps=[deliveries, dg.AssetDep("stock", partition_mapping=DAY_BEFORE)],
    automation_condition=ANY_WINDOW,
)
def stock(context: dg.AssetExecutionContext) -> None:
    record(context.partition_key)


defs = dg.Definitions(
    assets=[shop, company, meter, bill, deliveries, stock], sensors=[sensor], executor=dg.in_process_executor
)


def scenario(engine):
    def follows(asset, partition):
        made = engine.materialize(asset, partition=partition).materialized
        return [each for each in made if not each.startswith(asset)]

    engine.start()
    assert engine.settle().materialized == []
    assert [follows("shop", key) for key in ("york", "leeds")] == [[], ["company"]]
    month = ["bill[2026-01-01]"]
    assert [follows("meter", f"2026-01-{day}") for day in (30, 31, 30)] == [[], month, month]
    assert follows("deliveries", "2026-03-08") == []
    assert engine.materialize("deliveries", partition="2026-03-07").ordered == [
        ["2026-03-07"],
        ["2026-03-08"],
    ]
