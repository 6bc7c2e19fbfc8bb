"""The limit in `dagster.yaml` and the priority in a tag decide the order of runs, each on a fresh import."""

import time

import dagster as dg
from probe import record

ENV = {"MOST_RUNS": "1"}
FILES = {
    "dagster.yaml": """
run_coordinator:
  module: dagster._core.run_coordinator
  class: QueuedRunCoordinator
  config:
    max_concurrent_runs: {env: MOST_RUNS}
"""
}
QUEUED = dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED])
SEEN = []


@dg.asset
def export(context: dg.AssetExecutionContext) -> None:
    SEEN.append(name := context.run.tags["dagster/run_key"])
    record("start", name, len(SEEN))
    while name == "first" and context.instance.get_runs_count(QUEUED) < 3:
        time.sleep(0.1)
    record("end", name)


usual = dg.define_asset_job("usual", [export])
urgent = dg.define_asset_job("urgent", [export], tags={"dagster/priority": "5"})


@dg.sensor(jobs=[usual, urgent], minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
def inbox(context: dg.SensorEvaluationContext):
    yield dg.RunRequest("first", job_name="usual")
    if context.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
        yield dg.RunRequest("low", job_name="usual", tags={"dagster/priority": "-1"})
        yield dg.RunRequest("plain", job_name="usual")
        yield dg.RunRequest("high", job_name="urgent")


defs = dg.Definitions(assets=[export], jobs=[usual, urgent], sensors=[inbox], executor=dg.in_process_executor)


def scenario(engine):
    engine.start()
    order = engine.settle(until=lambda records: len(records) == 8).ordered
    names = ("first", "high", "plain", "low")
    assert order == [each for name in names for each in (["start", name, 1], ["end", name])]
