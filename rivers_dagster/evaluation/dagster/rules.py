"""The rules of Dagster's `AutoMaterializePolicy`, and `auto_observe_interval_minutes`.

As in Dagster, a skip rule looks at a partition only when it becomes a candidate or a parent of it is updated.
In between, the rule's last answer stands.
"""

from collections.abc import Callable, Iterator
from math import inf, nextafter
from typing import NamedTuple

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.legacy import RATE_LIMIT
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.alarms import Alarm
from rivers_dagster.evaluation.compiler import Evaluate
from rivers_dagster.evaluation.dagster import lineage
from rivers_dagster.evaluation.dagster.leaves import is_aligned
from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.evaluation.records import Tags
from rivers_dagster.evaluation.scope import Surroundings
from rivers_dagster.graph import AssetKind
from rivers_dagster.partitions.links import union
from rivers_dagster.partitions.spaces import from_positions, positions
from rivers_dagster.partitions.windows import Windows

_REQUEST_TAGS = {("dagster/auto_materialize", "true")}
_READ_UNTIL = "policy read until"

Predicate = Callable[[DagsterRecord, int], bool]
"""Takes an asset and the position of a partition."""


class RuleSlots(NamedTuple):
    """The names of a rule's latches."""

    value: str
    candidates: str
    evaluated: str


def rule_slots(node: Condition) -> RuleSlots:
    name = node.name if node.name == RATE_LIMIT else f"{node.name}{list(dict(node.arguments or ()).values())}"
    return RuleSlots(f"{name}", f"{name} candidates", f"{name} evaluated")


