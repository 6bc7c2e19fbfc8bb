"""A check with partitions reads one partition, and a condition sees its result for each."""

import dagster as dg
from probe import record

Condition = dg.AutomationCondition
days = dg.DailyPartitionsDefinition("2026-01-01", "2026-01-04")
sensor = dg.AutomationConditionSensorDefinition(
    "automation",
    target=dg.AssetSelection.all(),
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
)


@dg.asset(partitions_def=days)
def sales(context: dg.AssetExecutionContext) -> int:
    return int(context.partition_key[-1])


@dg.asset_check(asset=sales, partitions_def=days, blocking=True)
def is_odd(context: dg.AssetCheckExecutionContext, sales) -> dg.AssetCheckResult:
    record(sales, context.partition_keys, context.partition_time_window.end, context.retry_number)
    return dg.AssetCheckResult(passed=sales % 2 == 1)


@dg.asset(
    partitions_def=days,
    deps=[sales],
    automation_condition=Condition.any_deps_match(
        Condition.any_checks_match(Condition.check_failed())
    ).newly_true(),
)
def quarantine() -> None: ...


defs = dg.Definitions(
    assets=[sales, quarantine], asset_checks=[is_odd], sensors=[sensor], executor=dg.in_process_executor
)


def scenario(engine):
    engine.start()
    engine.settle()
    odd, even = (engine.materialize("sales", partition=f"2026-01-0{day}") for day in (1, 2))
    assert odd.records == [[1, ["2026-01-01"], "2026-01-02T00:00:00+00:00", 0]]
    assert (odd.materialized, odd.failed_runs) == (["sales[2026-01-01]"], 0)
    assert (even.materialized, even.failed_runs) == (["quarantine[2026-01-02]", "sales[2026-01-02]"], 1)
