"""Cron leaves in the other engine's dialect, and the nights on which the engines' ticks differ."""

import time
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import product

from rivers_dagster import cron
from rivers_dagster.conditions import Condition
from rivers_dagster.cron.clock_changes import clock_changes, instants
from rivers_dagster.engine import Engine
from rivers_dagster.lowering import situations
from rivers_dagster.lowering.scope import Scope

_YEAR = 366 * 86400


def rewritten(scope: Scope, node: Condition) -> Condition:
    source = scope.work.source
    try:
        schedule = cron.rewrite(node.cron or "", source, source.other)
        if differs_at_clock_changes(node, source):
            scope.note(situations.CLOCK_CHANGE)
    except cron.CronError as error:
        return scope.refuse(str(error))
    scope.note(situations.ON_BOUNDARY)
    return replace(node, cron=schedule, timezone=node.timezone or "UTC")


def dagster_can_say(node: Condition) -> bool:
    """Whether a Dagster cron has the same ticks as this rivers one, on every night of the year."""
    try:
        cron.rewrite(node.cron or "", Engine.RIVERS, Engine.DAGSTER)
    except cron.NoEquivalent:
        return False
    return not differs_at_clock_changes(node, Engine.RIVERS)


@lru_cache(maxsize=1024)
def differs_at_clock_changes(node: Condition, source: Engine) -> bool:
    """Whatever the date, since a clock change falls on another one each year."""
    parsed, zone = cron.parse(node.cron or "", source), cron.zone(node.timezone)
    now = int(time.time())
    for change in clock_changes(zone, now, now + _YEAR):
        day = datetime.fromtimestamp(change, zone).replace(second=0, fold=0)
        walls = [
            (day + timedelta(days=days)).replace(hour=hour, minute=minute)
            for days, hour, minute in product((-1, 0), parsed.hours, parsed.minutes)
        ]
        dagster, rivers = ({t for wall in walls for t in instants(wall, parsed, each)} for each in Engine)
        if dagster != rivers:
            return True
    return False
