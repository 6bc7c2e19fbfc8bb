"""Simulate when assets run, on either engine, without running any."""

from datetime import datetime
from typing import Any

from rivers_dagster.engine import Engine
from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.targets import Target
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.gc_utils import uncollected
from rivers_dagster.graph import Graph
from rivers_dagster.simulation.arrivals import unknown_arrivals
from rivers_dagster.simulation.explanation import Explanation, Value, explain_graph
from rivers_dagster.simulation.plan import Plan
from rivers_dagster.simulation.scenario import (
    AssetScenario,
    ManualRun,
    Scenario,
    ScenarioSource,
    read_moment,
    read_scenario,
)
from rivers_dagster.simulation.support import Unsimulated
from rivers_dagster.simulation.timeline import Cause, Run, Timeline
from rivers_dagster.simulation.world import World

__all__ = [
    "AssetScenario",
    "Cause",
    "Explanation",
    "ManualRun",
    "Run",
    "Scenario",
    "ScenarioSource",
    "Timeline",
    "Unsimulated",
    "Value",
    "explain",
    "read_scenario",
    "simulate",
    "unknown_arrivals",
]


def simulate(target: Target, scenario: ScenarioSource = None, engine: Engine | str | None = None) -> Timeline:
    """Simulate the automation of `target`. No asset body runs.

    `scenario` is the path of a TOML file, a dict of the same shape, or a `Scenario`. `engine` is "dagster" or
    "rivers", by default the target's own. On the other one, each preset is that engine's of the same name.

        timeline = simulate(defs, {"assets": {"raw": {"arrives": "30 * * * *"}}})
        assert timeline.times("report") == ["03:00"]
    """
    plan = Plan(*_read(target, scenario, engine))
    with uncollected():
        return World[Any](plan).timeline()


def explain(
    target: Target,
    asset: str,
    at: datetime | str,
    scenario: ScenarioSource = None,
    engine: Engine | str | None = None,
) -> Explanation:
    """The condition of `asset` with each node's value, on the last tick that is no later than `at`."""
    try:
        moment = read_moment(at)
    except ValueError as error:
        raise RiversDagsterError(f"The time to explain cannot be used: {error}") from None
    graph, given, chosen = _read(target, scenario, engine)
    return explain_graph(graph, asset, moment, given, chosen)


def _read(target: Target, scenario: ScenarioSource, engine: str | None) -> tuple[Graph, Scenario, Engine]:
    if engine is not None and str(engine).lower() not in list(Engine):
        raise RiversDagsterError(f"{engine!r} is not an engine. Simulate on 'dagster' or on 'rivers'.")
    given, graph = read_scenario(scenario), read_graph(target)
    return graph, given, Engine(engine.lower()) if engine else graph.engine
