"""How translating conditions grows with the graph, and what the custom leaves cost Dagster on a tick.

    python -m benchmarks.conditions

Times are CPU seconds.
"""

import time
import warnings
from collections.abc import Callable
from datetime import datetime

import dagster as dg

from rivers_dagster.conditions import DagsterCondition, RiversCondition
from rivers_dagster.conditions.spelling import BUILDERS
from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster import conditions as dagster_conditions
from rivers_dagster.graph import Asset, AssetKind, Dep, Graph, StaticKeys, TimeWindows
from rivers_dagster.lowering import lower_graph
from rivers_dagster.rivers_internals import conditions as rivers_conditions

_DAYS = TimeWindows(datetime(2020, 1, 1), "%Y-%m-%d", "0 0 * * *")
_KEYS = StaticKeys(tuple(map(str, range(20_000))))
_WRITERS = {Engine.DAGSTER: rivers_conditions.write, Engine.RIVERS: dagster_conditions.write}


def _graph(engine: Engine, shape: str, size: int) -> Graph:
    build = BUILDERS[engine]
    trees = [build.eager().tree, *(build.on_cron(f"0 {hour} * * *").tree for hour in range(5))]
    assets = {}
    for number in range(size):
        parents = (
            range(number) if shape == "wide" and number == size - 1 else {number // 2, max(number - 1, 0)}
        )
        deps = tuple(Dep(f"n{parent}") for parent in parents if parent != number)
        partitions = (_DAYS, _KEYS, None)[number * 3 // size] if shape == "partitioned" else None
        observed = shape == "mixed deps" and number % 3 == 0
        kind = AssetKind.OBSERVABLE if observed else AssetKind.MATERIALIZABLE
        assets[f"n{number}"] = Asset(
            f"n{number}", () if observed else deps, kind, partitions, trees[number % 6]
        )
    return Graph(engine, assets)


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def _translate(graph: Graph) -> None:
    for result in lower_graph(graph).values():
        assert result.tree
        _WRITERS[graph.engine](result.tree)


def _tick(condition: dg.AutomationCondition, size: int) -> float:
    specs = [
        dg.AssetSpec(f"n{n}", deps=[f"n{n // 2}"] * (n > 0), automation_condition=condition)
        for n in range(size)
    ]
    defs = dg.Definitions([dg.multi_asset(name="all", specs=specs, can_subset=True)(lambda: None)])
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        for spec in specs:
            instance.report_runless_asset_event(dg.AssetMaterialization(spec.key))
        cursor = dg.evaluate_automation_conditions(defs, instance).cursor
        return _seconds(lambda: dg.evaluate_automation_conditions(defs, instance, cursor=cursor))


def main() -> None:
    warnings.simplefilter("ignore")
    print("Lower and write every condition. Target: 10 times the assets take at most about 10 times as long.")
    for engine in Engine:
        for shape in ("deep", "wide", "partitioned", "mixed deps"):
            small, large = (_seconds(_translate, _graph(engine, shape, size)) for size in (1_000, 10_000))
            print(f"  {engine:8}{shape:12} 1,000: {small:.3f}  10,000: {large:.3f}  x{large / small:.1f}")
    translated = lower_graph(_graph(Engine.RIVERS, "deep", 7))["n6"].tree
    assert translated and translated.label == RiversCondition.eager().label
    own, ours = (
        _tick(dagster_conditions.write(tree), 300) for tree in (DagsterCondition.eager().tree, translated)
    )
    print(
        f"One Dagster tick, 300 eager assets: Dagster's {own:.2f}, translated {ours:.2f}  x{ours / own:.2f}"
    )


if __name__ == "__main__":
    main()
