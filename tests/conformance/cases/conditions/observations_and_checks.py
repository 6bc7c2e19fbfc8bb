"""A source is observed and a check is run on a cron. Only a new data version of the source is an update."""

import dagster as dg
from probe import record

NEEDS_DAGSTER = "1.13"  # 1.12 also runs the check that was not requested
Condition = dg.AutomationCondition
sensor = dg.AutomationConditionSensorDefinition(
    "automation",
    target=dg.AssetSelection.all(include_sources=True),
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
NOW = "2026-01-05T00:59"


@dg.observable_source_asset(automation_condition=dg.AutomationCondition.cron_tick_passed("0 * * * *"))
def feed() -> dg.DataVersion:
    record("feed")
    return dg.DataVersion("unchanged")


@dg.asset(deps=[feed], automation_condition=Condition.eager())
def copy() -> None:
    record("copy")


@dg.asset_check(asset=copy, automation_condition=Condition.cron_tick_passed("0 2 * * *"))
def complete() -> dg.AssetCheckResult:
    record("complete")
    return dg.AssetCheckResult(passed=True)


@dg.asset_check(asset=copy)
def sorted_by_day() -> dg.AssetCheckResult:
    record("sorted")
    return dg.AssetCheckResult(passed=True)


defs = dg.Definitions(
    assets=[feed, copy],
    asset_checks=[complete, sorted_by_day],
    sensors=[sensor],
    executor=dg.in_process_executor,
)


def scenario(engine):
    engine.start()
    assert engine.settle().records == []
    engine.set_time("2026-01-05T01:00:05")
    assert engine.settle().records == [["copy"], ["feed"], ["sorted"]]
    engine.set_time("2026-01-05T02:00:05")
    assert engine.settle().records == [["complete"], ["feed"]]
