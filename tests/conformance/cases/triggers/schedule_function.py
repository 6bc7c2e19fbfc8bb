"""A schedule's function sees its tick's time, in the schedule's zone."""

import dagster as dg
from probe import record

NOW = "2026-01-05T00:00"


@dg.asset
def report(context: dg.AssetExecutionContext) -> None:
    record(context.run.tags["at"], context.run.tags["dagster/schedule_name"])


@dg.schedule(
    job=dg.define_asset_job("refresh", [report]),
    cron_schedule="0 3 * * *",
    execution_timezone="Europe/Oslo",
    default_status=dg.DefaultScheduleStatus.RUNNING,
)
def nightly(context: dg.ScheduleEvaluationContext):
    return dg.RunRequest(tags={"at": context.scheduled_execution_time.isoformat()})


defs = dg.Definitions(assets=[report], schedules=[nightly])


def scenario(engine):
    assert engine.tick("2026-01-05T02:00", "nightly").records == [["2026-01-05T03:00:00+01:00", "nightly"]]
