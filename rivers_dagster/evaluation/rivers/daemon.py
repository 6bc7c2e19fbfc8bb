"""rivers' daemon. While nothing changes it evaluates only assets with a cron, and those below them."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.pruning import pruned
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.compiler import Evaluate, Noted
from rivers_dagster.evaluation.daemon import Daemon, Launch
from rivers_dagster.evaluation.records import Flight, Tags
from rivers_dagster.evaluation.rivers.compiler import RiversCompiler
from rivers_dagster.evaluation.rivers.leaves import WHOLE
from rivers_dagster.evaluation.rivers.record import RiversRecord
from rivers_dagster.graph import Asset, Graph
from rivers_dagster.partitions.catalog import Catalog
from rivers_dagster.partitions.spaces import Space


class RiversDaemon(Daemon[RiversRecord]):
    engine = Engine.RIVERS

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self.changed = True
        """The next tick evaluates every asset."""
        self._is_new = True
        self._was_full = True
        self._timed: set[int] = set()
        self._followed: set[Space] = set()
        self._ended_assets: set[RiversRecord] = set()
        """The assets of the runs that have ended since the last tick."""
        self._unseen: set[Flight[RiversRecord]] = set()
        """The runs that others have started since then."""
        self._unread: dict[RiversRecord, list[tuple[Flight[RiversRecord], float, str | None]]] = {}
        """Their finished steps, which the daemon reads only once it follows the asset."""
        self._half_done: set[Flight[RiversRecord]] = set()
        """Each makes every tick look like a change."""

    def load(self, graph: Graph, noted: Collection[str] = ()) -> None:
        super().load(graph, noted)
        self._timed, has_cron = set(), cache(_has_cron)
        for record in self._ranked:
            record.readers, record.updated_deps = [], {dep for dep, _ in record.deps if not dep.condition}
        for record in self._ranked:
            if tree := record.asset.condition:
                for dep in record.updated_deps:
                    dep.readers.append(record)
                if has_cron(tree) or any(dep.rank in self._timed for dep, _ in record.deps):
                    self._timed.add(record.rank)
                for each in (record, *(dep for dep, _ in record.deps)) if record.space.partitioned else ():
                    each.by_partition = each.space.partitioned
        self._followed = {record.space for record in self._ranked if record.by_partition}
        self.restart()

    def restart(self) -> None:
        self.changed = self._is_new = True

    def _record(self, asset: Asset, space: Space, known: RiversRecord | None) -> RiversRecord:
        if not known or known.space is not space:
            return RiversRecord(asset, space)
        if known.asset.condition != asset.condition:
            known.latches, known.initial, known.previously_requested = {}, True, 0
        return known

    def _compile(self, tree: Condition, notes: list[Noted] | None) -> Evaluate[RiversRecord]:
        return RiversCompiler(self, notes).compile(tree)

    def _simplified(self, tree: Condition) -> Condition:
        return pruned(tree)

    def advance(self, now: float) -> set[Space]:
        changed = super().advance(now)
        self.changed |= not self._followed.isdisjoint(changed)
        return changed

    def set_backfill(self, parts: Mapping[RiversRecord, int], *, active: bool) -> None:
        super().set_backfill(parts, active=active)
        self.changed = True

    def start(
        self, parts: Mapping[RiversRecord, int], tags: Tags = (), *, requested: bool = False
    ) -> Flight[RiversRecord]:
        flight = Flight(parts, tags)
        for asset in parts:
            asset.start(flight)
        if not requested:
            self.changed = True
            self._unseen.add(flight)
        self.wake(parts)
        return flight

    def land(
        self,
        flight: Flight[RiversRecord],
        assets: Collection[RiversRecord],
        at: float,
        version: str | None = None,
    ) -> None:
        for asset in assets:
            flight.landed.add(asset)
            self._unread.setdefault(asset, []).append((flight, self._next_stamp(at), version))
            self._half_done.add(flight)
        self.wake(assets)

    def _read(self, asset: RiversRecord) -> None:
        for landing in self._unread.pop(asset, ()):
            asset.land(*landing)

    def _ended(self, flight: Flight[RiversRecord], stamp: float) -> None:
        for asset in flight.parts:
            self._read(asset)
            asset.stop(flight, stamp)
            if asset in flight.landed:
                asset.credit(flight)
        self._half_done.discard(flight)
        self._ended_assets.update(flight.parts)
        self.wake(flight.parts)
        self.changed = True

    def _is_restless(self) -> bool:
        is_due = self._awake and (self._half_done or not self._timed.isdisjoint(self._awake))
        return bool(self.changed or self._unread or is_due)

    def evaluated(self, record: RiversRecord) -> bool:
        return self._was_full or record.rank in self._timed

    def _tick(self) -> dict[RiversRecord, int]:
        self._was_full, self.changed = self.changed or bool(self._half_done), False
        self._refresh()
        evaluated = []
        due = self._awake if self._was_full else self._awake & self._timed
        for record in self._in_order(due):
            value = self._evaluate(record, _among(record))
            record.requested = value if record.space.listed else max(value, 0)
            evaluated.append(record)
            if not _asks_in_vain(record):
                record.latches.update(self.scope.new)
            if record.requested:
                self._alert(record, record.rank)
        self._note_skipped()
        requests = {}
        for record in evaluated:
            bits = record.requested & record.space.listed
            if _asks_in_vain(record):
                self.changed = True
                self._invalidate(record)  # Its latches were not kept.
            else:
                self._commit(record, bits)
            if bits:
                requests[record] = bits
            record.requested = 0
        for record in self._ended_assets:
            record.new_runs = []
        self._ended_assets, self._unseen = set(), set()
        return requests

    def _refresh(self) -> None:
        if self._unread:
            seen = [each for each in self._unread if self._is_new or not self._unseen.issuperset(each.live)]
            stale = self._ended_assets.union(seen, *(each.parts for each in self._half_done - self._unseen))
            for record in [each for each in self._unread if _is_below(each, stale)]:
                self._read(record)
                self.wake([record])
        if self._is_new:
            self._is_new = False
            for record in self._ranked:
                record.reload()
            self.wake(self._ranked)

    def _note_skipped(self) -> None:
        """An asset that the tick skipped is noted with the values that it would have had."""
        for record in map(self.records.__getitem__, self._noted):
            if not self.evaluated(record):
                self._evaluate(record, _among(record))

    def _commit(self, record: RiversRecord, requested: int) -> None:
        if requested or record.initial:
            while record.updated_deps:
                dep = record.updated_deps.pop()
                record.baselines[dep] = dep.seen_version, dep.seen_at = dep.version, dep.updated_at
        record.initial, record.previously_requested, record.updated = False, requested, 0
        record.seen_at, record.seen_version = record.updated_at, record.version

    def launches(self, requests: Mapping[RiversRecord, int]) -> list[Launch[RiversRecord]]:
        """One run for each partition key, but a backfill for an asset that wants several."""
        runs: dict[str, dict[RiversRecord, int]] = defaultdict(dict)
        backfills = []
        for record, bits in requests.items():
            if bits & bits - 1:
                backfills.append(Launch({record: bits}, is_backfill=True))
            else:
                runs[record.space.key(bits.bit_length() - 1)][record] = bits
        return [*map(Launch, runs.values()), *backfills]


def _among(record: RiversRecord) -> int:
    return record.space.listed if record.space.partitioned else WHOLE


def _asks_in_vain(record: RiversRecord) -> bool:
    """It asked for partitions that do not exist, and must ask again."""
    return bool(record.requested and not record.requested & record.space.listed)


def _is_below(record: RiversRecord, others: Collection[RiversRecord]) -> bool:
    """Whether the asset is one of the others, or downstream of one."""
    found, stack = {record}, [record]
    while stack:
        if (current := stack.pop()) in others:
            return True
        above = [dep for dep, _ in current.deps if dep not in found]
        found.update(above)
        stack += above
    return False


def _has_cron(tree: Condition) -> bool:
    return any(node.op is Op.CRON_TICK_PASSED for node in tree.walk())
