"""Comparing jobs, schedules and sensors."""

import re
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

from rivers_dagster.conditions.pruning import can_request
from rivers_dagster.cron import parse
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Graph, Schedule, Sensor
from rivers_dagster.verification.differences import difference
from rivers_dagster.verification.wording import lost_and_gained, moment, some

JOB_DIFFERS = Rule("job-differs", Severity.ERROR, "A job is missing, or selects other assets.")
SCHEDULE_DIFFERS = Rule(
    "schedule-differs", Severity.ERROR, "A schedule is missing or new, or its ticks, assets or status differ."
)
CLOCK_CHANGE_DIFFERS = Rule(
    "schedule-clock-change", Severity.WARNING, "A schedule fires at another moment when the clocks change."
)
SENSOR_DIFFERS = Rule(
    "sensor-differs", Severity.ERROR, "A sensor is missing or new, or its interval, assets or status differ."
)
AUTOMATION_STOPS = Rule("automation-stops", Severity.ERROR, "Nothing evaluates a condition any more.")
AUTOMATION_STARTS = Rule(
    "automation-starts", Severity.WARNING, "A condition is evaluated that, by default, was not."
)

_YEAR = 366 * 86400
_Crons = frozenset[tuple[str, str]]
"""Expressions with their time zones."""


def compare_jobs(before: Graph, after: Graph) -> Iterator[Finding]:
    """A job that exists only afterwards is no difference: nothing runs because of it."""
    jobs = {job.name: job for job in after.jobs}
    for old in before.jobs:
        if old.name not in jobs:
            yield difference(
                JOB_DIFFERS, old.name, f"The job {old.name} is missing afterwards.", old.location
            )
        elif change := lost_and_gained(old.assets, jobs[old.name].assets):
            yield difference(JOB_DIFFERS, old.name, f"The job {old.name} {change}.", old.location)


def compare_schedules(before: Graph, after: Graph, keeps_ticks: bool) -> Iterator[Finding]:
    """`keeps_ticks` if a side is ported or adapted, and so has Dagster's ticks when the clocks change."""
    schedules = {schedule.name: schedule for schedule in after.schedules}
    unmatched = dict(schedules)
    became = _parts({schedule.name for schedule in before.schedules}, schedules)
    for old in before.schedules:
        parts = [unmatched.pop(name) for name in became[old.name]]
        for rule, change in _schedule_changes(old, parts, before.engine, after.engine, keeps_ticks):
            yield difference(rule, old.name, f"The schedule {old.name} {change}.", old.location)
    for new in unmatched.values():
        yield difference(
            SCHEDULE_DIFFERS, new.name, f"The schedule {new.name} exists only afterwards.", new.location
        )


def compare_sensors(before: Graph, after: Graph) -> Iterator[Finding]:
    old_sensors, new_sensors = (
        {sensor.name: sensor for sensor in graph.sensors if not sensor.evaluates_conditions}
        for graph in (before, after)
    )
    for old in old_sensors.values():
        new = new_sensors.pop(old.name, None)
        # On rivers, only a ported sensor has no target. It chooses its assets as it runs.
        if new and any(
            graph.engine is Engine.RIVERS and not each.assets for graph, each in ((before, old), (after, new))
        ):
            new = replace(new, assets=old.assets)
        for change in _sensor_changes(old, new):
            yield difference(SENSOR_DIFFERS, old.name, f"The sensor {old.name} {change}.", old.location)
    for added in new_sensors.values():
        yield difference(
            SENSOR_DIFFERS, added.name, f"The sensor {added.name} exists only afterwards.", added.location
        )


