"""A failed run is retried from its failed step, and one that takes too long is ended."""

import time
from pathlib import Path

import dagster as dg
from probe import record

FILES = {"dagster.yaml": "run_retries: {enabled: true, max_retries: 1}\nrun_monitoring: {enabled: true}\n"}
RUNNING = dg.DefaultSensorStatus.RUNNING


class Source(dg.Config):
    name: str


@dg.asset
def extract() -> None:
    record("extract")


@dg.asset(deps=[extract])
def flaky(context: dg.AssetExecutionContext, config: Source) -> None:
    number = context.run.tags.get("dagster/retry_number")
    record("flaky", config.name, number or "", context.run.parent_run_id != context.run.root_run_id)
    if number != "2":
        raise ValueError("not yet")


@dg.asset(deps=[flaky])
def publish() -> None:
    record("publish")


@dg.asset
def hopeless() -> None:
    record("hopeless")
    raise ValueError("never")


@dg.asset
def endless() -> None:
    time.sleep(400)


chain = dg.define_asset_job("chain", [extract, flaky, publish], tags={"dagster/max_retries": "3"})
by_default = dg.define_asset_job("by_default", [hopeless])
slow = dg.define_asset_job("slow", [endless], tags={"dagster/max_runtime": 2, "dagster/max_retries": 0})


@dg.sensor(jobs=[chain, by_default, slow], minimum_interval_seconds=1, default_status=RUNNING)
def kick():
    if Path("go").exists():
        yield dg.RunRequest("1", dg.RunConfig(ops={"flaky": Source(name="ftp")}), job_name="chain")
        yield dg.RunRequest("2", job_name="by_default")
        yield dg.RunRequest("3", job_name="slow")


@dg.run_failure_sensor(monitored_jobs=[chain, by_default], minimum_interval_seconds=1, default_status=RUNNING)
def alert(context: dg.RunFailureSensorContext):
    record("alert", context.dagster_run.job_name)


DIFFERS = {"failed": "Dagster may end the run before its interrupted step records a failure."}
defs = dg.Definitions(
    assets=[extract, flaky, publish, hopeless, endless],
    jobs=[chain, by_default, slow],
    sensors=[kick, alert],
    executor=dg.in_process_executor,
)


def scenario(engine):
    from pathlib import Path

    engine.start()
    engine.settle()  # the failure sensor has begun to watch
    Path("go").touch()
    done = engine.settle(until=lambda records: len(records) >= 11)
    assert done.records == [
        ["alert", "by_default"],
        ["alert", "by_default"],
        ["alert", "chain"],
        ["alert", "chain"],
        ["extract"],
        ["flaky", "ftp", "", False],
        ["flaky", "ftp", "1", False],
        ["flaky", "ftp", "2", True],
        ["hopeless"],
        ["hopeless"],
        ["publish"],
    ]
    assert (done.runs, done.failed_runs) == (6, 5)
