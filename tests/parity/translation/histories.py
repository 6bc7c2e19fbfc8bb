"""What each partition has been through, tick by tick. Two with the same past look alike to a condition."""

from collections import defaultdict
from functools import cache

from rivers_dagster.conditions import Op
from rivers_dagster.graph import MappingKind
from rivers_dagster.host.partitions.definitions import partition_keys
from rivers_dagster.host.partitions.mappings import upstream_keys

_RUNS = ("running", "requested")
_READS = {
    Op.MISSING: ("made",),
    Op.RUN_IN_PROGRESS: _RUNS,
    Op.BACKFILL_IN_PROGRESS: _RUNS,
    Op.EXECUTION_FAILED: ("failed", "updated", *_RUNS),
    Op.NEWLY_REQUESTED: ("requested",),
    Op.WILL_BE_REQUESTED: ("requested",),
    Op.CRON_TICK_PASSED: (),
    Op.INITIAL_EVALUATION: (),
    Op.CODE_VERSION_CHANGED: ("made",),
}
"""The facts that a leaf depends on. Every other leaf depends on updates."""


def facts_read(nodes):
    return {fact for node in nodes if not node.children for fact in _READS.get(node.op, ("updated",))}


class Histories:
    def __init__(self, gaps, graph):
        self.gaps, self.graph = gaps, graph
        self.listed = cache(self._listed)
        self.facts = defaultdict(set)
        """For each asset and partition, every (tick, fact) that holds."""
        for tick, gap in enumerate(gaps):
            for update in gap.updates:
                made = {(later, "made") for later in range(tick, len(gaps))}
                self.facts[update.asset, update.partition] |= {(tick, "updated"), *made}
            running = {(key, run.partition) for run in gap.held for key in run.assets}
            for fact, places in (("running", running), ("requested", gap.requests), ("failed", gap.failures)):
                for place in places:
                    self.facts[place].add((tick, fact))

    def _listed(self, key, tick=-1):
        gap, partitions = self.gaps[tick], self.graph.assets[key].partitions
        return partition_keys(partitions, gap.at, lambda _: gap.keys) if partitions else [None]

    def read(self, key, partition, dep, tick=-1):
        """The partitions of `dep` that this one of the asset reads."""
        listed = self.listed(dep.key, tick)
        own, other = (self.graph.assets[each].partitions for each in (key, dep.key))
        if not own or not other or dep.mapping.kind in (MappingKind.ALL, MappingKind.MULTI):
            return listed
        if dep.mapping.kind is MappingKind.LAST:
            return listed[-1:]
        found = upstream_keys(own, [partition], other, dep.mapping, lambda _: self.gaps[tick].keys)
        return [each for each in listed if each in found]

    def pasts(self, key, partitions, facts):
        """The distinct pasts of these partitions, as far as `facts` go. When one appeared is part of it."""
        return {
            (
                sum(each in self.listed(key, tick) for tick in range(len(self.gaps))),
                frozenset(entry for entry in self.facts[key, each] if entry[1] in facts),
            )
            for each in partitions
        }

    def is_at_rest(self, key, partition):
        """It was there at the first tick, and nothing has happened to it since."""
        facts = self.facts[key, partition] - {(0, "updated")}
        return facts == {(tick, "made") for tick in range(len(self.gaps))}
