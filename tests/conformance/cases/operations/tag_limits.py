"""A tag limit lets one run of each value go at a time, and holds back no other."""

import time
from pathlib import Path

import dagster as dg
from probe import record, recorded

FILES = {
    "dagster.yaml": """
concurrency:
  runs:
    tag_concurrency_limits:
      - {key: database, value: {applyLimitPerUniqueValue: true}, limit: 1}
      - {key: team, value: other, limit: 0}
"""
}


def alone(group: str) -> None:
    """The first run of each group waits for those of the others."""
    Path(group).mkdir()
    record(group)
    while len({name for (name,) in recorded()}) < 2:
        time.sleep(0.1)
    time.sleep(1.5)
    Path(group).rmdir()


@dg.asset
def load(context: dg.AssetExecutionContext) -> None:
    alone(context.run.tags["database"])


jobs = [dg.define_asset_job("loading", [load], tags={"team": "data"})]


@dg.sensor(jobs=jobs, minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
def inbox():
    for number in "12":
        for database in ("east", "west"):
            yield dg.RunRequest(database + number, job_name="loading", tags={"database": database})


defs = dg.Definitions(assets=[load], jobs=jobs, sensors=[inbox], executor=dg.in_process_executor)


def scenario(engine):
    engine.start()
    done = engine.settle(until=lambda records: len(records) == 4)
    assert (done.runs, done.failed_runs) == (4, 0)
