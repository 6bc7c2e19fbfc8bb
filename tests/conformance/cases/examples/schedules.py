"""The example of schedules, with the plain one switched on."""

import dagster as dg
from probe import record

EXAMPLE = "Schedules"
EDITS = {'"UTC"': '"UTC", default_status=dg.DefaultScheduleStatus.RUNNING'}
NOW = "2026-01-05T01:59"


@dg.asset
def report(context: dg.AssetExecutionContext) -> None:
    record(context.run.tags["dagster/schedule_name"], context.run.tags.get("dagster/run_key"))


defs = dg.Definitions(assets=[report], schedules=[nightly, often], executor=dg.in_process_executor)


def scenario(engine):
    assert engine.tick("2026-01-05T02:00", "refresh_schedule").records == [["refresh_schedule", None]]
    assert engine.tick("2026-01-05T02:05", "often").records == [["often", "2026-01-05T02:05:00+00:00"]]
