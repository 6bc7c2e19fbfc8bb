"""Propose later crons for an asset, and for those below it, so that each follows its parents."""

import math
from dataclasses import replace
from datetime import datetime
from heapq import heappop, heappush

from rivers_dagster.cadence.intent import Slot, retimed
from rivers_dagster.cadence.pace import Driver, Pace
from rivers_dagster.cadence.problem import Remedy, merged
from rivers_dagster.cadence.remedies import change, condition_of, gate
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import DAY, HOUR, MINUTE
from rivers_dagster.cron import parse, zone
from rivers_dagster.cron.rewriting import spell
from rivers_dagster.engine import Engine


def round_step(pace: Pace) -> int:
    """People like slots on the quarter hour."""
    return 15 * MINUTE if pace.period >= DAY else 5 * MINUTE


def moved(slot: Slot, engine: Engine, old: float, new: float) -> Slot | None:
    """`slot` with its tick at `old` moved to `new`. None unless that is a change of its time alone."""
    cron = parse(slot.cron, engine)
    before, after = (datetime.fromtimestamp(each, zone(slot.timezone)) for each in (old, new))
    every_day = not (cron.days.by_date or cron.days.by_weekday) and len(cron.days.months) == 12
    if len(cron.minutes) > 1 or cron.seconds != (0,) or (before.date() != after.date() and not every_day):
        return None
    hours = sorted((hour + after.hour - before.hour) % 24 for hour in cron.hours)
    fields = spell(replace(cron, minutes=(after.minute,), hours=tuple(hours)), engine)
    written = slot.cron.split()
    if len(written) > 1:
        first = 0 if len(written) == 5 else 1
        fields = [*written[:first], *fields[:2], *written[first + 2 :]]
    return Slot(" ".join(fields), slot.timezone)


def restagger(study: Study, key: str, slot: float, ready: float) -> Remedy:
    """The timetable in which `key`, whose slot is at `slot`, waits until `ready`. Empty if there is none."""
    pace = study.paces[key]
    assert pace
    step, remedies = round_step(pace), []
    waits = {key: ready}
    pending = [(study.rank[key], key)]
    while pending:
        _, current = heappop(pending)
        starts, own = waits[current], study.slotted(current)
        if own:
            old = own.after(slot - 1)
            if not own.is_like(pace) or (current != key and old > starts):
                continue
            starts = math.ceil((starts + study.grace) / step) * step
            remedies.append(_move(study, current, old, starts))
            if not remedies[-1] or starts - old >= max(pace.period, HOUR):
                return Remedy()
        elif not study.follows(current):
            continue
        for child in study.graph.children[current]:
            if child not in waits:
                heappush(pending, (study.rank[child], child))
            waits[child] = max(waits.get(child, 0), starts + study.tick + study.takes(current))
    return merged(remedies)


def _move(study: Study, key: str, old: float, new: float) -> Remedy:
    pace = study.paces[key]
    slot = moved(pace.slots[0], study.engine, old, new) if pace and len(pace.slots) == 1 else None
    if not pace or not slot:
        return Remedy()
    if pace.driver is Driver.SCHEDULE:
        schedule = study.schedules[key][0]
        return Remedy() if schedule.from_partitions else Remedy(schedules={schedule.name: slot.cron})
    # Dagster's on_cron would wait for the update after its new slot, a whole period later.
    waits = study.dialect(key) is Engine.DAGSTER and study.awaited(key)
    condition = gate(study, key) if waits else condition_of(study, key)
    return change(study, key, condition and retimed(condition, study.intent(key).slots[0].cron, slot.cron))