def compare_automation(before: Graph, after: Graph) -> Iterator[Finding]:
    pairs = [(old, after.assets[key]) for key, old in before.assets.items() if key in after.assets]
    automated = [(old, new) for old, new in pairs if old.condition and new.condition]
    if stops := [old for old, new in automated if old.evaluated and not new.evaluated]:
        message = (
            f"No running sensor evaluates the conditions of {some(asset.key for asset in stops)} afterwards. "
            "Add an AutomationConditionSensorDefinition with default_status=RUNNING."
        )
        yield AUTOMATION_STOPS.finding(message, stops[0].location, stops[0].key)
    if starts := [old for old, new in automated if new.evaluated and not old.evaluated]:
        message = (
            f"The conditions of {some(asset.key for asset in starts)} are evaluated afterwards.\n"
            "Their sensor was stopped unless someone had started it. The timelines assume that someone had."
        )
        yield AUTOMATION_STARTS.finding(message, starts[0].location, starts[0].key)


def lost_conditions(before: Graph, after: Graph) -> Iterator[Finding]:
    """The timelines miss those that cannot be simulated, or that request nothing in the simulated days."""
    pairs = ((old, after.assets[key]) for key, old in before.assets.items() if key in after.assets)
    if lost := [old for old, new in pairs if can_request(old.condition) and not can_request(new.condition)]:
        message = f"The conditions of {some(asset.key for asset in lost)} are gone afterwards."
        yield AUTOMATION_STOPS.finding(message, lost[0].location, lost[0].key)


def _parts(old_names: Container[str], new_names: Iterable[str]) -> Mapping[str, list[str]]:
    """What became of each schedule. One with several crons is several on rivers."""
    became = defaultdict(list)
    for new in new_names:
        became[new if new in old_names else re.sub(r"_\d+$", "", new)].append(new)
    return became


def _schedule_changes(
    old: Schedule, parts: Sequence[Schedule], source: Engine, target: Engine, keeps_ticks: bool
) -> Iterator[tuple[Rule, str]]:
    if not parts:
        yield SCHEDULE_DIFFERS, "is missing afterwards"
        return
    if change := lost_and_gained(old.assets, sorted({key for part in parts for key in part.assets})):
        yield SCHEDULE_DIFFERS, change
    if any(part.running != old.running for part in parts):
        yield SCHEDULE_DIFFERS, _status_change(old.running)
    was = frozenset((cron, old.timezone) for cron in old.crons)
    now = frozenset((cron, part.timezone) for part in parts for cron in part.crons)
    is_alike = _meaning(was, source) == _meaning(now, target)
    if is_alike and (keeps_ticks or old.timezone == "UTC"):
        return
    if other_tick := _first_other_tick(was, source, now, target):
        yield CLOCK_CHANGE_DIFFERS if is_alike else SCHEDULE_DIFFERS, other_tick


def _meaning(crons: _Crons, engine: Engine) -> set[object]:
    return {(parse(cron, engine), timezone) for cron, timezone in crons}


@cache
def _first_other_tick(was: _Crons, source: Engine, now: _Crons, target: Engine) -> str | None:
    start = time.time()
    old, new = (
        {tick for cron, zone in crons for tick in timetable(cron, zone, engine).between(start, start + _YEAR)}
        for crons, engine in ((was, source), (now, target))
    )
    if old == new:
        return None
    first = min(old ^ new)
    side = "before" if first in old else "afterwards"
    when = moment(datetime.fromtimestamp(first, UTC))
    return f"fires at {when} only {side}. It was {_spell(was)}, and is {_spell(now)}"


def _spell(crons: _Crons) -> str:
    return " and ".join(f"{cron!r} in {timezone}" for cron, timezone in sorted(crons))


def _sensor_changes(old: Sensor, new: Sensor | None) -> Iterator[str]:
    if new is None:
        yield "is missing afterwards"
        return
    if old.interval != new.interval:
        was, now = old.interval.total_seconds(), new.interval.total_seconds()
        yield f"ticked every {was:g} s, and ticks every {now:g} s afterwards"
    if old.running != new.running:
        yield _status_change(old.running)
    if change := lost_and_gained(old.assets, new.assets):
        yield change


def _status_change(was_running: bool) -> str:
    was, now = ("running", "stopped") if was_running else ("stopped", "running")
    return f"was {was} by default, and is {now} afterwards"
