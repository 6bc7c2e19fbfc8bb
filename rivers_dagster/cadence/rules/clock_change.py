"""A slot at a time of day that the clocks skip or repeat."""

from datetime import UTC, datetime
from functools import lru_cache

from rivers_dagster.cadence.intent import Slot
from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import DAY, listed
from rivers_dagster.cron import CronError, parse, rewrite, zone
from rivers_dagster.cron.clock_changes import clock_changes
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule, Severity

RULE = Rule("clock-change", Severity.WARNING, "A slot falls in an hour that the clocks skip or repeat.")

_ADVICE = "Choose a time outside that hour, or write the cron in UTC."


def check(study: Study, key: str) -> Problem | None:
    pace = study.slotted(key)
    for slot in pace.slots if pace else ():
        hourly = len(parse(slot.cron, study.engine).hours) == 24
        # A scenario that names its dates asks about those. Otherwise the coming year is fair to ask about.
        end = study.end if study.given.start or hourly else max(study.end, study.start + 366 * DAY)
        if lines := _surprises(slot, study.engine, int(study.start), int(end)):
            return Problem(RULE, key, (f"{key} {study.describe(key)}.", *lines), advice=_ADVICE)
    return None


@lru_cache(maxsize=4096)
def _surprises(slot: Slot, engine: Engine, start: int, end: int) -> tuple[str, ...]:
    changes = clock_changes(zone(slot.timezone), start, end)
    return tuple(filter(None, (_surprise(slot, engine, change) for change in changes)))


def _surprise(slot: Slot, engine: Engine, change: int) -> str | None:
    timezone = zone(slot.timezone)
    before, after = (datetime.fromtimestamp(change + offset, timezone).utcoffset() for offset in (-1, 0))
    assert before is not None and after is not None
    old, shift = int(before.total_seconds()), int((after - before).total_seconds())
    # The wall-clock times that are skipped or repeated, read as if they were in UTC.
    low, high = sorted((change + old, change + old + shift))
    walls = timetable(slot.cron, None, engine).between(low - 1, high - 1)
    fires = _fires(slot, engine, engine, change, shift)
    hourly = len(parse(slot.cron, engine).hours) == 24
    if (
        not walls
        or (hourly and engine is Engine.DAGSTER)
        or (shift > 0 and walls == [low] and fires == [change])
    ):
        return None
    text = f"{engine.display} fires {_at(fires)}"
    try:
        others = _fires(slot, engine, engine.other, change, shift)
        text += f", and {engine.other.display} {'does too' if others == fires else _at(others)}"
    except CronError:
        pass  # The other engine cannot express this cron, so there is nothing to compare.
    day = datetime.fromtimestamp(walls[0], UTC)
    verb = "skip" if shift > 0 else "repeat"
    return f"On {day.day} {day:%b %Y} the clocks {verb} {_clocks(walls)} {slot.timezone}: {text}."


def _fires(slot: Slot, source: Engine, engine: Engine, change: int, shift: int) -> list[int]:
    table = timetable(rewrite(slot.cron, source, engine), slot.timezone, engine)
    return table.between(change + min(shift, 0) - 1, change + abs(shift) - 1)


def _clocks(moments: list[int]) -> str:
    return listed([f"{datetime.fromtimestamp(each, UTC):%H:%M}" for each in moments])


def _at(moments: list[int]) -> str:
    return f"at {_clocks(moments)} UTC" if moments else "not at all"
