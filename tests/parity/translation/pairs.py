"""Play a graph on its own engine and its translation on the other, and compare each asset's requests."""

from dataclasses import dataclass, replace
from functools import cache

from rivers_dagster.engine import Engine
from rivers_dagster.graph import Graph, TimeWindows
from rivers_dagster.graph.calendars import with_calendars
from rivers_dagster.graph.mappings import EVERY_PARTITION, equal_in_rivers
from rivers_dagster.lowering import lower_graph
from rivers_dagster.partitions.clocks import shown_cron
from tests.parity.harness import play
from tests.parity.translation.detectors import Evidence, detected
from tests.parity.translation.ledger import record


@dataclass(frozen=True)
class Pair:
    """One asset's condition on one trace."""

    asset: str
    partitioned: bool
    source: list
    target: list
    excuses: tuple[str, ...] = ()
    """Situations that the translation reported and that the trace shows, by the first tick that differs."""

    @property
    def differs_at(self):
        ticks = zip(self.source, self.target, strict=True)
        return next((tick for tick, (one, other) in enumerate(ticks) if one != other), None)

    @property
    def is_fault(self):
        return self.differs_at is not None and not self.excuses

    def __str__(self):
        sides = f"source: {spelled(self.source)}\n  target: {spelled(self.target)}"
        return f"{self.asset} differs at tick {self.differs_at}\n  {sides}"


def spelled(ticks):
    return " ".join(",".join(sorted(requests)) or "." for requests in ticks)


def translated(graph, lowered):
    """The graph as ported: a mapping that rivers lacks reads all partitions, and a self-dependency goes."""

    def on_rivers(asset, dep):
        partitions = graph.assets[dep.key].partitions
        if graph.engine is Engine.RIVERS or partitions is None:
            return dep
        equal = equal_in_rivers(asset.partitions, partitions, dep.mapping)
        return replace(dep, mapping=equal or EVERY_PARTITION)

    def ported(asset):
        deps = tuple(on_rivers(asset, dep) for dep in asset.deps if dep.key != asset.key)
        result = lowered.get(asset.key)
        assert result is None or result.tree, result.errors
        partitions = asset.partitions
        if graph.engine is Engine.DAGSTER and isinstance(partitions, TimeWindows):
            partitions = replace(partitions, cron=shown_cron(partitions.cron, partitions.fmt))
        return replace(asset, deps=deps, partitions=partitions, condition=result and result.tree)

    return Graph(graph.engine.other, {key: ported(asset) for key, asset in graph.assets.items()})


class Source:
    """A trace as played on the graph's own engine. `busy` keeps rivers from skipping idle ticks."""

    def __init__(self, graph, trace, *, busy=False, **options):
        self.graph = graph
        self.play = cache(lambda edit: _edited(edit, graph, trace, busy, **options))
        self.played = self.play(None)
        self.ledger = record(graph, trace, self.played, busy=busy, **options)

    def evidence(self, key, tick, requests):
        """What happened up to a tick at which only one engine made `requests`."""

        def changes_with(edit):
            return self.play(edit).of(key)[: tick + 1] != self.played.of(key)[: tick + 1]

        partitions = frozenset(each.partition("#")[2] or None for each in requests)
        return Evidence(self.ledger.until(tick), self.graph, key, partitions, changes_with)


def _edited(edit, graph, trace, busy, reloads=(), **options):
    def changed(each):
        assets = {k: replace(a, condition=a.condition and edit(a.condition)) for k, a in each.assets.items()}
        return replace(each, assets=assets)

    first, *later = map(changed, (graph, *reloads)) if edit else (graph, *reloads)
    return play(first, trace, reloads=later, **options, **({"busy": True} if busy else {}))


def as_assembled(graph):
    return with_calendars(graph) if graph.engine is Engine.DAGSTER else graph


def compare(graph, trace, *, reloads=(), busy=False, translate=lower_graph, alone=False, **options):
    """`busy` is for a rivers source. With `alone`, no asset is added, as when one condition is translated."""
    first, *later = (each if alone else as_assembled(each) for each in (graph, *reloads))
    lowered = translate(first)
    source = Source(graph, trace, reloads=reloads, busy=busy, **options)
    later = [translated(each, translate(each)) for each in later]
    target = play(translated(first, lowered), trace, reloads=later, **options)
    pairs = {}
    for key in graph.order:
        asset = graph.assets[key]
        pair = Pair(key, asset.partitions is not None, source.played.of(key), target.of(key))
        if (tick := pair.differs_at) is not None and key in lowered:
            evidence = source.evidence(key, tick, pair.source[tick] ^ pair.target[tick])
            own = detected(lowered[key].situations, evidence)
            pair = replace(pair, excuses=own or _inherited(pair, graph, pairs))
        pairs[key] = pair
    return [pair for key, pair in pairs.items() if graph.assets[key].condition or pair.differs_at is not None]


def _inherited(pair, graph, earlier):
    """Once an ancestor has run at other times, the two engines no longer see the same trace."""
    for key in (*graph.parents[pair.asset], *graph.assets[pair.asset].siblings):
        above = earlier.get(key)
        if above and above.differs_at is not None and above.differs_at <= pair.differs_at:
            return ("below another mismatch",)
    return ()