class Rule:
    """Each public method is named for a rule, and takes its arguments."""

    def __init__(self, node: Condition, surroundings: Surroundings[DagsterRecord]) -> None:
        self._node, self._surroundings, self._scope = node, surroundings, surroundings.scope
        self._value, self._candidates, self._evaluated = rule_slots(node)

    def compile(self) -> Evaluate[DagsterRecord]:
        """Each rule's result is its latch. The candidates narrow it only afterwards."""
        rule: Evaluate[DagsterRecord] = getattr(self, str(self._node.name))(
            **dict(self._node.arguments or ())
        )
        scope = self._scope

        def evaluate(asset: DagsterRecord, among: int) -> int:
            scope.new[self._value, asset] = value = rule(asset, among)
            scope.new.setdefault((self._evaluated, asset), "yes")
            if (_READ_UNTIL, asset) not in scope.new:
                scope.new[_READ_UNTIL, asset] = str(_read_until(asset))
            return among & value

        return evaluate

    # What all rules read

    def _last(self, asset: DagsterRecord) -> int:
        value: int = self._scope.old.get((self._value, asset), 0)
        return value

    def _is_new(self, asset: DagsterRecord) -> bool:
        return (self._evaluated, asset) not in self._scope.old

    def _requested_or_discarded(self, asset: DagsterRecord) -> int:
        discarded: int = self._scope.old.get((RATE_LIMIT, asset), 0)
        return asset.previously_requested | discarded

    def _handled(self, asset: DagsterRecord) -> int:
        return (asset.built if asset.initial else asset.updated) | self._requested_or_discarded(asset)

    def _to_check(self, asset: DagsterRecord, among: int) -> int:
        """The candidates that are new, or have news of a parent."""
        self._scope.new[self._candidates, asset] = among
        known: int = self._scope.old.get((self._candidates, asset), 0)
        return among and among & (~known | _with_parent_news(asset))

    def _skip_if(self, holds: Predicate) -> Evaluate[DagsterRecord]:
        def evaluate(asset: DagsterRecord, among: int) -> int:
            checked = self._to_check(asset, among)
            return _where(holds, asset, checked) | self._last(asset) & ~checked

        return evaluate

    def _alarm(self, cron: str, timezone: str) -> Alarm:
        node = Condition(Op.CRON_TICK_PASSED, cron=cron, timezone=timezone)
        return self._surroundings.alarm(node, Engine.DAGSTER)

    # Materialize rules

    def materialize_on_missing(self) -> Evaluate[DagsterRecord]:
        def evaluate(asset: DagsterRecord, among: int) -> int:
            space, scope = asset.space, self._scope
            if not lineage.has_executable_ancestor(asset):
                slot = self._candidates, asset  # a root's rule keeps what is handled in their place
                handled = asset.built if self._is_new(asset) else scope.old.get(slot, 0)
                scope.new[slot] = handled = handled | self._handled(asset)
                return among & ~handled
            news = among & _with_parent_news(asset)
            if isinstance(space, Windows):
                news |= space.latest() & ~(
                    0 if asset.initial else space.latest_at(self._surroundings.last_tick)
                )
            return (news & ~asset.built | self._last(asset)) & ~self._requested_or_discarded(asset)

        return evaluate

    def materialize_on_parent_updated(self, updated_parent_filter: Tags | None) -> Evaluate[DagsterRecord]:
        tags = set(updated_parent_filter or ())

        def holds(asset: DagsterRecord, position: int) -> bool:
            for dep, _, bits in lineage.parents(asset, position):
                coming = bits & _requested(asset, dep)
                if coming and tags <= _REQUEST_TAGS:
                    return True
                updated = lineage.updated_after(asset, position, dep, bits & ~coming)
                if any(tags.issubset(dep.history.last(each).tags) for each in updated):
                    return True
            return False

        return lambda asset, among: (
            _where(holds, asset, _with_parent_news(asset)) | self._last(asset) & ~self._handled(asset)
        )

    def materialize_on_cron(
        self, cron_schedule: str, timezone: str, all_partitions: bool
    ) -> Evaluate[DagsterRecord]:
        alarm, scope = self._alarm(cron_schedule, timezone), self._scope

        def evaluate(asset: DagsterRecord, among: int) -> int:
            space, is_new, missed = asset.space, self._is_new(asset), []
            if is_new:
                missed = list(filter(None, [alarm.ticks.latest(scope.now)]))
            elif alarm.rang == scope.now:
                missed = alarm.ticks.between(nextafter(self._surroundings.last_tick, -inf), scope.now)
            due = union(space.listed if all_partitions else space.latest_at(tick) for tick in missed)
            if is_new and due:
                due &= ~_updated_since(asset, due, missed[0])
            return due | self._last(asset) & ~self._handled(asset)

        return evaluate

    def materialize_on_required_for_freshness(self) -> Evaluate[DagsterRecord]:
        """Only a `LegacyFreshnessPolicy` can make it true, and the graph holds none."""
        return lambda asset, among: 0

    def auto_observe(self, minutes: float) -> Evaluate[DagsterRecord]:
        def evaluate(asset: DagsterRecord, among: int) -> int:
            scope, slot = self._scope, (self._evaluated, asset)
            last = float(scope.old.get(slot, -inf))
            is_due = last + minutes * 60 < scope.now
            scope.new[slot], scope.unsettled = str(scope.now if is_due else last), True
            return among & -among if is_due else 0

        return evaluate

    # Skip rules

    def skip_on_parent_missing(self) -> Evaluate[DagsterRecord]:
        def holds(asset: DagsterRecord, position: int) -> bool:
            return any(
                link.up(1 << position) & dep.space.listed & ~dep.built & ~_in_same_run(asset, dep)
                for dep, link in asset.deps
                if dep.asset.kind is not AssetKind.EXTERNAL
            )

        return self._skip_if(holds)

    def skip_on_parent_outdated(self) -> Evaluate[DagsterRecord]:
        current: dict[float, set[lineage.Partition]] = {}

        def holds(asset: DagsterRecord, position: int) -> bool:
            if (now := self._scope.now) not in current:
                current.clear()
            return any(
                lineage.is_outdated((dep, each), current.setdefault(now, set()))
                for dep, _, bits in lineage.parents(asset, position)
                for each in positions(bits & ~_in_same_run(asset, dep) if dep.deps else 0)
            )

        return self._skip_if(holds)

    def skip_on_required_but_nonexistent_parents(self) -> Evaluate[DagsterRecord]:
        return self._skip_if(
            lambda asset, position: any(link.reads_nonexistent(1 << position) for _, link in asset.deps)
        )

    def skip_on_not_all_parents_updated(
        self, require_update_for_all_parent_partitions: bool
    ) -> Evaluate[DagsterRecord]:
        def holds(asset: DagsterRecord, position: int) -> bool:
            for dep, _, bits in lineage.parents(asset, position):
                updated = from_positions(list(lineage.updated_after(asset, position, dep, bits)))
                if updated != bits if require_update_for_all_parent_partitions else not updated:
                    return True
            return False

        return self._skip_if(holds)

    def skip_on_not_all_parents_updated_since_cron(
        self, cron_schedule: str, timezone: str
    ) -> Evaluate[DagsterRecord]:
        alarm, scope = self._alarm(cron_schedule, timezone), self._scope

        def evaluate(asset: DagsterRecord, among: int) -> int:
            end = alarm.ticks.latest(scope.now) or 0
            start = alarm.ticks.latest(end - 1) or 0

            def are_updated(asset: DagsterRecord, position: int) -> bool:
                for dep, link in asset.deps:
                    if isinstance(dep.space, Windows):
                        if not dep.space.covers(dep.built, start, end):
                            return False
                        continue
                    bits = link.up(1 << position) & dep.space.listed & ~_requested(asset, dep)
                    if _updated_since(dep, bits, end) != bits:
                        return False
                return True

            checked = self._to_check(asset, among)
            if asset.initial or end > self._surroundings.last_tick:
                return among & ~_where(are_updated, asset, among)
            passed: int = scope.old.get((self._candidates, asset), 0) & ~self._last(asset)
            return among & ~passed & ~_where(are_updated, asset, checked)

        return evaluate

    def skip_on_backfill_in_progress(self, all_partitions: bool) -> Evaluate[DagsterRecord]:
        def evaluate(asset: DagsterRecord, among: int) -> int:
            bits = asset.backfill_target | asset.in_backfill
            return among if bits and all_partitions else among & bits

        return evaluate

    def skip_on_run_in_progress(self) -> Evaluate[DagsterRecord]:
        def evaluate(asset: DagsterRecord, among: int) -> int:
            """The run counts until it ends, even once the asset's own step is done."""
            is_running = bool(asset.planned and not asset.planned.ended)
            self._scope.unsettled |= is_running and bool(among)
            return among if is_running else among & asset.running

        return evaluate

    def discard_on_max_materializations_exceeded(self, limit: int) -> Evaluate[DagsterRecord]:
        def evaluate(asset: DagsterRecord, among: int) -> int:
            """The newest partitions run, or the oldest if each reads the one before."""
            newest_first = list(positions(among))
            is_chained = any(dep is asset for dep, _ in asset.deps)
            return from_positions(newest_first[:-limit] if is_chained else newest_first[limit:])

        return evaluate


