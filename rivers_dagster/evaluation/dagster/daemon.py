"""Dagster's automation sensor, which evaluates every asset on every tick."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from rivers_dagster.conditions import Condition
from rivers_dagster.conditions.borrowed import borrowed_leaf
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.compiler import Evaluate, Noted
from rivers_dagster.evaluation.daemon import Daemon, Launch
from rivers_dagster.evaluation.dagster.borrowed import Mirror
from rivers_dagster.evaluation.dagster.compiler import DagsterCompiler
from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.evaluation.records import Flight
from rivers_dagster.graph import Asset, Graph
from rivers_dagster.partitions.catalog import Catalog
from rivers_dagster.partitions.spaces import Space


class DagsterDaemon(Daemon[DagsterRecord]):
    engine = Engine.DAGSTER

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self._updated: list[DagsterRecord] = []
        self._mirror = Mirror(self)
        self._borrows = False
        """Some tree has a leaf of rivers', so the mirror must be kept up to date."""

    def load(self, graph: Graph, noted: Collection[str] = ()) -> None:
        super().load(graph, noted)
        self._is_new = True
        trees = {asset.condition for asset in graph.assets.values() if asset.condition}
        self._borrows = any(borrowed_leaf(node) for tree in trees for node in tree.walk())
        self._mirror.load(self._ranked if self._borrows else ())
        sensors = {
            key: each.name for each in graph.sensors if each.evaluates_conditions for key in each.assets
        }
        wholes: dict[frozenset[str], list[DagsterRecord]] = defaultdict(list)
        for record in self._ranked:
            record.sensor = sensors.get(record.key, "")
            asset = record.asset
            record.runs_with = wholes[asset.siblings] if asset.siblings and not asset.can_subset else []
            record.runs_with.append(record)
        for outputs in wholes.values():
            sensor = next((each.sensor for each in outputs if each.condition), "")
            for output in outputs:
                output.sensor = sensor

    def _record(self, asset: Asset, space: Space, known: DagsterRecord | None) -> DagsterRecord:
        return known if known and known.space is space else DagsterRecord(asset, space)

    def _compile(self, tree: Condition, notes: list[Noted] | None) -> Evaluate[DagsterRecord]:
        return DagsterCompiler(self, notes, self._mirror).compile_root(tree)

    def _order(self, graph: Graph) -> Sequence[str]:
        levels: dict[str, int] = {}
        for key in graph.order:
            levels[key] = 1 + max((levels[parent] for parent in graph.parents[key]), default=0)
        return sorted(levels, key=lambda key: (levels[key], key.split("/")))

    def _started(self, flight: Flight[DagsterRecord], requested: bool) -> None:
        for asset, bits in flight.parts.items():
            asset.plan(flight, bits)
        if self._borrows:
            self._mirror.start(flight)

    def _landed(
        self, flight: Flight[DagsterRecord], asset: DagsterRecord, stamp: float, version: str | None
    ) -> None:
        asset.land(flight, stamp, version)
        self._updated.append(asset)
        if self._borrows:
            self._mirror.land(flight, asset, stamp, version)

    def _ended(self, flight: Flight[DagsterRecord], stamp: float) -> None:
        self.wake([asset for asset in flight.parts if asset.end(flight) or self._borrows])
        if self._borrows:
            self._mirror.end(flight, stamp)

    def _is_restless(self) -> bool:
        return bool(self._awake or self._updated)

    def _tick(self) -> dict[DagsterRecord, int]:
        results, requests = {}, {}
        for record in self._in_order(self._awake):
            value = self._evaluate(record, record.space.listed)
            if self._is_new:
                record.latches = {}  # those that the new tree lacks are lost
            record.latches.update(self.scope.new)
            record.initial = False
            if value or record.previously_requested:
                results[record] = value
            if value and value & ~record.requested:
                for output in record.runs_with:
                    shared = self._for_sibling(record, output, value)
                    requests[output] = output.requested = output.requested | shared
                    self._mark(output)
                    self._alert(output, record.rank)
        for record, value in results.items():
            record.previously_requested = value
        for record in requests:
            record.requested = 0
        for record in self._updated:
            record.forget_updates()
        self._mirror.forget_updates(self._updated if self._borrows else ())
        self._updated, self._is_new = [], False
        return requests

    def _for_sibling(self, record: DagsterRecord, sibling: DagsterRecord, bits: int) -> int:
        if sibling.space is record.space:
            return bits
        return self._link_to_stranger(record, sibling).up(bits) & sibling.space.listed

    def launches(self, requests: Mapping[DagsterRecord, int]) -> list[Launch[DagsterRecord]]:
        """A run for each partition, of all the assets that want it. Like runs are one launch."""
        alike: dict[tuple[Space, str], dict[int, list[DagsterRecord]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for record, bits in requests.items():
            alike[record.space, record.sensor][bits].append(record)
        return [
            Launch(dict.fromkeys(records, bits))
            for wanted in alike.values()
            for bits, records in _disjoint(wanted).items()
        ]


def _disjoint(wanted: Mapping[int, list[DagsterRecord]]) -> dict[int, list[DagsterRecord]]:
    groups: dict[int, list[DagsterRecord]] = {}
    for bits, records in wanted.items():
        split: dict[int, list[DagsterRecord]] = {}
        rest = bits
        for known, others in groups.items():
            split |= {known & bits: others + records, known & ~bits: others}
            rest &= ~known
        groups = {own: members for own, members in (split | {rest: records}).items() if own}
    return groups
