"""Group the assets that must run at the same times, so that only one of each group is simulated."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import replace

from rivers_dagster.conditions import Condition
from rivers_dagster.evaluation.compiler import HOPS, holds
from rivers_dagster.graph import Asset, Graph
from rivers_dagster.simulation.plan import Plan


def representatives(plan: Plan, apart: Collection[str] = ()) -> Mapping[str, str]:
    """For each asset, the first that has its definition and scenario, and deps of the same kinds.

    The assets in `apart` and their deps stand for themselves alone.
    """
    graph = plan.loadable
    trees = {asset.condition for asset in graph.assets.values() if asset.condition}
    hops = {tree: [node for node in tree.walk() if node.op in HOPS] for tree in trees}
    is_nested = any(holds(hop.children[0], HOPS) for each in hops.values() for hop in each)
    if is_nested or any(
        check.condition or check.additional_deps for each in graph.assets.values() for check in each.checks
    ):
        return {key: key for key in graph.order}  # two paths to one asset are not like paths to two
    alone = {*apart, *(parent for key in apart for parent in graph.parents[key]), *_singled_out(graph, hops)}
    alone.update(plan.replay.outcomes, plan.replay.built, *(run.assets for _, run in plan.runs))
    alone.update(key for key, own in plan.scenario.assets.items() if own.check_fails or own.code_changes)
    triggers = _triggers(plan)
    firsts: dict[Hashable, str] = {}
    found: dict[str, str] = {}
    for key in graph.order:
        asset = graph.assets[key]
        kind = (
            key
            if key in alone
            else (
                _traits(asset, plan),
                tuple(triggers[key]),
                frozenset((found.get(dep.key), dep.mapping) for dep in asset.deps),
            )
        )
        found[key] = firsts.setdefault(kind, key)
    return found


def merged(graph: Graph, representative: Mapping[str, str]) -> Graph:
    def kept(asset: Asset) -> Asset:
        if all(representative[dep.key] == dep.key for dep in asset.deps):
            return asset
        deps = {representative[dep.key]: dep for dep in asset.deps}
        return replace(
            asset, deps=tuple(dep if dep.key == key else replace(dep, key=key) for key, dep in deps.items())
        )

    return replace(
        graph, assets={key: kept(each) for key, each in graph.assets.items() if representative[key] == key}
    )


def _singled_out(graph: Graph, hops: Mapping[Condition, list[Condition]]) -> Iterator[str]:
    """The assets that are named by a condition or tied to a particular other asset."""
    for hop in (hop for each in hops.values() for hop in each):
        yield from (*hop.keys, *hop.ignore, *(hop.allow or ()))
    for key, asset in graph.assets.items():
        if (
            asset.siblings
            or asset.checks
            or asset.virtual
            or (asset.condition and any(hop.keys for hop in hops[asset.condition]))
        ):
            yield key
        if len({dep.mapping for dep in asset.deps} - {None}) > 1:
            yield from graph.parents[key]


def _traits(asset: Asset, plan: Plan) -> Hashable:
    graph, own = plan.loadable, plan.scenario.of(asset.key)
    below = (graph.assets[child] for child in graph.children[asset.key])
    is_followed = asset.partitions and any(child.partitions and child.condition for child in below)
    definition = (
        asset.condition,
        plan.catalog.space(asset.partitions),
        asset.kind,
        asset.code_version,
        asset.freshness,
        asset.backfill_policy,
        is_followed,
    )
    return (
        definition,
        plan.starts_built(asset.key),
        own.takes,
        own.fails,
        own.unchanged,
        own.timezone,
        tuple(own.tags.items()),
    )


def _triggers(plan: Plan) -> Mapping[str, list[int]]:
    """The numbers of the arrivals, the schedules and the automation sensors that each asset is in."""
    groups = (
        *(keys for _, keys in plan.arrivals),
        *(schedule.assets for schedule, _ in plan.schedules),
        *(sensor.assets for sensor in plan.loadable.sensors if sensor.evaluates_conditions),
    )
    found = defaultdict(list)
    for number, keys in enumerate(groups):
        for key in keys:
            found[key].append(number)
    return found
