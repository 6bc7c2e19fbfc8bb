"""Dagster's time windows, said in rivers.

rivers lists every window up to the open one. Dagster lists `end_offset` windows past the last closed one,
so by default rivers has one window that Dagster hides.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from rivers_dagster import cron
from rivers_dagster.conditions import ALWAYS, NEVER, Condition, Op
from rivers_dagster.conditions.edit import all_of, negated
from rivers_dagster.engine import Engine
from rivers_dagster.graph import DynamicKeys, MappingKind, MultiKeys, StaticKeys, TimeWindows
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.lowering import situations
from rivers_dagster.lowering.leaves import EACH_PARTITION, INITIAL, LATEST
from rivers_dagster.lowering.scope import Scope

_DAY = 86400


class Widths(NamedTuple):
    """The shortest and the longest window, in seconds of wall time."""

    least: float
    most: float


def _gaps(values: Sequence[int], period: int) -> list[int]:
    return [after - before for before, after in pairwise([*values, values[0] + period])]


def _days_apart(days: cron.Days) -> tuple[int, int]:
    every_month = len(days.months) == 12
    if every_month and not days.by_date and not days.nth_weekdays:
        gaps = _gaps(sorted(days.weekdays), 7) if days.weekdays else [1]
        return min(gaps), max(gaps)
    if not days.by_weekday and len(days.dates) == 1 and min(days.dates) <= 28:
        gaps = _gaps(sorted(days.months), 12)
        return 30 * min(gaps) - 2, 31 * max(gaps)
    return 1, 4 * 366


@lru_cache(maxsize=256)
def widths(windows: TimeWindows, engine: Engine) -> Widths:
    if windows.interval or not windows.cron:
        seconds = (windows.interval or timedelta(days=1)).total_seconds()
        return Widths(seconds, seconds)
    parsed = cron.parse(windows.cron, engine)
    times = [3600 * h + 60 * m + s for h in parsed.hours for m in parsed.minutes for s in parsed.seconds]
    gaps = [gap for days in _days_apart(parsed.days) for gap in _gaps(times, days * _DAY)]
    return Widths(min(gaps), max(gaps))


def _hidden(windows: TimeWindows) -> int:
    """How many of rivers' newest windows Dagster does not list."""
    # Once `end` has passed in every timezone, both engines list up to it.
    if windows.end and windows.end < datetime.now() - timedelta(days=2):
        return 0
    return max(0, 1 - windows.end_offset)


def listed(scope: Scope) -> Condition:
    """The subject's partitions that exist in Dagster."""
    windows = time_dimension(scope.subject.partitions)
    if windows is None or not scope.by_partition:
        return ALWAYS
    if windows.end or windows.end_offset > 1 or windows.timezone != "UTC" or windows.exclusions:
        scope.note(situations.WINDOW_EDGE)
    return negated(_newest(scope, windows, _hidden(windows)) or NEVER)


def latched(scope: Scope, trigger: Condition) -> Condition:
    """What a latch may remember: only partitions that Dagster lists at that moment."""
    mask = listed(scope)
    grows = scope.by_partition and not isinstance(scope.subject.partitions, StaticKeys)
    return all_of(trigger, EACH_PARTITION if grows and mask == ALWAYS else mask)


def in_latest_time_window(scope: Scope, node: Condition) -> Condition:
    windows = time_dimension(scope.subject.partitions)
    if windows is None or not scope.by_partition:
        return ALWAYS
    count = 1
    if node.lookback:
        least, most = widths(windows, Engine.DAGSTER)
        count = int(node.lookback.total_seconds() // most)
        if count != node.lookback.total_seconds() // least:
            scope.note(situations.WINDOW_EDGE)
    newest = _newest(scope, windows, _hidden(windows) + count)
    if newest is None:
        return scope.refuse(
            "rivers cannot select the latest time window of these partitions, and without it would request "
            "all of history. Add a dep that is partitioned by the same windows alone, or run the asset from "
            "a schedule."
        )
    return all_of(newest, listed(scope))


def _newest(scope: Scope, windows: TimeWindows, count: int) -> Condition | None:
    """rivers' newest windows, the open one included. None if it has no way to select them."""
    if count == 0:
        return NEVER
    least, most = widths(windows, Engine.DAGSTER)
    reach = (count - 1) * most
    if reach < count * least:
        selected = Condition(Op.IN_LATEST_TIME_WINDOW, lookback=timedelta(seconds=reach) or None)
        if not isinstance(scope.subject.partitions, MultiKeys):
            return selected
        if key := _time_dep(scope, windows):
            return scope.named(selected, [key])
    return _learned(scope, windows, count)


def _time_dep(scope: Scope, windows: TimeWindows) -> str | None:
    """A dep partitioned by the subject's time dimension alone. rivers refuses the leaf on several."""
    deps = scope.deps(Condition(Op.ANY_DEPS))[0] if scope.parent is None else []
    for dep in (each.subject for each in deps):
        if dep.partitions == windows and dep.mapping and dep.mapping.kind is MappingKind.MULTI_TO_SINGLE:
            return dep.key
    return None


def _learned(scope: Scope, windows: TimeWindows, count: int) -> Condition | None:
    """The open window is the one that appeared at the last boundary. The one before it closed there."""
    partitions = scope.subject.partitions
    several = isinstance(partitions, MultiKeys)
    dimensions = partitions.dimensions if isinstance(partitions, MultiKeys) else ()
    # A new dynamic key brings all of its history with it, which looks just like a new window.
    if count > 2 or not windows.cron or any(isinstance(part, DynamicKeys) for _, part in dimensions):
        return None
    scope.note(situations.LEARNED_WINDOW)
    schedule = cron.rewrite(windows.cron, Engine.DAGSTER, Engine.RIVERS)
    boundary = Condition(Op.CRON_TICK_PASSED, cron=schedule, timezone=windows.timezone)

    def until_next_boundary(selected: Condition) -> Condition:
        return (selected & ~INITIAL & boundary).since(boundary & ~selected)

    appeared = EACH_PARTITION.newly_true()
    is_open = until_next_boundary(appeared) if several else LATEST
    return is_open if count == 1 else is_open | until_next_boundary((~is_open).newly_true() & ~appeared)
