"""Dagster's backfill daemon: which partitions of a backfill can run next, and in which runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter

from rivers_dagster.errors import some
from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.evaluation.dagster.requests import Group, PlannedRun, single_partition_runs
from rivers_dagster.graph import BackfillPolicy, MappingKind, PartitionMapping
from rivers_dagster.partitions.links import Link, union
from rivers_dagster.partitions.spaces import Space, from_positions, positions

Subsets = dict[DagsterRecord, int]

_SAME_KEYS = (MappingKind.IDENTITY, MappingKind.TIME_WINDOW)


class BackfillFailed(Exception):
    """Dagster would fail the backfill, and request no more of its runs. The message says why."""


@dataclass(eq=False)
class Backfill:
    id: str
    started: float
    """A backfill knows only the time windows that existed then."""
    target: Subsets
    requested: Subsets = field(default_factory=dict)
    materialized: Subsets = field(default_factory=dict)
    failed: Subsets = field(default_factory=dict)
    """What a finished run was to materialize. It counts only if it is not `materialized`."""
    deferred: Subsets = field(default_factory=dict)
    """What was ready, but over the limit of `next_runs`."""

    def in_progress(self) -> Subsets:
        """What is neither materialized, nor failed, nor below a failure."""
        lost: Subsets = {}
        left: Subsets = {}
        for record in sorted(self.target, key=attrgetter("rank")):
            open_ = self.target[record] & ~self.materialized.get(record, 0)
            lost[record], before = self.failed.get(record, 0) & open_, -1
            while lost[record] != before:  # an asset may depend on itself
                before = lost[record]
                for dep, link in record.deps:
                    lost[record] |= link.down(lost[dep]) & open_ if lost.get(dep) else 0
            left[record] = open_ & ~lost[record]
        return {record: bits for record, bits in left.items() if bits}

    def next_runs(self, limit: int) -> list[PlannedRun]:
        """Up to `limit` runs whose parents are done or in the same run. They count as requested."""
        ready = self.ready()
        runs = list(islice(_runs(ready), limit))
        for run in runs:
            add(self.requested, run.assets, run.bits)
        left = {record: bits & ~self.requested.get(record, 0) for record, bits in ready.items()}
        self.deferred = {record: bits for record, bits in left.items() if bits}
        return runs

    def ready(self, may_fail: bool = True) -> Subsets:
        """The partitions that can be requested now. With `may_fail`, this raises `BackfillFailed`."""
        for record, bits in self.target.items() if may_fail else ():
            if removed := bits & ~record.space.listed:
                raise BackfillFailed(f"{record.key} has lost {some(record.space.keys(removed))}")
        waiting, ready = self.in_progress(), Subsets()
        roots = self.deferred if self.requested else self._roots()  # Dagster offers its roots only once
        for record in sorted(waiting, key=attrgetter("step", "rank")):
            if record in ready:
                continue
            unit = [each for each in record.runs_with if each in self.target and each.space is record.space]
            offered = union(roots.get(each, 0) | self._offered(each, ready) for each in unit)
            bits = wanted = offered & waiting[record] & ~self.requested.get(record, 0)
            for output in unit:
                bits = bits and self._runnable(output, bits, dict.fromkeys(unit, wanted), ready, may_fail)
            ready |= dict.fromkeys(unit, bits)
        is_idle = not any(bits & self.requested.get(record, 0) for record, bits in waiting.items())
        if may_fail and waiting and is_idle and not any(ready.values()):
            raise BackfillFailed(f"no run of {some(sorted(each.key for each in waiting))} can start")
        return ready

    def _roots(self) -> Subsets:
        """The partitions that no other part of the backfill leads to."""
        roots: Subsets = {}
        reached: Subsets = {}
        for record in sorted(self.target, key=attrgetter("rank")):
            below = union(link.down(reached[dep]) for dep, link in record.deps if dep in reached)
            roots[record] = self.target[record] & ~below
            reached[record] = below | roots[record]
        return roots

    def _offered(self, record: DagsterRecord, ready: Subsets) -> int:
        """Until a parent has a result, Dagster considers only the partitions below a requested one."""
        if any(self.materialized.get(dep) or self.failed.get(dep) for dep, _ in record.deps):
            return self.target[record]
        return union(link.down(ready[dep]) for dep, link in record.deps if ready.get(dep))

    def _runnable(
        self, record: DagsterRecord, bits: int, unit: Subsets, ready: Subsets, may_fail: bool
    ) -> int:
        follows_request = any(ready.get(dep) for dep, _ in record.deps)
        edges = zip(record.deps, record.asset.deps, strict=True)
        for (dep, link), edge in sorted(edges, key=lambda each: each[1].key.split("/")):
            if may_fail and bits and link.reads_nonexistent(bits):
                raise BackfillFailed(f"{record.key} depends on partitions of {dep.key} that do not exist")
            if dep not in self.target or not bits:
                continue
            awaited = link.up(bits) & self.target[dep] & ~self.materialized.get(dep, 0)
            blocked = link.down(awaited) & bits if awaited else 0
            if blocked and dep is record:
                bits = _after_itself(record, link, bits, awaited)
            elif blocked and not self._shares_run(record, dep, edge.mapping, bits, unit, ready):
                bits = 0 if follows_request else bits & ~blocked
        return bits

    def _shares_run(
        self,
        record: DagsterRecord,
        dep: DagsterRecord,
        mapping: PartitionMapping | None,
        bits: int,
        unit: Subsets,
        ready: Subsets,
    ) -> bool:
        policy, requested = dep.asset.backfill_policy, ready.get(dep, 0)
        if dep.space is not record.space or policy != record.asset.backfill_policy:
            return False
        if bits not in (requested, unit.get(dep)):
            return False
        if requested and dep not in unit and any(each is record for each, _ in record.deps):
            return False
        if mapping is None or (
            mapping.kind in _SAME_KEYS and not (mapping.start_offset or mapping.end_offset)
        ):
            return True
        if policy is None or not requested == self.target[dep] == self.target[record]:
            return False
        return policy.max_partitions_per_run is None or policy.max_partitions_per_run > requested.bit_count()


def add(subsets: Subsets, records: Sequence[DagsterRecord], bits: int) -> None:
    for record in records:
        subsets[record] = subsets.get(record, 0) | bits


def _after_itself(record: DagsterRecord, link: Link, bits: int, awaited: int) -> int:
    """With a backfill policy, a partition may share a run with the earlier ones that it reads."""
    policy = record.asset.backfill_policy
    if policy is None or awaited & ~bits:
        bits &= ~link.down(awaited)
    most = policy and policy.max_partitions_per_run
    return from_positions(list(positions(bits))[-most:]) if most else bits


def _runs(ready: Subsets) -> Iterator[PlannedRun]:
    alike: dict[tuple[Space, int, BackfillPolicy | None], list[DagsterRecord]] = defaultdict(list)
    for record, bits in ready.items():
        if bits:
            alike[record.space, bits, record.asset.backfill_policy].append(record)
    for (space, bits, policy), assets in alike.items():
        if not space.partitioned:
            yield PlannedRun(space, bits, assets)
        elif policy is None:
            yield from single_partition_runs(Group(space, bits, assets))
        else:
            for places in space.ranges(bits):
                size = policy.max_partitions_per_run or len(places)
                for first in range(0, len(places), size):
                    yield PlannedRun(
                        space, from_positions(places[first : first + size]), assets, is_range=True
                    )
