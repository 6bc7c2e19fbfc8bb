"""Skipped ticks, skipped assets, skipped deps and merged assets must change nothing."""

import random
from dataclasses import replace

import pytest

from rivers_dagster import simulate
from rivers_dagster.graph import Schedule
from rivers_dagster.simulation import read_scenario, world
from rivers_dagster.simulation.merging import representatives
from rivers_dagster.simulation.plan import Plan
from tests.parity.harness import generators

CRONS = ["*/7 * * * *", "3-59/10 * * * *", "*/5 * * * *", "0 * * * *"]


def random_project(engine, seed):
    """Each asset but the outputs of a multi-asset has a twin, whose deps are twins or not at random."""
    rng = random.Random(seed)
    partitions = rng.choice([None, None, "mixed", *generators.PARTITIONS])
    shape = {"observed": rng.random() < 0.3, "multi": rng.random() < 0.3, "wide": rng.random() < 0.5}
    graph = generators.random_graph(rng, engine, partitions=partitions, presets=0.5, **shape)
    singles = [asset for asset in graph.assets.values() if not asset.siblings]
    twins = {
        f"{asset.key}'": replace(
            asset,
            key=f"{asset.key}'",
            deps=tuple(
                replace(dep, key=dep.key + mark)
                for dep in asset.deps
                for mark in rng.choice([[""], ["'"], ["", "'"]])
            ),
        )
        for asset in singles
    }
    said = {asset.key: _random_entry(rng, asset) for asset in singles}
    scenario = {
        "start": generators.START,
        "days": 0.04,
        "history": rng.choice(["warm", "warm", "cold"]),
        "assets": {key + mark: entry for key, entry in said.items() for mark in ("", "'")},
    }
    schedule = Schedule("both", (rng.choice(CRONS),), "job", ("b", "b'", "n1"))
    return replace(graph, assets={**graph.assets, **twins}, schedules=(schedule,)), scenario


def _random_entry(rng, asset):
    entry = {"takes": rng.choice(["0s", "10s", "1m", "4m"]), "fails": rng.choice([[], [], "*/20 * * * *"])}
    arrives = asset.key in "ax" or rng.random() < 0.15
    return entry | ({"arrives": rng.choice(CRONS), "tags": rng.choice([{}, {"k": "v"}])} if arrives else {})


def plodding(graph, scenario):
    """A noted asset is evaluated whole on every tick, and stands for no other."""
    plan = Plan(graph, read_scenario(scenario), graph.engine)
    slow = world.World(plan, [key for key, asset in graph.assets.items() if asset.condition])
    for number in range(-int(-(plan.end - plan.start) // plan.tick)):
        slow.tick(number)
    return slow.timeline()


@pytest.mark.parametrize("engine", ["dagster", "rivers"])
def test_the_shortcuts_change_no_run(engine):
    runs = merged = 0
    for seed in range(20):
        graph, scenario = random_project(engine, seed)
        quick, slow = simulate(graph, scenario), plodding(graph, scenario)
        for key in graph.order:
            assert quick.runs(key) == slow.runs(key), (seed, key)
            runs += len(quick.runs(key))
        representative = representatives(Plan(graph, read_scenario(scenario), graph.engine))
        merged += len(representative) - len(set(representative.values()))
    assert runs > 1000
    assert merged > 40
