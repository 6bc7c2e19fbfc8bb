"""After downtime a schedule makes up its last tick, and a sensor keeps its interval."""

import dagster as dg
from probe import record

NOW = "2026-03-07T11:10:00Z"


@dg.asset
def report(context: dg.AssetExecutionContext) -> None:
    record(context.run.tags["dagster/schedule_name"], context.run.tags[".dagster/scheduled_execution_time"])


job = dg.define_asset_job("reporting", [report])
ON = dg.DefaultScheduleStatus.RUNNING
noon = dg.ScheduleDefinition(name="noon", job=job, cron_schedule="0 12 * * *", default_status=ON)
# On 8 March the clocks of New York skip this time.
night = dg.ScheduleDefinition(
    name="night",
    job=job,
    cron_schedule="30 2 * * *",
    execution_timezone="America/New_York",
    default_status=ON,
)


@dg.sensor(minimum_interval_seconds=86400, default_status=dg.DefaultSensorStatus.RUNNING)
def daily(context: dg.SensorEvaluationContext):
    last = context.last_tick_completion_time
    record("daily", last and int(last // 3600))


defs = dg.Definitions(
    assets=[report], schedules=[noon, night], sensors=[daily], executor=dg.in_process_executor
)


def scenario(engine):
    engine.start()
    assert engine.settle(until=len).records == [["daily", None]]
    engine.kill()
    engine.set_time("2026-03-08T07:10:00Z")
    engine.start()
    assert engine.settle(until=lambda records: len(records) >= 2).records == [
        ["night", "2026-03-08T07:00:00+00:00"],
        ["noon", "2026-03-07T12:00:00+00:00"],
    ]
    engine.kill()
    engine.set_time("2026-03-11T05:00:00Z")
    engine.start()
    assert engine.settle(until=lambda records: len(records) >= 3).records == [
        ["daily", 492467],
        ["night", "2026-03-10T06:30:00+00:00"],
        ["noon", "2026-03-10T12:00:00+00:00"],
    ]
