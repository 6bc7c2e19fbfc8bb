"""Dagster's time windows, said in rivers: which of them exist, and which are the latest."""

from datetime import timedelta

from rivers_dagster.conditions import ALWAYS, NEVER, Condition, Op
from rivers_dagster.conditions.edit import all_of, any_of, negated
from rivers_dagster.engine import Engine
from rivers_dagster.graph import MappingKind, MultiKeys, TimeWindows
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.lowering import situations
from rivers_dagster.lowering.scope import USE_THE_SENSOR, Scope
from rivers_dagster.partitions.clocks import lag, widths


def listed(scope: Scope) -> Condition:
    """The subject's partitions that exist in Dagster."""
    windows = time_dimension(scope.subject.partitions)
    if windows is None or not scope.by_partition:
        return ALWAYS
    hidden = _hidden_and(scope, windows, 0)
    if hidden is None and scope.parent is None:
        return scope.refuse(
            "rivers cannot select the time window that is still open among these partitions, and would "
            f"request it. {USE_THE_SENSOR}"
        )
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
            f"all of history. {USE_THE_SENSOR}"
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
    return None


def _time_dep(scope: Scope, windows: TimeWindows) -> str | None:
    """A dep partitioned by the subject's time dimension alone. rivers refuses the leaf on several."""
    deps = scope.known_deps() if scope.parent is None else None
    for dep in deps.values() if deps else ():
        if dep.partitions == windows and dep.mapping and dep.mapping.kind is MappingKind.MULTI_TO_SINGLE:
            return dep.key
    return None
