"""Lowering each condition of a graph. Assets that are alike share the work."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

from rivers_dagster.conditions import Condition
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Asset, Graph
from rivers_dagster.graph.downstream import Downstream
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.lowering import native, situations
from rivers_dagster.lowering.result import Lowered, Mode
from rivers_dagster.lowering.scope import Facts, MissingFact, Subject
from rivers_dagster.lowering.single import Lowerer

Replacements = Mapping[str, Condition] | None

_NOT_NATIVE = Lowered(None, (situations.NOT_NATIVE,))


def lower(tree: Condition, source: Engine, mode: Mode = Mode.EXACT) -> Lowered:
    """Lower the condition of an unpartitioned asset. Raises `MissingFact` if that needs the graph."""
    return Lowerer(source, Mode(mode)).lower(tree, Facts(Subject()))[0]


def facts_of(graph: Graph, key: str) -> Facts:
    asset = graph.assets[key]
    root = Subject(key, asset.kind, asset.partitions, has_condition=True)
    return Facts(root, graph, is_output=bool(asset.siblings))


def lower_graph(
    graph: Graph, mode: Mode = Mode.EXACT, replacements: Replacements = None
) -> dict[str, Lowered]:
    """Each asset's condition in the other engine's nodes.

    A Dagster condition that rivers' presets cannot stand for gets no tree and no error in native mode.
    """
    return _GraphLowerer(graph, Mode(mode), replacements or {}).lower()


class _GraphLowerer:
    def __init__(self, graph: Graph, mode: Mode, replacements: Mapping[str, Condition]) -> None:
        self.graph = graph
        self.lowerer = Lowerer(graph.engine, mode, replacements, Downstream(graph))
        self.to_presets = mode is Mode.NATIVE and graph.engine is Engine.DAGSTER
        self.alike: dict[Hashable, Lowered] = {}
        self.tokens: dict[object, int] = {}
        self.tokens_by_id: dict[int, int] = {}

    def lower(self) -> dict[str, Lowered]:
        assets = self.graph.assets
        results = {key: self.asset(each, each.condition) for key, each in assets.items() if each.condition}
        for outputs in dict.fromkeys(assets[key].siblings for key in results):
            if len(outputs) > 1:
                results |= self.multi_asset([assets[key] for key in sorted(outputs)], results)
        return {key: replace(each, asset=key, location=assets[key].location) for key, each in results.items()}

    def asset(self, asset: Asset, tree: Condition) -> Lowered:
        facts = facts_of(self.graph, asset.key)
        parents = facts.own_deps or ()
        deps = frozenset(
            (
                each.kind,
                self.token(each.partitions),
                self.token(each.mapping),
                each.key == asset.key,
                each.has_condition,
                each.runs_by_partition,
            )
            for each in parents
        )
        likeness = (tree, asset.kind, bool(asset.siblings), self.token(asset.partitions), deps)
        if likeness in self.alike:
            return self.alike[likeness]
        if self.to_presets and not native.suits(facts):
            return _NOT_NATIVE
        # A source's window offsets are not in its marker, and the ported partitions no longer have them.
        timed = any(time_dimension(each.partitions) for each in (facts.root, *parents))
        try:
            result, work = replace(self.lowerer, restores=not timed).lower(tree, facts)
        except MissingFact as error:
            return Lowered(None, errors=(str(error),))
        if not work.uses_names:
            self.alike[likeness] = result
        return result

    def token(self, value: object) -> int:
        """A small stand-in, as hashing a set of static partitions walks all of its keys."""
        if id(value) not in self.tokens_by_id:
            self.tokens_by_id[id(value)] = self.tokens.setdefault(value, len(self.tokens))
        return self.tokens_by_id[id(value)]

    def multi_asset(self, outputs: list[Asset], results: Mapping[str, Lowered]) -> dict[str, Lowered]:
        """rivers has one condition for all the outputs, and requests each by itself."""
        own = {output.key: results[output.key] for output in outputs if output.key in results}
        same_deps = len({frozenset(dep.key for dep in output.deps) for output in outputs}) == 1
        part_ways = not (outputs[0].can_subset or same_deps)
        if self.graph.engine is Engine.RIVERS:
            return {key: each.also(situations.MULTI_ASSET) for key, each in own.items() if part_ways}
        if len(own) == len(outputs) and len({each.tree for each in own.values()}) == 1 and not part_ways:
            return {}
        error = "The outputs of this multi-asset need different conditions, and rivers has one for them all."
        return dict.fromkeys(own, _NOT_NATIVE if self.to_presets else Lowered(None, errors=(error,)))
