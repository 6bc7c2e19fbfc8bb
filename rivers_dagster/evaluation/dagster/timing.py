"""The timestamps with which Dagster breaks a tie in `since`."""

from collections.abc import Callable

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.compiler import Compiler
from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.partitions.links import union

Timing = list[tuple[float, int]]
Timer = Callable[[DagsterRecord, int], Timing]

# Dagster looks up the times of this many partitions. It dates a larger update at the tick.
_MOST_PARTITIONS = 100


def timer(node: Condition, compiler: Compiler[DagsterRecord]) -> Timer | None:
    """None for a node that never carries timestamps."""
    scope, surroundings = compiler.scope, compiler.surroundings
    match node.op:
        case Op.CRON_TICK_PASSED:
            alarm = surroundings.alarm(node, Engine.DAGSTER)
            return lambda asset, among: [(alarm.passed, among)] if alarm.rang == scope.now else []
        case Op.NEWLY_REQUESTED:
            return lambda asset, among: (
                [(surroundings.last_tick, asset.previously_requested)] if asset.previously_requested else []
            )
        case Op.NEWLY_UPDATED:
            return lambda asset, among: _updates(asset, scope.now)
        case Op.SINCE | Op.ANY_DEPS | Op.ON_ASSETS if len(node.keys) < 2:
            inner = timer(node.children[0], compiler)
            return inner and _passed_on(inner, node, compiler)
    return None


def _passed_on(inner: Timer, node: Condition, compiler: Compiler[DagsterRecord]) -> Timer:
    if node.op is Op.SINCE:
        return lambda asset, among: inner(asset, asset.space.listed)
    targets = compiler.targets(node)
    return lambda asset, among: [
        (stamp, link.down(bits))
        for dep, link in targets(asset)
        if (wanted := link.up(among) & dep.space.listed) or node.children[0].op is Op.SINCE
        for stamp, bits in inner(dep, wanted)
    ]


def _updates(asset: DagsterRecord, now: float) -> Timing:
    if asset.updated.bit_count() > _MOST_PARTITIONS:
        return [(now, asset.updated)]
    timing, later = [], 0
    for update in reversed(() if asset.observed else asset.updates):
        timing.append((update.stamp, update.bits & ~later))
        later |= update.bits
    return timing


def later(trigger: Timing, reset: Timing) -> int:
    """The partitions for which the trigger came after the reset."""
    if not reset:
        return 0
    return union(bits & ~union(other for at, other in reset if at >= stamp) for stamp, bits in trigger)
