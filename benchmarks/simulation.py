"""The simulator against Dagster's evaluator on the OmicIDX graph, and how it scales. In processor time.

python -m benchmarks.simulation
"""

import logging
import os
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from timeit import repeat

from rivers_dagster import simulate
from rivers_dagster.conditions import DagsterCondition, RiversCondition
from rivers_dagster.engine import Engine
from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.targets import load
from rivers_dagster.graph import Asset, Dep, Graph
from rivers_dagster.lowering import lower_graph

EXAMPLE = Path(__file__).parents[1] / "examples/omicidx"
START = datetime(2026, 1, 5, 0, 0, 10, tzinfo=UTC)
DAYS = 30
TICK = timedelta(seconds=30)
SAMPLED_TICKS = 20
SIZES = ((1, 5), (10, 3), (100, 2))
"""Copies of the graph, and how often each size is timed."""
ENGINES = ("dagster", "rivers")


def timed(graph: Graph, engine: str | None, days: int = DAYS, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        before = time.process_time()
        simulate(graph, {"start": START, "days": days}, engine)
        times.append(time.process_time() - before)
    return min(times)


def dagster_tick() -> float:
    """The median of a sample of ticks on which nothing happens, which are Dagster's cheapest."""
    import dagster as dg

    defs, cursor, times = load(EXAMPLE).value, None, []
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        for number in range(SAMPLED_TICKS):
            before = time.process_time()
            at = START + number * TICK
            cursor = dg.evaluate_automation_conditions(
                defs, instance, evaluation_time=at, cursor=cursor
            ).cursor
            times.append(time.process_time() - before)
    return median(times)


def copies(graph: Graph, count: int) -> Graph:
    """Copies side by side. Their code versions differ, or the simulator would merge them."""

    def keys(names, number):
        return tuple(f"{name}_{number}" for name in names)

    assets = [
        replace(
            asset,
            key=f"{asset.key}_{number}",
            deps=tuple(replace(dep, key=f"{dep.key}_{number}") for dep in asset.deps),
            code_version=str(number),
            siblings=frozenset(keys(asset.siblings, number)),
        )
        for number in range(count)
        for asset in graph.assets.values()
    ]
    schedules, sensors = (
        tuple(replace(each, assets=keys(each.assets, number)) for number in range(count) for each in triggers)
        for triggers in (graph.schedules, graph.sensors)
    )
    return Graph(graph.engine, {asset.key: asset for asset in assets}, (), schedules, sensors)


def ported(graph: Graph) -> Graph:
    trees = {key: each.tree for key, each in lower_graph(graph).items()}
    assets = {key: replace(asset, condition=trees.get(key)) for key, asset in graph.assets.items()}
    return replace(graph, engine=graph.engine.other, assets=assets)


def fan_in(engine: str, deps: int) -> float:
    """One eager asset, which runs after each update of each of its deps."""
    builder = DagsterCondition if engine == "dagster" else RiversCondition
    arrivals = {f"s{number}": {"arrives": START + 4 * TICK * (number + 1)} for number in range(deps)}
    assets = {key: Asset(key) for key in arrivals}
    assets["total"] = Asset("total", tuple(map(Dep, arrivals)), condition=builder.eager().tree)
    graph, scenario = Graph(Engine(engine), assets), {"start": START, "takes": "10s", "assets": arrivals}
    return min(repeat(lambda: simulate(graph, scenario), timer=time.process_time, repeat=5, number=1))


def largest(engine: str) -> tuple[int, float, float]:
    graph = read_graph(EXAMPLE)
    graph = copies(graph, -(-10_000 // len(graph.assets)))
    seconds = timed(graph, engine, repeats=1)
    return len(graph.assets), seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    graph = read_graph(EXAMPLE)
    ours, theirs = timed(graph, "dagster"), dagster_tick()
    every = timedelta(days=DAYS) // TICK
    evaluated = simulate(graph, {"start": START, "days": DAYS}).evaluated_ticks
    print(f"OmicIDX, {len(graph.assets)} assets, {DAYS} days: simulated in {ours:.3f} s")
    print(f"  Dagster: {theirs:.3f} s a tick (the median of {SAMPLED_TICKS}; its totals are extrapolated)")
    print(f"  against all {every:,} ticks: {theirs * every / ours:,.0f}x (target 10,000x)")
    print(f"  against the {evaluated:,} not skipped: {theirs * evaluated / ours:,.0f}x (target 200x)")
    print(
        f"  on rivers: {timed(graph, 'rivers'):.3f} s as spelled, {timed(ported(graph), None):.3f} s ported"
    )
    for engine in ENGINES:
        one, ten, hundred = (timed(copies(graph, count), engine, repeats=repeats) for count, repeats in SIZES)
        longer = timed(graph, engine, 10 * DAYS) / timed(graph, engine)
        print(
            f"{engine}: 10x the assets takes {ten / one:.1f}x the time, and 10x again {hundred / ten:.1f}x; "
            f"10x the days {longer:.1f}x (target 12x at most)"
        )
        few, more, most = (fan_in(engine, deps) for deps in (30, 300, 3000))
        print(
            f"  10x the deps of one asset: {more / few:.1f}x, and 10x again {most / more:.1f}x (target 12x)"
        )
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            assets, seconds, megabytes = fresh.submit(largest, engine).result()
        print(f"  {assets:,} assets: {seconds:.1f} s, {megabytes:.0f} MB for the process (target 1,000 MB)")


if __name__ == "__main__":
    main()
