"""For each named situation, whether a trace has got into it. A situation with no detector excuses nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from rivers_dagster.conditions import Op
from rivers_dagster.conditions.latches import separated, stamp
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.graph import AssetKind, Graph
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.host.partitions.definitions import partition_keys
from rivers_dagster.lowering import situations
from rivers_dagster.lowering.overlaps import FOLLOWED_IF_UNEVEN
from rivers_dagster.partitions.clocks import widths
from tests.parity.translation.histories import Histories, facts_read

_IN_FLIGHT = (Op.RUN_IN_PROGRESS, Op.BACKFILL_IN_PROGRESS)
_HOPS = (Op.ANY_DEPS, Op.ALL_DEPS, Op.ON_ASSETS)


@dataclass
class Evidence:
    gaps: list
    graph: Graph
    key: str
    differing: frozenset
    """The partitions that only one engine requests at the last tick."""
    changes_with: Callable
    """Whether the source engine would have requested otherwise by that tick, had each tree been so edited."""

    def __post_init__(self):
        self.asset = self.graph.assets[self.key]
        outputs = [self.graph.assets[key] for key in self.asset.siblings or [self.key]]
        self.trees = [output.condition for output in outputs if output.condition]
        self.near = {output.key for output in outputs}
        for _ in range(max(map(_hops, self.trees))):
            self.near |= {parent for key in self.near for parent in self.graph.parents[key]}
        self.above = self.near - {self.key}
        self.later = self.gaps[1:]

    @cached_property
    def histories(self):
        return Histories(self.gaps, self.graph)

    def edges(self):
        """Each differing partition with each partitioned dep."""
        deps = [dep for dep in self.asset.deps if self.graph.assets[dep.key].partitions]
        return [(partition, dep) for partition in self.differing for dep in deps]

    def facts_below(self, hops):
        """What the leaves below that many dep operators depend on."""
        return facts_read(node for tree in self.trees for node in _below(tree, hops))

    def nodes(self):
        return [node for tree in self.trees for node in tree.walk()]

    def updates(self, gap, among=None):
        return [update for update in gap.updates if update.asset in (self.near if among is None else among)]

    def partitioned(self, keys):
        return {key for key in keys if self.graph.assets[key].partitions}

    def boundaries(self, gap, engine=None):
        tables = {timetable(n.cron, n.timezone, engine or self.graph.engine) for n in self.nodes() if n.cron}
        return {tick for table in tables for tick in table.between(gap.after.timestamp(), gap.at.timestamp())}

    def opens_window(self, gap):
        windows = filter(None, (time_dimension(self.graph.assets[key].partitions) for key in self.near))
        return any(self.openings(gap, each) for each in windows)

    def openings(self, gap, windows):
        table = timetable(windows.cron, None, self.graph.engine)
        return table.between(gap.after.timestamp(), gap.at.timestamp())


def _hops(node):
    return (node.op in _HOPS) + max(map(_hops, node.children), default=0)


def _below(node, hops):
    if not hops:
        return node.walk()
    return [each for child in node.children for each in _below(child, hops - (node.op in _HOPS))]


def _same_gap(e):
    ties = [set(map(stamp, node.children)) for node in e.nodes() if node.op is Op.SINCE]
    two_updates = {Op.NEWLY_UPDATED} in ties
    return any(
        (e.boundaries(gap) and e.updates(gap))
        or len(e.boundaries(gap)) > 1
        or (two_updates and len({update.asset for update in e.updates(gap)}) > 1)
        for gap in e.later
    )


def _older_partition_matches(e):
    """At a tick, a partition other than the last one materialized has a run that the leaf could match."""
    last_runs = {}
    for gap in e.gaps:
        for update in e.updates(gap, e.partitioned(e.near)):
            runs = last_runs.setdefault(update.asset, {})
            runs.pop(update.partition, None)
            runs[update.partition] = update.tagged or (e.key in update.run and update.asset != e.key)
        if any(any(list(runs.values())[:-1]) for runs in last_runs.values()):
            return True
    return False


def _restart_hides(e):
    reads_tags = any(node.op in (Op.ANY_NEW_RUN_HAS_TAGS, Op.ALL_NEW_RUNS_HAVE_TAGS) for node in e.nodes())
    updates = [update for gap in e.later if gap.restarted for update in e.updates(gap)]
    return any(reads_tags or update.version or update.partition for update in updates)


def _backfill_shows(e):
    """A backfill that runs alone and to its end looks the same to a tree that asks only what is in flight."""
    backfilled = {key for gap in e.gaps for key in gap.backfilled} & e.near
    asked = {key for on_dep in _parts_of_in_flight(e.trees) for key in (e.above if on_dep else [e.key])}
    return backfilled & asked or any(
        # Dagster runs a dep and its child together, by partition. rivers starts a backfill for each.
        (gap.backfilled & e.near and len(gap.requested & e.near) > 1)
        or backfilled
        & {update.asset for update in gap.updates}
        & {key for run in gap.held for key in run.assets}
        or backfilled & (gap.failed | gap.overlapped)
        for gap in e.gaps
    )


def _parts_of_in_flight(nodes, on_dep=False):
    """For each leaf that tells a run from a backfill, whether it is below a dep operator."""
    for node in nodes:
        if node.op in _IN_FLIGHT:
            yield on_dep
        elif node.op is not Op.OR or tuple(child.op for child in node.children) != _IN_FLIGHT:
            yield from _parts_of_in_flight(node.children, on_dep or node.op in _HOPS)


def _starts_between_boundaries(e):
    """At the first tick, one engine has opened a new window and the other has yet to."""
    windows, first = time_dimension(e.asset.partitions), e.gaps[0].at.timestamp()
    here, there = (timetable(windows.cron, zone, Engine.DAGSTER) for zone in ("UTC", windows.timezone))
    half = (here.after(first) - here.latest(first)) / 2
    return abs(here.latest(first) - there.latest(first)) > half


def _observed_only_before(e):
    observed = {update.asset for update in e.gaps[0].updates}
    observable = {key for key in e.near if e.graph.assets[key].kind is AssetKind.OBSERVABLE}
    return e.key in observed and (e.key in observable or observable - observed)


def _partitions_differ(e):
    """The partitions of an asset that rivers sees as a whole have not all had the same past."""
    facts, pasts = e.facts_below(2 if e.asset.partitions else 1), e.histories.pasts
    return any(len(pasts(key, e.histories.listed(key), facts)) != 1 for key in e.partitioned(e.near))


def _other_partitions_show(e):
    """The dep's partitions that the translation looks at have had another past than those that are read."""
    facts, seen = e.facts_below(1), e.histories
    return any(
        seen.pasts(dep.key, seen.read(e.key, partition, dep), facts) != seen.pasts(dep.key, instead, facts)
        for partition, dep in e.edges()
        for instead in (seen.listed(dep.key), *[[partition]] * bool(e.asset.siblings))
    )


