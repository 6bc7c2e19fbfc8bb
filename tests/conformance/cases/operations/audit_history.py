"""The audit reads the same history from each engine, and its replay reproduces what the conditions did."""

import dagster as dg

REGIONS = dg.StaticPartitionsDefinition(["north", "south-east"])


@dg.asset(key_prefix="shop", partitions_def=REGIONS)
def orders() -> None: ...


@dg.asset(deps=[orders], partitions_def=REGIONS, automation_condition=dg.AutomationCondition.eager())
def totals() -> None: ...


@dg.asset(deps=[totals], automation_condition=dg.AutomationCondition.eager())
def report() -> None:
    raise RuntimeError("The printer is out of paper.")


defs = dg.Definitions(
    assets=[orders, totals, report],
    sensors=[
        dg.AutomationConditionSensorDefinition(
            "automation",
            target="*",
            default_status=dg.DefaultSensorStatus.RUNNING,
            minimum_interval_seconds=1,
        )
    ],
    executor=dg.in_process_executor,
)


def scenario(engine):
    from rivers_dagster.cadence import examine

    engine.start()
    engine.settle()
    for region in ("north", "south-east"):
        engine.materialize("shop/orders", partition=region)

    target, source = (
        (engine.repository, engine.instance) if engine.route == "dagster" else (engine.repo, engine.storage)
    )
    history = examine(target, {"days": 0.1}, ignore="*", history=source).history

    regions = [(False, ("north",)), (False, ("south-east",))]
    runs = {key: [(run.failed, run.partitions) for run in each.runs] for key, each in history.assets.items()}
    assert runs == {"shop/orders": regions, "totals": regions, "report": [(True, ())]}
    assert (history.requests, history.reproduced, history.extra) == (3, 3, 0)
