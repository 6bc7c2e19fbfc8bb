"""Play a graph on its own engine and its translation on the other, and compare each asset's requests."""

from dataclasses import dataclass, replace

from rivers_dagster.engine import Engine
from rivers_dagster.graph import Graph, MappingKind, PartitionMapping
from rivers_dagster.lowering import lower_graph
from tests.parity.harness import play
from tests.parity.translation.detectors import detected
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

    def ported(asset):
        deps = (
            asset.deps if graph.engine is Engine.RIVERS else tuple(_on_rivers(asset, d) for d in asset.deps)
        )
        deps = tuple(dep for dep in deps if dep.key != asset.key)
        result = lowered.get(asset.key)
        assert result is None or result.tree, result.errors
        return replace(asset, deps=deps, condition=result and result.tree)

    return Graph(graph.engine.other, {key: ported(asset) for key, asset in graph.assets.items()})


def _on_rivers(asset, dep):
    mapping = dep.mapping
    kinds = (MappingKind.LAST, MappingKind.SPECIFIC) if asset.partitions else (MappingKind.LAST,)
    lacking = mapping and (mapping.kind in kinds or mapping.start_offset != mapping.end_offset)
    return replace(dep, mapping=PartitionMapping(MappingKind.ALL)) if lacking else dep


def compare(graph, trace, *, reloads=(), busy=False, translate=lower_graph, **options):
    """`busy` keeps a rivers source from skipping idle ticks. A translation to rivers never gets that help."""
    lowered = translate(graph)
    source = play(graph, trace, reloads=reloads, **options, **({"busy": True} if busy else {}))
    later = [translated(each, translate(each)) for each in reloads]
    target = play(translated(graph, lowered), trace, reloads=later, **options)
    ledger = record(graph, trace, source, reloads=reloads, busy=busy, **options)
    pairs = {}
    for key in graph.order:
        asset = graph.assets[key]
        pair = Pair(key, asset.partitions is not None, source.of(key), target.of(key))
        if pair.differs_at is not None and key in lowered:
            own = detected(lowered[key].situations, ledger.until(pair.differs_at), graph, key)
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
