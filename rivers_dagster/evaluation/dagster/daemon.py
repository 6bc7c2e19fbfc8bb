"""Dagster's automation sensor, which evaluates every asset and check on every tick."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from math import inf

from rivers_dagster.conditions import Condition
from rivers_dagster.conditions.borrowed import borrowed_leaf
from rivers_dagster.conditions.tree import CHECK_OPS, FRESHNESS_OPS
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.compiler import Evaluate, Noted, holds, passes_filters
from rivers_dagster.evaluation.daemon import Daemon, Launch
from rivers_dagster.evaluation.dagster import freshness
from rivers_dagster.evaluation.dagster.borrowed import Mirror
from rivers_dagster.evaluation.dagster.compiler import DagsterCompiler, EvaluateUserCode
from rivers_dagster.evaluation.dagster.entities import entities
from rivers_dagster.evaluation.dagster.lineage import keep_histories
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord
from rivers_dagster.evaluation.dagster.requests import groups
from rivers_dagster.evaluation.records import Flight, Tags
from rivers_dagster.graph import Asset, Graph, check_key
from rivers_dagster.graph.mappings import mapping_in_force
from rivers_dagster.partitions.catalog import Catalog
from rivers_dagster.partitions.links import Link
from rivers_dagster.partitions.spaces import Space

Run = Flight[DagsterRecord]


class DagsterDaemon(Daemon[DagsterRecord]):
    """A simulation feeds it with `start`, `land` and `end`, and real history with `plan` and `record_*`."""

    engine = Engine.DAGSTER

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self.user_code: EvaluateUserCode | None = None
        """Set it before `load`, for conditions that hold a project's own classes."""
        self._updated: set[DagsterRecord] = set()
        self._mirror = Mirror(self)
        self._borrows = False
        """Some tree has a leaf of rivers', so the mirror must be kept up to date."""
        self._with_policies: list[DagsterRecord] = []
        self._freshness_due = -inf
        self._numbers = count(1)

    # Definitions

    def load(
        self, graph: Graph, noted: Collection[str] = (), evaluated: Collection[str] | None = None
    ) -> None:
        """With `evaluated`, any other check's condition only keeps the check out of its asset's runs."""
        self._asset_keys, self._evaluated = graph.assets.keys(), evaluated
        super().load(graph, noted)
        self._is_new = True
        keep_histories(self._ranked)
        trees = {record.asset.condition for record in self._ranked if record.asset.condition}
        self._borrows = any(borrowed_leaf(node) for tree in trees for node in tree.walk())
        self._mirror.load(self._ranked if self._borrows else ())
        reads_freshness = any(holds(tree, FRESHNESS_OPS) for tree in trees)
        self._with_policies = [each for each in self._ranked if reads_freshness and each.asset.freshness]
        self._freshness_due = -inf if self._with_policies else inf

    def _entities(self, graph: Graph) -> Iterable[Asset]:
        chosen = self._evaluated
        for each in entities(graph):
            is_kept = chosen is None or not each.condition or each.key in chosen
            yield each if is_kept else replace(each, condition=None)

    def _record(self, asset: Asset, space: Space, known: DagsterRecord | None) -> DagsterRecord:
        kind = DagsterRecord if asset.key in self._asset_keys else CheckRecord
        return known if known and known.space is space else kind(asset, space)

    def _connect(self, graph: Graph) -> None:
        automation = [each for each in graph.sensors if each.evaluates_conditions]
        sensors = {key: each.name for each in automation for key in (*each.assets, *each.checks)}
        wholes: dict[frozenset[str], list[DagsterRecord]] = defaultdict(list)
        for key, asset in graph.assets.items():
            record = self.records[key]
            record.sensor, record.checks = sensors.get(key, ""), []
            record.runs_with = wholes[asset.siblings] if asset.siblings and not asset.can_subset else []
            record.runs_with.append(record)
            for check in asset.checks:
                own = self.records[check_key(key, check.name)]
                assert isinstance(own, CheckRecord)
                own.check, own.target, own.step, own.runs_with = check, record, record.step, [own]
                own.sensor = sensors.get(own.key, record.sensor)
                record.checks.append((own, own.deps[0][1].reversed()))
                record.runs_with += [own] * (check.in_asset_step and not asset.can_subset)
        for outputs in wholes.values():
            sensor = next((each.sensor for each in outputs if each.asset.condition), "")
            for output in outputs:
                output.sensor = sensor

    def targets(self, operator: Condition, asset: DagsterRecord) -> Sequence[tuple[DagsterRecord, Link]]:
        if operator.op in CHECK_OPS:
            return [
                (each, link)
                for each, link in asset.checks
                if isinstance(each, CheckRecord) and (each.check.blocking or not operator.blocking_only)
                if passes_filters(operator, each.key, asset.key)
            ]
        if not operator.through_virtual:
            return super().targets(operator, asset)
        links, found = dict(asset.deps), dict(asset.deps)
        while view := next((each for each in found if each.asset.virtual), None):
            del found[view]
            for dep, _ in view.deps:
                if dep is not view:
                    found[dep] = links.get(dep) or self._link_to_stranger(asset, dep)
        return [(each, link) for each, link in found.items() if passes_filters(operator, each.key)]

    def _link_to_stranger(self, asset: DagsterRecord, other: DagsterRecord) -> Link:
        if from_child := next((link for dep, link in other.deps if dep is asset), None):
            return from_child.reversed()
        theirs = other.asset.partitions
        mapping = mapping_in_force(asset.asset.partitions, theirs) if theirs else None
        return self.catalog.link(mapping, asset.space, other.space)

    def _compile(self, tree: Condition, notes: list[Noted] | None) -> Evaluate[DagsterRecord]:
        return DagsterCompiler(self, notes, self._mirror, self.user_code).compile_root(tree)

    # Events

    def plan(self, run: Run) -> None:
        """A run of exactly the assets and checks in its `parts` has been created."""
        for record, bits in run.parts.items():
            record.plan(run, bits)
        if self._borrows:
            self._mirror.start(run)
        self.wake(run.parts)

    def record_update(
        self, run: Run, asset: DagsterRecord, bits: int, at: float, version: str | None
    ) -> None:
        stamp = self._next_stamp(at)
        run.landed.add(asset)
        asset.land(run, bits, stamp, version)
        self.note_updated(asset)
        for check, link in () if asset.observed else asset.checks:
            assert isinstance(check, CheckRecord)
            check.outdate(run, link.up(bits))
            self.wake([check])
        if self._borrows:
            self._mirror.land(run, asset, stamp, version)

    def record_result(self, run: Run, check: CheckRecord, bits: int, passed: bool) -> None:
        run.landed.add(check)
        check.evaluate(run, bits, passed)
        self.note_updated(check)

    def note_updated(self, record: DagsterRecord) -> None:
        """The record holds updates that the next tick is to see, and then forget."""
        self._updated.add(record)
        if self._with_policies:
            self._freshness_due = -inf
        self.wake((record,))

    def start(self, parts: Mapping[DagsterRecord, int], tags: Tags = (), *, requested: bool = False) -> Run:
        """The assets' checks run too. In a `requested` run, one with a condition does only if it is named."""
        checks = {
            check: link.up(bits)
            for asset, bits in parts.items()
            for check, link in asset.checks
            if not (requested and check.condition)
        }
        run = Flight({**checks, **parts} if checks else parts, tags, created=next(self._numbers))
        self.plan(run)
        return run

    def land(
        self,
        flight: Run,
        assets: Collection[DagsterRecord],
        at: float,
        version: str | None = None,
        failing: Collection[str] = (),
    ) -> None:
        """The run's checks of these assets pass, but for those whose keys are `failing`."""
        checks = [each for each in assets if isinstance(each, CheckRecord)]
        for asset in assets:
            if not isinstance(asset, CheckRecord):
                self.record_update(flight, asset, flight.parts[asset], at, version)
                for check, _ in asset.checks:
                    checks += [check] if isinstance(check, CheckRecord) and check in flight.parts else []
        for check in checks:
            self.record_result(flight, check, flight.parts[check], check.key not in failing)

    def _ended(self, flight: Run, stamp: float) -> None:
        for record in flight.parts:
            record.is_dirty = True
        ended = (*flight.parts, *flight.landed.difference(flight.parts))
        self.wake([record for record in ended if record.end(flight) or self._borrows])
        if self._borrows:
            self._mirror.end(flight, stamp)

    # Ticks

    @property
    def due(self) -> float:
        if self._awake or self._updated:
            return -inf
        return min(self._alarms.due, self.catalog.due, self._freshness_due)

    def _refresh_freshness(self, now: float) -> None:
        self._freshness_due = inf
        for record in self._with_policies:
            policy, materialized = record.asset.freshness, record.materialized_at
            assert policy
            self._freshness_due = min(self._freshness_due, freshness.next_change(policy, materialized, now))
            if (state := freshness.state_at(policy, materialized, now)) != record.freshness:
                record.freshness = state
                self.wake([record])

    def _tick(self) -> dict[DagsterRecord, int]:
        if self.scope.now >= self._freshness_due:
            self._refresh_freshness(self.scope.now)
        results: dict[DagsterRecord, int] = {}
        requests: dict[DagsterRecord, int] = {}
        for record in self._in_order(self._awake):
            value = self._evaluate(record, record.space.listed)
            if self._is_new:
                record.latches = {}  # those that the new tree lacks are lost
            record.latches.update(self.scope.new)
            record.initial, record.has_lost_request, record.is_dirty = False, False, True
            if not (value or record.previously_requested):
                continue
            results[record] = value
            for output in record.runs_with if value else ():
                shared = self._for_sibling(record, output, value)
                if shared & ~output.requested:
                    requests[output] = output.requested = output.requested | shared
                    self._mark(output)
                    self._alert(output, record.rank)
        for record, value in results.items():
            record.previously_requested = value
        for record in requests:
            record.requested = 0
        for record in self._updated:
            record.forget_updates()
        if self._borrows:
            self._mirror.forget_updates(self._updated)
        self._updated, self._is_new = set(), False
        return requests

    def _for_sibling(self, record: DagsterRecord, sibling: DagsterRecord, bits: int) -> int:
        """Dagster maps a request to each part of its step as to a dep, even to the asset itself."""
        if len(record.runs_with) > 1 and (link := dict(record.deps).get(sibling)):
            return link.up(bits) & sibling.space.listed | (bits if sibling is record else 0)
        if sibling.space is record.space:
            return bits
        return self._link_to_stranger(record, sibling).up(bits) & sibling.space.listed

    def launches(self, requests: Mapping[DagsterRecord, int]) -> list[Launch[DagsterRecord]]:
        """A run for each partition, of all the assets that want it. Like runs are one launch."""
        return [
            Launch({each: bits if each.space is space else 1 for each in records})
            for space, bits, records in groups(requests)
        ]
