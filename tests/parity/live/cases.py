"""Random projects, each with the edits that are deployed to it later."""

import random
from dataclasses import replace
from datetime import timedelta
from types import MappingProxyType
from typing import NamedTuple

from rivers_dagster.conditions import DagsterCondition as C
from rivers_dagster.conditions.policies import Policy, PolicyRule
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

SIZE = 16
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
    def has_policies(self):
        return self.seed % 7 == 6

    @property
    def pairs(self):
        """Whether each asset or check with a condition is partitioned."""
        assets = self.graphs[0].assets
        return [
            key in assets and bool(each.partitions)
            for each in assets.values()
            for key, _ in conditions_of(each)
        ]


def random_case(seed, size=SIZE):
    rng = random.Random(seed)
    partitions = _PARTITIONS[seed % len(_PARTITIONS)]
    shape = {"observed": rng.random() < 0.3, "multi": rng.random() < 0.3, "wide": rng.random() < 0.25}
    hops = rng.choice([1, 1, 2])
    graph = generators.random_graph(
        rng, "dagster", size, partitions=partitions, presets=0.4, hops=hops, **shape
    )
    policy = rng.choice(_POLICIES)
    graph = replace(graph, assets={key: _furnished(rng, each, policy) for key, each in graph.assets.items()})
    case = Case(seed, [graph, _edited(rng, graph)], rng.random() < 0.8)
    if case.has_policies:
        return case._replace(graphs=[_with_policies(seed, each) for each in case.graphs])
    return case


def _with_policies(seed, graph):
    """Most conditions become an `AutoMaterializePolicy`, the same one before and after an edit."""
    assets = dict(graph.assets)
    for key, asset in graph.assets.items():
        rng = random.Random(f"policy {seed} {key}")
        # Which parents Dagster then looks at again on the next tick depends on the order of a set.
        is_arbitrary = (
            not asset.partitions
            and len(asset.deps) > 1
            and any(dep.mapping or assets[dep.key].partitions for dep in asset.deps)
        )
        if (
            asset.kind is AssetKind.MATERIALIZABLE
            and not is_arbitrary
            and rng.random() < (0.8 if asset.condition else 0.3)
        ):
            assets[key] = replace(asset, condition=_policy(rng, asset).tree)
    return replace(graph, assets=assets)


def _policy(rng, asset):
    """Dagster's rate limit picks at random among partitions of one time, so those have none."""
    is_ordered = not asset.partitions or isinstance(asset.partitions, TimeWindows)
    eager = Policy.eager(rng.choice([1, 1, 2, None]) if is_ordered else None)
    more = [
        PolicyRule.materialize_on_cron(generators.CRON, all_partitions=rng.random() < 0.3),
        PolicyRule.materialize_on_parent_updated(_TaggedRuns()),
        PolicyRule.skip_on_not_all_parents_updated(rng.random() < 0.5),
        PolicyRule.skip_on_not_all_parents_updated_since_cron(generators.CRON),
        PolicyRule.skip_on_backfill_in_progress(True),
        *[PolicyRule.skip_on_run_in_progress()] * (not asset.partitions),
    ]
    fewer = rng.sample(sorted(eager.rules, key=lambda rule: rule.name), rng.choice([0, 0, 1, 2]))
    return eager.without_rules(*fewer).with_rules(*rng.sample(more, rng.choice([0, 1, 1, 2])))


class _TaggedRuns:
    latest_run_required_tags = MappingProxyType({"k": "v"})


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
    # Dagster's resolve_through_virtual() never returns from a virtual asset that depends on itself.
    if not asset.siblings and rng.random() < 0.08 and all(dep.key != asset.key for dep in asset.deps):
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
