"""Play a graph on its own engine and its translation on the other, and compare each asset's requests."""

from dataclasses import dataclass, replace

from rivers_dagster.engine import Engine
from rivers_dagster.graph import Graph, TimeWindows
from rivers_dagster.graph.mappings import EVERY_PARTITION, equal_in_rivers
from rivers_dagster.lowering import lower_graph
from rivers_dagster.partitions.clocks import shown_cron
from tests.parity.harness import play
from tests.parity.translation.causes import Causes


@dataclass(frozen=True)
class Pair:
    """One asset's condition on one trace."""

    asset: str
    partitioned: bool
    source: list
    target: list
    excuses: tuple[str, ...] = ()
    """From rivers only: the reported situations that are shown to cause every mismatch of the trace."""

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


def compare(graph, trace, *, reloads=(), busy=False, translate=lower_graph, **options):
    """`busy` keeps a rivers source from skipping idle ticks."""
    lowered, later = translate(graph), [translated(each, translate(each)) for each in reloads]
    own = {"reloads": reloads, **options, **({"busy": busy} if graph.engine is Engine.RIVERS else {})}
    source, target = (
        play(graph, trace, **own),
        play(translated(graph, lowered), trace, reloads=later, **options),
    )
    causes, pairs = Causes(graph, trace, **own), []
    for key in graph.order:
        asset = graph.assets[key]
        pair = Pair(key, asset.partitions is not None, source.of(key), target.of(key))
        if pair.differs_at is not None and graph.engine is Engine.RIVERS:
            reported = {
                rule for each in _lineage(graph, key) & lowered.keys() for rule in lowered[each].situations
            }
            pair = replace(pair, excuses=causes.of(pair, reported))
        if asset.condition or pair.differs_at is not None:
            pairs.append(pair)
    return pairs


def _lineage(graph, key):
    """The asset, and those whose runs it can see."""
    found = {key}
    for each in reversed(graph.order):
        if each in found:
            found |= {*graph.parents[each], *graph.assets[each].siblings}
    return found
