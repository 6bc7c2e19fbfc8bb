"""The example of conditions: the report runs when its cron has ticked, and not before."""

import dagster as dg

EXAMPLE = "Conditions"
NOW = "2026-01-05T02:00"
sensor = dg.AutomationConditionSensorDefinition(
    "automation", target="*", minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING
)
defs = dg.Definitions(assets=[report], sensors=[sensor], executor=dg.in_process_executor)


def scenario(engine):
    engine.start()
    assert engine.settle().materialized == []
    engine.set_time("2026-01-05T03:00:05")
    assert engine.settle().materialized == ["report"]
