"""Lowering a graph: sharing work between alike assets, multi-assets, and the assets that must be watched."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

from rivers_dagster.conditions import NEVER, Condition, ConditionError, Op
from rivers_dagster.conditions.edit import any_of
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Asset, Graph
from rivers_dagster.graph.downstream import Downstream
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.lowering import situations
from rivers_dagster.lowering.origin import INERT
from rivers_dagster.lowering.result import Lowered, Mode
from rivers_dagster.lowering.scope import Facts, MissingFact, Subject
from rivers_dagster.lowering.single import Lowerer

Replacements = Mapping[str, Condition] | None


def lower(
    tree: Condition,
    source: Engine,
    graph: Graph | None = None,
    asset: str | None = None,
    mode: Mode = Mode.EXACT,
    replacements: Replacements = None,
) -> Lowered:
    """Lower one asset's condition. With no graph, the asset is taken as unpartitioned.

    Raises `MissingFact` if the condition cannot be lowered without the graph.
    """
    lowerer = Lowerer(source, Mode(mode), replacements or {}, Downstream(graph) if graph else None)
    if graph is None or asset is None:
        return replace(lowerer.lower(tree, Facts(Subject(asset)))[0], asset=asset)
    return _placed(lowerer.lower(tree, facts_of(graph, asset))[0], graph.assets[asset])


def facts_of(graph: Graph, key: str, watch_all: bool = False) -> Facts:
    asset = graph.assets[key]
    root = Subject(key, asset.kind, asset.partitions, watched=True)
    return Facts(root, graph, watch_all=watch_all, is_output=bool(asset.siblings))


def lower_graph(
    graph: Graph, mode: Mode = Mode.EXACT, replacements: Replacements = None
) -> dict[str, Lowered]:
    """What each asset wears on the other engine. In rivers that includes some that had no condition."""
    return _GraphLowerer(graph, Mode(mode), replacements or {}).lower()


def _placed(result: Lowered, asset: Asset) -> Lowered:
    return Lowered(
        result.tree, result.situations, result.errors, result.needs_sensor, asset.key, asset.location
    )


class _GraphLowerer:
    def __init__(self, graph: Graph, mode: Mode, replacements: Mapping[str, Condition]) -> None:
        self.graph = graph
        self.lowerer = Lowerer(graph.engine, mode, replacements, Downstream(graph))
        self.alike: dict[Hashable, tuple[Lowered, bool]] = {}
        self.tokens: dict[object, int] = {}
        self.tokens_by_id: dict[int, int] = {}
        self.watched: set[str] = set()

    def lower(self) -> dict[str, Lowered]:
        assets = self.graph.assets
        results = {
            key: self.asset(asset, asset.condition)
            for key, asset in assets.items()
            if asset.condition is not None and asset.condition != INERT
        }
        for outputs in dict.fromkeys(assets[key].siblings for key in results):
            if len(outputs) > 1:
                try:
                    results |= self.multi_asset([assets[key] for key in sorted(outputs)], results)
                except ConditionError as error:
                    message = f"The outputs of this multi-asset cannot share one condition. {error}"
                    results |= dict.fromkeys(sorted(outputs), Lowered(None, errors=(message,)))
        for key in sorted(self.watched - results.keys()):
            if self.graph.engine is Engine.DAGSTER and key not in results:
                results.update(dict.fromkeys(sorted(assets[key].siblings) or [key], Lowered(INERT)))
            elif assets[key].condition == INERT:
                results[key] = Lowered(NEVER.with_label("never"))
        return {key: _placed(result, assets[key]) for key, result in results.items()}

    def asset(self, asset: Asset, tree: Condition) -> Lowered:
        neighbours = [self.graph.assets[dep.key] for dep in asset.deps]
        deps = frozenset(
            (other.kind, self.token(other.partitions), self.token(dep.mapping), other is asset)
            for dep, other in zip(asset.deps, neighbours, strict=True)
        )
        likeness = (tree, asset.kind, bool(asset.siblings), self.token(asset.partitions), deps)
        if likeness in self.alike:
            result, watches_deps = self.alike[likeness]
        else:
            # A source's window offsets are not in its marker, and the ported partitions no longer have them.
            timed = any(time_dimension(each.partitions) for each in (asset, *neighbours))
            lowerer = replace(self.lowerer, restores=not timed)
            try:
                result, work = lowerer.lower(tree, facts_of(self.graph, asset.key, watch_all=True))
            except MissingFact as error:
                return Lowered(None, errors=(str(error),))
            self.watched |= work.watched
            watches_deps = bool(work.watched) and not work.uses_names
            if not work.uses_names:
                self.alike[likeness] = result, watches_deps
        if watches_deps:
            self.watched.update(dep.key for dep in asset.deps)
        return result

    def token(self, value: object) -> int:
        """A small stand-in, as hashing a set of static partitions walks all of its keys."""
        if id(value) not in self.tokens_by_id:
            self.tokens_by_id[id(value)] = self.tokens.setdefault(value, len(self.tokens))
        return self.tokens_by_id[id(value)]

    def multi_asset(self, outputs: list[Asset], results: Mapping[str, Lowered]) -> dict[str, Lowered]:
        own = [results.get(output.key) for output in outputs]
        together = not outputs[0].can_subset
        same_deps = len({frozenset(dep.key for dep in output.deps) for output in outputs}) == 1
        if self.graph.engine is Engine.RIVERS:
            differ = together and not same_deps
            return {
                o.key: results[o.key].also(situations.MULTI_ASSET)
                for o in outputs
                if differ and o.key in results
            }
        if failed := next((result for result in own if result and result.errors), None):
            shared = failed
        elif own[0] and len({result and result.tree for result in own}) == 1 and (same_deps or not together):
            shared = own[0].also(*(rule for result in own if result for rule in result.situations))
        elif together:
            shared = self.any_output(outputs)
        else:
            shared = self.each_output(outputs)
        return dict.fromkeys((output.key for output in outputs), shared)

    def any_output(self, outputs: list[Asset]) -> Lowered:
        """Dagster runs all outputs when one is requested. They are then always in the same state."""
        keys, bodies = outputs[0].siblings, []
        total = self.lowerer.start(facts_of(self.graph, outputs[0].key))
        total.situations[situations.MULTI_ASSET] = None
        for output in outputs:
            if output.condition is not None:
                facts = facts_of(self.graph, output.key, watch_all=True)
                outside = tuple(dep for dep in facts.deps_of(output.key) or () if dep.key not in keys)
                # Outputs below a sibling are requested with it, so its condition covers them.
                if not outside and output.deps and self._follows_sibling(output):
                    continue
                body, work = self.lowerer.body(output.condition, replace(facts, deps=outside, by_name=True))
                bodies.append(body)
                total.absorb(work)
        self.watched |= total.watched
        return self.lowerer.finish(any_of(*bodies), None, total)

    def _follows_sibling(self, output: Asset) -> bool:
        return any(
            self.graph.assets[key].condition == output.condition for key in self.graph.parents[output.key]
        )

    def each_output(self, outputs: list[Asset]) -> Lowered:
        """One tree that is right for each output by itself, so it cannot tell one dep from another."""
        first = outputs[0]
        if first.condition is None or any(output.condition != first.condition for output in outputs):
            return _cannot_share(outputs, "have different conditions")
        facts = facts_of(self.graph, first.key, watch_all=True)
        deps = {dep.key: dep for output in outputs for dep in facts.deps_of(output.key) or ()}
        kinds = {dep.kind for dep in deps.values()}
        layouts = {(self.token(dep.partitions), self.token(dep.mapping)) for dep in deps.values()}
        general = [replace(dep, kind=None) if len(kinds) > 1 else dep for dep in deps.values()]
        if len(layouts) > 1:
            general = [replace(dep, partitions=first.partitions, mapping=None) for dep in general]
        if any(node.op is Op.ANY_DOWNSTREAM for node in first.condition.walk()):
            return _cannot_share(outputs, "have different conditions downstream")
        root = replace(facts.root, key=None)
        body, work = self.lowerer.body(first.condition, replace(facts, root=root, deps=tuple(general)))
        if _named(body) - _named(first.condition):
            return _cannot_share(outputs, "have different deps, which their condition tells apart")
        self.watched |= work.watched
        result = self.lowerer.finish(body, first.condition, work)
        return result.also(situations.MULTI_ASSET) if len(layouts) > 1 or work.uses_names else result


def _named(tree: Condition) -> set[str]:
    return {key for node in tree.walk() if node.op is Op.ON_ASSETS for key in node.keys}


def _cannot_share(outputs: list[Asset], reason: str) -> Lowered:
    names = ", ".join(output.key for output in outputs[:3]) + ", ..." * (len(outputs) > 3)
    advice = "rivers has one condition for all of them, so split the multi-asset."
    return Lowered(None, errors=(f"The outputs of one multi-asset ({names}) {reason}. {advice}",))
