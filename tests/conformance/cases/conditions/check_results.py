"""A child waits while its parent's blocking check fails, and another runs only then."""

import dagster as dg
from probe import record, recorded

Condition = dg.AutomationCondition
sensor = dg.AutomationConditionSensorDefinition(
    "automation",
    target=dg.AssetSelection.all(),
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
    run_tags={"team": "books"},
)


@dg.asset
def journal() -> None:
    record("journal")


@dg.asset_check(asset=journal, blocking=True)
def adds_up() -> dg.AssetCheckResult:
    return dg.AssetCheckResult(passed=recorded().count(["journal"]) != 2)


@dg.asset(
    deps=[journal], automation_condition=Condition.eager() & Condition.all_deps_blocking_checks_passed()
)
def published(context: dg.AssetExecutionContext) -> None:
    record(
        context.run.tags["team"],
        context.run.tags["dagster/sensor_name"],
        context.run.tags["dagster/auto_materialize"],
    )


@dg.asset(
    deps=[journal],
    automation_condition=Condition.any_deps_match(
        Condition.any_checks_match(Condition.check_failed())
    ).newly_true(),
)
def quarantine() -> None: ...


defs = dg.Definitions(
    assets=[journal, published, quarantine],
    asset_checks=[adds_up],
    sensors=[sensor],
    executor=dg.in_process_executor,
)


def scenario(engine):
    engine.start()
    engine.settle()
    first, second, third = (engine.materialize("journal") for _ in range(3))
    assert first.records == [["books", "automation", "true"], ["journal"]]
    assert first.materialized == third.materialized == ["journal", "published"]
    assert second.materialized == ["journal", "quarantine"]
