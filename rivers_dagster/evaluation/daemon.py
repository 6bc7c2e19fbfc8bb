"""The part of a daemon that is the same for both engines: which assets a tick has to evaluate.

An evaluation is passed over when it is sure to repeat the last one: nothing that the tree looks at has
changed, and the last one requested nothing and saw no pulse. That is why a month takes milliseconds.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from heapq import heappop, heappush
from math import inf
from typing import ClassVar, Generic, NamedTuple

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.tree import DEP_OPS
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.alarms import Alarm, Alarms
from rivers_dagster.evaluation.compiler import HOPS, Evaluate, Noted, passes_filters
from rivers_dagster.evaluation.records import Flight, R, Tags
from rivers_dagster.evaluation.scope import Scope
from rivers_dagster.evaluation.steps import step_numbers
from rivers_dagster.graph import Asset, Graph
from rivers_dagster.partitions.catalog import Catalog
from rivers_dagster.partitions.links import Link, union
from rivers_dagster.partitions.spaces import Space

# Events at one instant keep their order by this much.
_MOMENT = 1e-6


class Launch(NamedTuple, Generic[R]):
    parts: Mapping[R, int]
    is_backfill: bool = False


class _Program(NamedTuple, Generic[R]):
    evaluate: Evaluate[R]
    alarms: Collection[Alarm]
    hops: Collection[Condition]


class Daemon(ABC, Generic[R]):
    engine: ClassVar[Engine]

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.scope: Scope[R] = Scope()
        self.records: dict[str, R] = {}
        self.notes: dict[str, Noted] = {}
        """The node values of each noted asset, as of its last evaluation."""
        self.last_tick = inf
        self._ranked: list[R] = []
        self._alarms = Alarms()
        self._alarms_used: set[Alarm] = set()
        self._awake: set[int] = set()
        self._queued: set[int] = set()
        self._queue: list[int] = []
        self._noted: Collection[str] = ()
        self._noting: list[Noted] = []
        self._stamp = -inf
        self._backfills: list[Mapping[R, int]] = []
        self._by_space: dict[Space, list[R]] = {}

    # Definitions

    def load(self, graph: Graph, noted: Collection[str] = ()) -> None:
        """Deploy `graph`. Assets that were there before keep their history."""
        known, self.records, self._noted = self.records, {}, noted
        self._by_space = defaultdict(list)
        for rank, asset in enumerate(self._entities(graph)):
            space = self.catalog.space(asset.partitions)
            record = self.records[asset.key] = self._record(asset, space, known.get(asset.key))
            record.asset, record.rank, record.condition = asset, rank, None
            record.watchers, record.followers, record.changed_deps = [], set(), {}
            self._by_space[record.space].append(record)
        self._ranked = list(self.records.values())
        for record in self._ranked:
            deps = [(self.records[dep.key], dep.mapping) for dep in record.asset.deps]
            record.deps = [(dep, self.catalog.link(how, record.space, dep.space)) for dep, how in deps]
        for key, number in step_numbers(graph).items():
            self.records[key].step = number
        self._connect(graph)
        self._attach_conditions()

    def _entities(self, graph: Graph) -> Iterable[Asset]:
        """What gets a record, in the order of evaluation."""
        return (graph.assets[key] for key in self._order(graph))

    def _connect(self, graph: Graph) -> None:
        """Relate the records in the engine's own ways."""

    def _attach_conditions(self) -> None:
        self._alarms = Alarms()
        programs: dict[tuple[Condition, bool], _Program[R]] = {}
        self._awake = set()
        for record in self._ranked:
            if tree := record.asset.condition:
                key = tree, record.key in self._noted
                program = programs[key] = programs.get(key) or self._program(*key)
                record.condition = program.evaluate
                for alarm in program.alarms:
                    alarm.sleepers.add(record.rank)
                for watched in {record, *self._reach([record], program.hops)}:
                    watched.watchers.append(record)
                self._awake.add(record.rank)

    def _program(self, tree: Condition, noted: bool) -> _Program[R]:
        tree = tree if noted else self._simplified(tree)
        self._alarms_used = set()
        evaluate = self._compile(tree, self._noting if noted else None)
        return _Program(evaluate, self._alarms_used, _hops(tree))

    def _reach(self, assets: Collection[R], hops: Collection[Condition]) -> Iterator[R]:
        for hop in hops:
            found = {target for asset in assets for target, _ in self.targets(hop, asset)}
            yield from found
            yield from self._reach(found, hop.children)

    def alarm(self, node: Condition, engine: Engine) -> Alarm:
        """For the tree that is being compiled."""
        assert node.cron
        alarm = self._alarms.get(node.cron, node.timezone, engine)
        self._alarms_used.add(alarm)
        return alarm

    def targets(self, operator: Condition, asset: R) -> Sequence[tuple[R, Link]]:
        """The records that a dep operator or a selection looks at, from `asset`."""
        if operator.op in DEP_OPS:
            return [dep for dep in asset.deps if passes_filters(operator, dep[0].key)]
        links = dict(asset.deps)
        others = [self.records[key] for key in operator.keys if key in self.records]
        return [(each, links.get(each) or self._link_to_stranger(asset, each)) for each in others]

    def _link_to_stranger(self, asset: R, other: R) -> Link:
        return self.catalog.link(None, asset.space, other.space)

    # Events

    @abstractmethod
    def start(self, parts: Mapping[R, int], tags: Tags = (), *, requested: bool = False) -> Flight[R]:
        """A run is created. If `requested`, by a condition."""

    @abstractmethod
    def land(self, flight: Flight[R], assets: Collection[R], at: float, version: str | None = None) -> None:
        """The steps of `assets` succeed. Without a `version`, each makes a new one."""

    def end(self, flight: Flight[R], at: float, failed: bool | None = None) -> None:
        """The run is over. By default it has failed unless all its assets have landed."""
        flight.ended = True
        flight.failed = len(flight.landed) < len(flight.parts) if failed is None else failed
        self._ended(flight, self._next_stamp(at))

    def set_backfill(self, parts: Mapping[R, int], *, active: bool) -> None:
        (self._backfills.append if active else self._backfills.remove)(parts)
        for asset in parts:
            asset.in_backfill = union(each.get(asset, 0) for each in self._backfills)
        self.wake(parts)

    def _next_stamp(self, at: float) -> float:
        self._stamp = max(at, self._stamp) + _MOMENT
        return self._stamp

    def wake(self, changed: Iterable[R]) -> None:
        awake = self._awake
        for asset in changed:
            self._mark(asset)
            for watcher in asset.watchers:
                awake.add(watcher.rank)

    def _mark(self, changed: R) -> None:
        changed.changed_at = self.scope.change = self.scope.change + 1
        changed.is_dirty = True
        for follower in changed.followers:
            follower.changed_deps.pop(changed, None)
            follower.changed_deps[changed] = None

    def _invalidate(self, record: R) -> None:
        self._mark(record)
        record.invalidated_at = record.changed_at

    def advance(self, now: float) -> set[Space]:
        """List the partitions that have come to exist."""
        changed = self.catalog.advance(now) if now >= self.catalog.due else set()
        for space in changed:
            self.wake(self._by_space.get(space, ()))
        return changed

    # Ticks

    @property
    def due(self) -> float:
        """No tick before this time can do anything, unless an event comes first."""
        return -inf if self._is_restless() else min(self._alarms.due, self.catalog.due)

    @property
    def cron_due(self) -> float:
        return self._alarms.due

    def tick(self, now: float) -> dict[R, int]:
        """Evaluate, and return the requests. The caller starts their runs."""
        self.scope.now = now
        if now >= self.catalog.due:
            self.advance(now)
        for alarm in self._alarms.ring(self.last_tick, now) if now >= self._alarms.due else ():
            self._awake |= alarm.sleepers
            for rank in alarm.sleepers:
                self._invalidate(self._ranked[rank])
        for key in self._noted:
            self._awake.add(self.records[key].rank)
        requests = self._tick()
        self.last_tick = now
        return requests

    def _in_order(self, ranks: set[int]) -> Iterator[R]:
        """The assets with these ranks, and those that `_alert` adds on the way."""
        self._queued, self._queue = ranks, sorted(ranks)
        self._awake = self._awake - ranks
        while self._queue:
            yield self._ranked[heappop(self._queue)]

    def _alert(self, requested: R, after: int) -> None:
        """Have this tick evaluate the assets that look at a requested one, if their turn is yet to come."""
        for watcher in requested.watchers:
            if watcher.rank > after and watcher.rank not in self._queued and self.evaluated(watcher):
                self._queued.add(watcher.rank)
                heappush(self._queue, watcher.rank)

    def _evaluate(self, record: R, among: int) -> int:
        """The latches that were evaluated are left in the scope, for the caller to keep."""
        scope = self.scope
        scope.root, scope.old, scope.new, scope.unsettled = record, record.latches, {}, False
        assert record.condition
        value = record.condition(record, among)
        if value or record.initial or record.previously_requested:
            self._mark(record)
        if value or record.initial or scope.unsettled:
            self._awake.add(record.rank)
        if self._noting:
            self.notes[record.key] = self._noting.pop()
        return value

    def evaluated(self, record: R) -> bool:
        """Whether the real daemon evaluates the asset on the latest tick."""
        return True

    def _is_restless(self) -> bool:
        return bool(self._awake)

    def _order(self, graph: Graph) -> Sequence[str]:
        return graph.order

    def _simplified(self, tree: Condition) -> Condition:
        return tree

    def restart(self) -> None:
        """The daemon's process is replaced."""

    @abstractmethod
    def launches(self, requests: Mapping[R, int]) -> list[Launch[R]]:
        """How the engine groups a tick's requests into runs."""

    @abstractmethod
    def _record(self, asset: Asset, space: Space, known: R | None) -> R: ...

    @abstractmethod
    def _compile(self, tree: Condition, notes: list[Noted] | None) -> Evaluate[R]: ...

    @abstractmethod
    def _tick(self) -> dict[R, int]: ...

    @abstractmethod
    def _ended(self, flight: Flight[R], stamp: float) -> None: ...


def _hops(node: Condition) -> set[Condition]:
    """The nearest operators that move to other assets, each cut down to the same of its own."""
    if node.arguments is not None:  # a legacy rule
        return {Condition(Op.ANY_DEPS)}
    below = {hop for child in node.children for hop in _hops(child)}
    if node.op not in HOPS:
        return below
    return {
        replace(node, op=Op.ANY_DEPS if node.op in DEP_OPS else node.op, children=tuple(below), label=None)
    }
