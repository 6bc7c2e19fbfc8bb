"""Under the `dagster-daemon` and `rivers dev` commands, with no shortcut, a sensor launches a run."""

import dagster as dg
from probe import record

COMMANDS = True


@dg.asset
def loaded(context: dg.AssetExecutionContext) -> int:
    record(context.run.tags["dagster/run_key"])
    return 1


@dg.sensor(target=loaded, minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
def inbox():
    return dg.RunRequest(run_key="first")


defs = dg.Definitions(assets=[loaded], sensors=[inbox], executor=dg.in_process_executor)


def scenario(engine):
    engine.start()
    assert engine.settle().records == [["first"]]
