"""Random projects, each with the edits that are deployed to it later."""

import random
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from rivers_dagster.conditions import DagsterCondition as C
from rivers_dagster.graph import (
    AssetKind,
    BackfillPolicy,
    Check,
    Dep,
    Freshness,
    Graph,
    MappingKind,
    PartitionMapping,
    TimeWindows,
)
from rivers_dagster.host.automation.scope import conditions_of
from tests.parity.harness import generators

SIZE = 8
TICKS = 16

_PARTITIONS = [None, "time", "mixed", "static", None, "multi", "mixed", "dynamic", "mixed", "time"]
_DAY_BEFORE = PartitionMapping(MappingKind.TIME_WINDOW, -1, -1, allow_absent=True)
_POLICIES = [None, None, BackfillPolicy(), BackfillPolicy(2)]
_FRESHNESS = [
    Freshness(timedelta(minutes=5), timedelta(minutes=2)),
    Freshness(timedelta(minutes=2), cron=generators.CRON),
]


class Case(NamedTuple):
    seed: int
    graphs: list[Graph]
    emit_backfills: bool

    @property
    def pairs(self):
        """Whether each asset or check with a condition is partitioned."""
        assets = self.graphs[0].assets
        return [
            key in assets and bool(each.partitions)
            for each in assets.values()
            for key, _ in conditions_of(each)
        ]


def random_case(seed):
    rng = random.Random(seed)
    partitions = _PARTITIONS[seed % len(_PARTITIONS)]
    shape = {"observed": rng.random() < 0.3, "multi": rng.random() < 0.3, "wide": rng.random() < 0.25}
    hops = rng.choice([1, 1, 2])
    graph = generators.random_graph(
        rng, "dagster", SIZE, partitions=partitions, presets=0.4, hops=hops, **shape
    )
    policy = rng.choice(_POLICIES)
    graph = replace(graph, assets={key: _furnished(rng, each, policy) for key, each in graph.assets.items()})
    return Case(seed, [graph, _edited(rng, graph)], rng.random() < 0.8)


def _furnished(rng, asset, usual_policy):
    """The asset, with some of what the simulator's own random graphs lack."""
    if asset.kind is not AssetKind.MATERIALIZABLE:
        return asset
    if asset.partitions:
        own = usual_policy if asset.siblings or rng.random() < 0.7 else rng.choice(_POLICIES)
        asset = replace(asset, backfill_policy=own)
    if rng.random() < (0.15 if asset.condition else 0.5):
        asset = replace(
            asset, checks=tuple(_check(rng, asset, name) for name in "uv"[: rng.choice([1, 1, 2])])
        )
    if rng.random() < 0.25:
        asset = replace(asset, freshness=rng.choice(_FRESHNESS))
    if not asset.condition:
        return asset
    if isinstance(asset.partitions, TimeWindows) and not asset.siblings and rng.random() < 0.2:
        asset = replace(asset, deps=(*asset.deps, Dep(asset.key, _DAY_BEFORE)))
    if not asset.siblings and rng.random() < 0.08:
        asset = replace(asset, virtual=True)
    return replace(asset, condition=_extended(rng, C(asset.condition)).tree)


def _check(rng, asset, name):
    conditions = [C.eager(), C.on_cron(generators.CRON), C.missing() & ~C.in_progress(), C.any_deps_updated()]
    has_condition = not asset.partitions and rng.random() < 0.3
    condition = rng.choice(conditions).tree if has_condition else None
    return Check(name, rng.random() < 0.6, condition, in_asset_step=not has_condition and rng.random() < 0.4)


def _extended(rng, condition):
    status = rng.choice([C.check_failed(), C.check_passed(), C.missing(), C.in_progress(), C.newly_updated()])
    freshness = rng.choice([C.freshness_failed(), C.freshness_warned(), C.freshness_passed()])
    all_partitions = C.eager().without(C.in_latest_time_window())
    choices = [
        condition & C.all_deps_blocking_checks_passed(),
        all_partitions & C.all_deps_blocking_checks_passed(),
        condition & ~C.any_deps_match(C.any_checks_match(status)),
        condition | C.any_deps_match(C.all_checks_match(status, rng.random() < 0.5)).newly_true(),
        condition | (freshness & ~C.in_progress()),
        condition & ~C.any_deps_match(freshness),
        all_partitions,
        all_partitions.resolve_through_virtual(),
    ]
    return rng.choice(choices) if rng.random() < 0.4 else condition


def _edited(rng, graph):
    """New code versions, and for two assets another condition or none."""
    single = [each for each in graph.assets.values() if not each.siblings]
    edits = {
        each.key: replace(each, code_version="2")
        for each in single
        if each.code_version and rng.random() < 0.5
    }
    for asset in rng.sample([each for each in single if each.kind is AssetKind.MATERIALIZABLE], 2):
        deps = tuple(dep.key for dep in asset.deps)
        trees = [generators.random_tree(rng, "dagster", deps), generators.random_preset(rng, "dagster"), None]
        edits[asset.key] = replace(edits.get(asset.key, asset), condition=rng.choice(trees))
    return replace(graph, assets={**graph.assets, **edits})