def _is_unlearned(e):
    """Too few long windows have opened, or one was first seen after its first short window had closed."""
    own = time_dimension(e.asset.partitions)
    for dep in filter(None, (time_dimension(e.graph.assets[key].partitions) for key in e.above)):
        fine, coarse = sorted((own, dep), key=lambda each: widths(each, Engine.DAGSTER).most)
        seen = [(gap, opened[-1]) for gap in e.later if (opened := e.openings(gap, coarse))]
        is_late = any(e.openings(gap, fine)[-1] > opened for gap, opened in seen)
        if fine.cron != coarse.cron and (is_late or len(seen) <= FOLLOWED_IF_UNEVEN):
            return _other_partitions_show(e)
    return False


def _is_older(e):
    windows, now = time_dimension(e.asset.partitions), e.gaps[-1].at
    newest = partition_keys(windows, now)[-FOLLOWED_IF_UNEVEN:]
    return any(not set(partition.split("|")) & set(newest) for partition in e.differing)


def _reads_nothing(e):
    ticks = range(len(e.gaps))
    return any(not e.histories.read(e.key, key, dep, tick) for key, dep in e.edges() for tick in ticks)


def _own_partition_moves(e):
    seen = e.histories
    own = [each for key, dep in e.edges() if dep.key == e.key for each in seen.read(e.key, key, dep)]
    return not all(seen.is_at_rest(e.key, each) for each in own)


def _outputs_part(e):
    """A dep that not all outputs have is missing or has moved, or the outputs were not requested alike."""
    outputs, seen = e.asset.siblings, e.histories
    deps = [set(e.graph.parents[key]) - outputs for key in outputs]
    apart = set.union(*deps) - set.intersection(*deps)
    pasts = {frozenset(seen.pasts(key, seen.listed(key), {"requested"})) for key in outputs}
    return len(pasts) > 1 or not all(seen.is_at_rest(key, each) for key in apart for each in seen.listed(key))


DETECTORS = {
    situations.SAME_GAP: _same_gap,
    situations.MID_RUN: lambda e: any((run.done | run.failed) & e.near for g in e.gaps for run in g.held),
    situations.OVERLAPPING_RUNS: lambda e: any(gap.overlapped & e.near for gap in e.gaps),
    situations.RESTART: _restart_hides,
    situations.TREE_EDIT: lambda e: any(e.key in gap.edited for gap in e.gaps),
    situations.IDLE_TICK: lambda e: any(not gap.changed for gap in e.later),
    situations.ON_BOUNDARY: lambda e: any(gap.at.timestamp() in e.boundaries(gap) for gap in e.later),
    situations.CLOCK_CHANGE: lambda e: any(
        e.boundaries(gap, Engine.DAGSTER) != e.boundaries(gap, Engine.RIVERS) for gap in e.later
    ),
    situations.CODE_VERSION: lambda e: any(gap.new_code & e.near for gap in e.gaps),
    situations.EARLIER_OBSERVATION: _observed_only_before,
    situations.BACKFILL: _backfill_shows,
    situations.DEP_PARTITION_RUNNING: lambda e: any(
        e.partitioned(e.above) & set(run.assets) for gap in e.gaps for run in gap.held
    ),
    situations.LAST_PARTITION_RUN: _older_partition_matches,
    situations.PARTITION_VERSION: lambda e: any(
        update.version for gap in e.gaps for update in e.updates(gap, e.partitioned(e.near))
    ),
    situations.NEW_PARTITION: lambda e: any(gap.new_keys or e.opens_window(gap) for gap in e.later),
    situations.WINDOW_TIMEZONE: _starts_between_boundaries,
    situations.LEARNED_WINDOW: lambda e: sum(map(e.opens_window, e.later)) < 2,
    situations.WHOLE_ASSET: _partitions_differ,
    situations.PARTITION_MAPPING: _other_partitions_show,
    situations.LEARNED_OVERLAP: _is_unlearned,
    situations.OLDER_WINDOWS: _is_older,
    situations.UNMAPPED_PARTITION: _reads_nothing,
    situations.ALWAYS_INITIAL: lambda e: any(gap.keys for gap in e.later),
    situations.SELF_DEPENDENCY: _own_partition_moves,
    situations.SHARED_LATCH: lambda e: e.changes_with(separated),
    situations.MULTI_ASSET: _outputs_part,
}


def detected(reported, evidence):
    return tuple(rule.id for rule in reported if rule in DETECTORS and DETECTORS[rule](evidence))
