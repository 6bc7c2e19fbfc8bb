"""The example under Dagster's daemon, with its triggers on and archives that keep publishing.

The clock jumps from one slot or delivery to the next. HISTORY_DAYS sets the number of days.
"""

import sys
from datetime import UTC, datetime

import dagster as dg

from tests.conformance.harness.forks import ROOT

NOW = "2026-01-30T01:20:00"

sys.path.insert(0, str(ROOT / "examples/omicidx/src"))
archive = __import__("omicidx_example.archive").archive
table = archive.accessions_table


class Published:
    def __iter__(self):
        return iter([f"pubmed{datetime.now(UTC):%m%d%H}"])


archive.PUBMED_FILES = Published()
archive.accessions_table = lambda: f"{table()}SRP{datetime.now(UTC):%m%d}\tMus musculus\n"

example = __import__("omicidx_example.definitions").definitions.defs
for schedule in example.get_repository_def().schedule_defs:
    schedule._default_status = dg.DefaultScheduleStatus.RUNNING
for sensor in example.sensors:
    sensor._default_status = dg.DefaultSensorStatus.RUNNING

defs = dg.Definitions(
    assets=example.assets,
    schedules=example.get_repository_def().schedule_defs,
    sensors=example.sensors,
    resources=example.resources,
    executor=dg.in_process_executor,
)
del example


def scenario(engine):
    import os
    import time
    from datetime import UTC, datetime, timedelta

    def move_to(moment):
        ticks = len(engine._ticks("automation_sensor"))
        engine.set_time(moment.isoformat())
        engine.wait_for(lambda: len(engine._ticks("automation_sensor")) > ticks)

    def settle():
        """Go on from one evaluation to the next, until two in a row have found nothing to do."""
        quiet = 0
        while quiet < 2:
            runs = engine._run_ids()
            engine.wait_for(lambda: not engine._is_busy())
            move_to(datetime.fromtimestamp(time.time() + 30, UTC))
            quiet = quiet + 1 if engine._run_ids() == runs else 0

    engine.start()
    engine.wait_for(lambda: all(map(engine._ticks, engine._sensors())))
    settle()
    for day in range(int(os.environ.get("HISTORY_DAYS", "1"))):
        for hour in (0, 2, 3, 3.5, 4, 5, 6):
            moment = datetime(2026, 1, 30, tzinfo=UTC) + timedelta(days=day, hours=hour, seconds=1)
            if moment.timestamp() > time.time():
                move_to(moment)
                # No jump may come between an event and the evaluation that sees it.
                engine.wait_for(lambda days=day + (hour >= 2): len(engine._ticks("daily_extract")) >= days)
                settle()
    assert engine._run_ids()