def _where(holds: Predicate, asset: DagsterRecord, bits: int) -> int:
    return bits and from_positions([position for position in positions(bits) if holds(asset, position)])


def _updated_since(asset: DagsterRecord, bits: int, moment: float) -> int:
    return _where(lambda asset, position: asset.history.updated_at(position) > moment, asset, bits)


def _requested(asset: DagsterRecord, dep: DagsterRecord) -> int:
    return dep.requested if dep.sensor == asset.sensor else 0


def _in_same_run(asset: DagsterRecord, dep: DagsterRecord) -> int:
    """The dep's partitions that this tick requests, if they can share a run with the asset's."""
    return _requested(asset, dep) if dep.requested and is_aligned(asset, dep) else 0


def _with_parent_news(asset: DagsterRecord) -> int:
    """The partitions with a parent that was updated since the last tick, or will be in the same run."""
    return union((*_with_updated_parent(asset), *(_in_same_run(asset, dep) for dep, _ in asset.deps)))


def _news(asset: DagsterRecord, dep: DagsterRecord) -> int:
    """The dep's partitions that were updated after the policy's cursor."""
    if asset.initial:
        return dep.built & dep.space.listed
    if not dep.observed or (cursor := asset.latches.get((_READ_UNTIL, asset))) is None:
        return dep.updated & dep.space.listed
    since = float(cursor)
    bits = dep.built & dep.space.listed if dep.history.latest > since else 0
    return _where(lambda dep, position: dep.history.has_changed(position, since), dep, bits)


def _read_until(asset: DagsterRecord) -> float:
    """A policy's cursor moves only to its asset's latest event, or to that of a parent with news."""
    cursor = asset.latches.get((_READ_UNTIL, asset))
    latest = (dep.history.latest for dep, _ in asset.deps if cursor is None or _news(asset, dep))
    return max(float(cursor or -inf), asset.history.latest, *latest)


def _with_updated_parent(asset: DagsterRecord) -> Iterator[int]:
    space = asset.space
    for dep, link in asset.deps:
        if not (updated := _news(asset, dep)):
            continue
        if not dep.space.partitioned:
            yield 0 if asset.key in dep.history.last(0).ran_with else space.latest()
        elif not space.partitioned:
            yield 1
        else:
            asset.read_status()
            tried = updated & (asset.failed | asset.running) if dep.space is space else 0
            shared = [each for each in positions(tried) if asset.key in dep.history.last(each).ran_with]
            yield link.down(updated) & space.listed & ~from_positions(shared)
