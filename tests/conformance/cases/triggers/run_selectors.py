"""Run-status sensors that name a code location, or watch all of them."""

from pathlib import Path

import dagster as dg
from probe import record

RUNNING = dg.DefaultSensorStatus.RUNNING


@dg.asset
def pay() -> None:
    raise ValueError("card declined")


payments, refunds = dg.define_asset_job("payments", [pay]), dg.define_asset_job("refunds", [pay])


@dg.sensor(jobs=[payments, refunds], minimum_interval_seconds=1, default_status=RUNNING)
def kick():
    if Path("go").exists():
        yield dg.RunRequest("1", job_name="payments")
        yield dg.RunRequest("2", job_name="refunds")


@dg.run_failure_sensor(monitor_all_code_locations=True, minimum_interval_seconds=1, default_status=RUNNING)
def everywhere(context: dg.RunFailureSensorContext):
    record("everywhere", context.dagster_run.job_name)


@dg.run_failure_sensor(
    monitored_jobs=[
        dg.JobSelector(location_name=__name__, repository_name="__repository__", job_name="refunds")
    ],
    minimum_interval_seconds=1,
    default_status=RUNNING,
)
def one_job(context: dg.RunFailureSensorContext):
    record("one job", context.dagster_run.job_name)


@dg.run_status_sensor(
    run_status=dg.DagsterRunStatus.FAILURE,
    monitored_jobs=[
        dg.CodeLocationSelector(__name__),
        dg.RepositorySelector(location_name=__name__, repository_name="__repository__"),
    ],
    minimum_interval_seconds=1,
    default_status=RUNNING,
)
def one_location(context: dg.RunStatusSensorContext):
    record("one location", context.dagster_run.job_name)


defs = dg.Definitions(
    assets=[pay],
    jobs=[payments, refunds],
    sensors=[kick, everywhere, one_job, one_location],
    executor=dg.in_process_executor,
)


def scenario(engine):
    from pathlib import Path

    engine.start()
    engine.settle()  # the failure sensors have begun to watch
    Path("go").touch()
    done = engine.settle(until=lambda records: len(records) >= 5)
    assert [job for sensor, job in done.records if sensor == "one job"] == ["refunds"]
