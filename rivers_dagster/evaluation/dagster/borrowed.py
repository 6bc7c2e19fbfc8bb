"""The custom leaves with which a condition translated from rivers keeps rivers' meaning on Dagster."""

from collections.abc import Iterable, Sequence

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.alarms import Alarm
from rivers_dagster.evaluation.compiler import Evaluate
from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.evaluation.records import Flight
from rivers_dagster.evaluation.rivers.leaves import WHOLE, Leaves
from rivers_dagster.evaluation.rivers.record import RiversRecord
from rivers_dagster.evaluation.scope import Scope, Surroundings
from rivers_dagster.partitions.links import Link


class Mirror:
    """What rivers would know of each asset if its cache were never behind, for its own leaves to read."""

    last_tick = 0.0

    def __init__(self, real: Surroundings[DagsterRecord]) -> None:
        self.scope: Scope[RiversRecord] = Scope()
        self._real = real
        self._twins: dict[DagsterRecord, RiversRecord] = {}
        self._originals: dict[RiversRecord, DagsterRecord] = {}
        self._flights: dict[Flight[DagsterRecord], Flight[RiversRecord]] = {}

    def load(self, records: Sequence[DagsterRecord]) -> None:
        self._twins = {
            each: self._twins.get(each) or RiversRecord(each.asset, each.space) for each in records
        }
        self._originals = {twin: record for record, twin in self._twins.items()}
        for record, twin in self._twins.items():
            twin.asset, twin.by_partition = record.asset, record.space.partitioned
            twin.watchers = [self._twins[each] for each in record.watchers]

    def alarm(self, node: Condition, engine: Engine) -> Alarm:
        return self._real.alarm(node, engine)

    def targets(self, operator: Condition, asset: RiversRecord) -> list[tuple[RiversRecord, Link]]:
        found = self._real.targets(operator, self._originals[asset])
        return [(self._twins[each], link) for each, link in found]

    def start(self, flight: Flight[DagsterRecord]) -> None:
        parts = {self._twins[record]: bits for record, bits in flight.parts.items()}
        own = self._flights[flight] = Flight(parts, flight.tags)
        for twin in parts:
            twin.start(own)

    def land(
        self, flight: Flight[DagsterRecord], record: DagsterRecord, stamp: float, version: str | None
    ) -> None:
        own, twin = self._flights[flight], self._twins[record]
        own.landed.add(twin)
        twin.land(own, stamp, version)
        twin.note_run(own)
        twin.failed_at = 0

    def end(self, flight: Flight[DagsterRecord], stamp: float) -> None:
        own = self._flights.pop(flight)
        for twin in own.parts:
            twin.stop(own, stamp)

    def forget_updates(self, records: Iterable[DagsterRecord]) -> None:
        for twin in map(self._twins.__getitem__, records):
            twin.updated, twin.seen_at = 0, twin.updated_at

    def compile(self, leaf: Condition, hops: int) -> Evaluate[DagsterRecord]:
        if leaf.op is Op.SINCE_LAST_HANDLED:
            return self._unhandled
        if leaf.op is Op.DATA_VERSION_CHANGED:
            return self._data_version_changed
        inner: Evaluate[RiversRecord] = getattr(Leaves(self, hops > 0), leaf.op)(leaf)
        outer, scope = self._real.scope, self.scope

        def evaluate(asset: DagsterRecord, among: int) -> int:
            twin, root = self._twins[asset], self._twins[outer.root]
            twin.requested, twin.previously_requested = asset.requested, asset.previously_requested
            scope.root, scope.now, scope.unsettled, root.initial = root, outer.now, False, outer.root.initial
            by_partition = hops < 2 and twin.by_partition and root.by_partition
            value = inner(twin, asset.space.listed if by_partition else WHOLE)
            outer.unsettled |= scope.unsettled
            return value & among

        return evaluate

    def _unhandled(self, asset: DagsterRecord, among: int) -> int:
        scope = self._real.scope
        scope.unsettled |= bool(scope.root.previously_requested)
        return 0 if scope.root.previously_requested else among

    def _data_version_changed(self, asset: DagsterRecord, among: int) -> int:
        """Since the previous tick or, for a dep with no condition, since the root was last requested."""
        scope, current = self._real.scope, self._twins[asset].version
        slot = Op.DATA_VERSION_CHANGED, asset
        baseline, previous = scope.old.get(slot, (current, current))
        if asset.condition or scope.root.previously_requested:
            baseline = previous
        scope.new[slot] = baseline, current
        scope.unsettled |= current != previous
        return among if current != baseline else 0
