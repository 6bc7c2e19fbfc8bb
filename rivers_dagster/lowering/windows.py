"""Dagster's time windows, said in rivers: which of them exist, and which are the latest."""

from datetime import timedelta
from hashlib import sha256

from rivers_dagster.conditions import ALWAYS, NEVER, Condition, Op
from rivers_dagster.conditions.edit import all_of, any_of, negated
from rivers_dagster.engine import Engine
from rivers_dagster.graph import DynamicKeys, MappingKind, MultiKeys, StaticKeys, TimeWindows
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.lowering import situations
from rivers_dagster.lowering.leaves import APPEARED, INITIAL, LATEST, MISSING
from rivers_dagster.lowering.scope import Scope
from rivers_dagster.partitions.clocks import boundaries, lag, widths


def listed(scope: Scope) -> Condition:
    """The subject's partitions that exist in Dagster."""
    windows = time_dimension(scope.subject.partitions)
    if windows is None or not scope.by_partition:
        return ALWAYS
    hidden = _hidden_and(scope, windows, 0)
    if hidden is None:
        scope.note(situations.WINDOW_EDGE)
    return negated(hidden or NEVER)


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
    latest = _hidden_and(scope, windows, count)
    if latest is None:
        return scope.refuse(
            "rivers cannot select the latest time window of these partitions, and without it would request "
            "all of history. Add a dep that is partitioned by the same windows alone, or run the asset from "
            "a schedule."
        )
    return all_of(latest, listed(scope))


def _hidden_and(scope: Scope, windows: TimeWindows, count: int) -> Condition | None:
    """The windows that Dagster hides, and the `count` that it lists last."""
    hidden, one_more, exact = lag(windows)
    scope.note(*[situations.WINDOW_EDGE] * (not exact))
    usual = newest(scope, windows, hidden + count)
    if usual is None or one_more == NEVER:
        return usual
    # Without a way to select one window further back, the latest would be lost while the lag lasts.
    if newest(scope, windows, hidden + 2) is None:
        scope.note(situations.WINDOW_EDGE)
        return usual
    scope.note(situations.WINDOW_TIMEZONE)
    return any_of(usual, all_of(one_more, newest(scope, windows, hidden + count + 1) or usual))


def newest(scope: Scope, windows: TimeWindows, count: int) -> Condition | None:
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
    deps = scope.known_deps() if scope.parent is None else None
    for dep in deps.values() if deps else ():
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
    boundary = boundaries(windows)[0]

    def until_next_boundary(selected: Condition) -> Condition:
        return (selected & ~INITIAL & boundary).since(boundary & ~selected)

    # A new static key looks like a new window too. Naming the keys makes that an edit, which starts afresh.
    static = repr([part.keys for _, part in dimensions if isinstance(part, StaticKeys)])
    keys = Condition(Op.LAST_RUN_HAS_TAGS, tag_keys=(sha256(static.encode()).hexdigest()[:12],))
    appeared = (MISSING | keys).newly_true() if several else APPEARED
    is_open = until_next_boundary(appeared) if several else LATEST
    return is_open if count == 1 else is_open | until_next_boundary((~is_open).newly_true() & ~appeared)
