from datetime import UTC, datetime
from itertools import pairwise, takewhile

import pytest
from dagster._utils.schedules import get_latest_completed_cron_tick, schedule_execution_time_iterator

from rivers_dagster.cron import zone
from rivers_dagster.cron.clock_changes import clock_changes
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from tests.cron.clock_cases import CHANGES, CRONS

DAY = 86400


def stamp(text):
    return int(datetime.fromisoformat(text).timestamp())


@pytest.mark.parametrize(("timezone", "change"), CHANGES)
def test_ticks_equal_those_of_dagsters_scheduler(timezone, change):
    start, end = change - 2 * DAY + 1, change + 2 * DAY
    for cron in CRONS:
        real = (tick.timestamp() for tick in schedule_execution_time_iterator(start, cron, timezone))
        expected = list(takewhile(lambda tick: tick <= end, real))
        assert timetable(cron, timezone, Engine.DAGSTER).between(start, end) == expected, cron


@pytest.mark.parametrize(("timezone", "change"), CHANGES)
def test_ticks_equal_those_that_dagsters_conditions_see(timezone, change):
    moments = range(change - 3 * 3600 + 20, change + 3 * 3600, 900)
    for cron in CRONS:
        ours = timetable(cron, timezone, Engine.DAGSTER)
        for before, now in pairwise(moments):
            latest = get_latest_completed_cron_tick(cron, datetime.fromtimestamp(now, UTC), timezone)
            assert bool(ours.between(before, now)) == (latest.timestamp() >= before), (cron, now - change)


@pytest.mark.parametrize("engine", Engine)
@pytest.mark.parametrize(("timezone", "change"), CHANGES)
def test_the_three_lookups_agree(engine, timezone, change):
    for cron in CRONS[:17]:
        table = timetable(cron, timezone, engine)
        ticks = table.between(change - 2 * DAY, change + 2 * DAY)
        for tick, following in pairwise(ticks):
            assert table.after(tick) == table.after(following - 0.5) == following
            assert table.latest(tick) == table.latest(following - 0.5) == tick


def test_a_rare_cron_is_found_years_away():
    table = timetable("0 0 29 2 *", None, Engine.RIVERS)
    assert table.after(stamp("2028-03-01T00:00Z")) == stamp("2032-02-29T00:00Z")
    assert table.latest(stamp("2028-02-28T00:00Z")) == stamp("2024-02-29T00:00Z")


def test_a_cron_that_never_fires_has_no_ticks():
    table = timetable("0 0 31 4 *", None, Engine.RIVERS)
    now = stamp("2026-01-01T00:00Z")
    assert (table.after(now), table.latest(now), table.between(now, now + 400 * DAY)) == (None, None, [])


@pytest.mark.parametrize("timezone", sorted({name for name, _ in CHANGES}))
def test_clock_changes_are_found_to_the_second(timezone):
    expected = [moment for name, moment in CHANGES if name == timezone != "Asia/Kolkata"]
    assert (
        list(clock_changes(zone(timezone), stamp("2026-01-01T00:00Z"), stamp("2027-01-01T00:00Z")))
        == expected
    )
