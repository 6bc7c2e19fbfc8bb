"""An update in the daemon's first seconds is followed, and so is one made while the daemon is down."""

import time

import dagster as dg

Condition = dg.AutomationCondition
sensor = dg.AutomationConditionSensorDefinition(
    "automation",
    target=dg.AssetSelection.all(),
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
)


@dg.asset
def upload() -> None:
    time.sleep(3)  # so that the conditions have had their first tick, on either engine


@dg.asset(deps=[upload], automation_condition=Condition.eager())
def parsed() -> None: ...


@dg.sensor(target=upload, minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
def inbox():
    return dg.RunRequest(run_key="waiting")


defs = dg.Definitions(assets=[upload, parsed], sensors=[inbox, sensor], executor=dg.in_process_executor)


def scenario(engine):
    engine.start()
    assert engine.settle().materialized == ["parsed", "upload"]
    engine.kill()
    assert engine.materialize("upload").materialized == ["upload"]
    engine.start()
    assert engine.settle().materialized == ["parsed"]
