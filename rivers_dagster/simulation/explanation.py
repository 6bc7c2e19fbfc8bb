"""The value of each node of one asset's condition, on one tick."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from rivers_dagster.conditions import Condition
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.evaluation.compiler import Noted
from rivers_dagster.graph import Graph
from rivers_dagster.simulation.plan import Plan, default_start
from rivers_dagster.simulation.scenario import MAX_DAYS, Scenario
from rivers_dagster.simulation.timeline import PartitionKeys, moment
from rivers_dagster.simulation.world import World


class Value(NamedTuple):
    condition: Condition
    asset: str
    """The asset that the node was evaluated on."""
    true: bool
    partitions: PartitionKeys
    """Those for which it was true."""
    children: tuple["Value", ...]
    """Below a dep operator or a selection, one for each asset that it looks at."""


class Explanation(NamedTuple):
    at: datetime
    """The tick."""
    evaluated: bool
    """False if rivers skipped the asset as idle. The values are then those that it would have had."""
    root: Value


def explain_graph(graph: Graph, asset: str, at: datetime, scenario: Scenario, engine: Engine) -> Explanation:
    if asset not in graph.assets:
        raise RiversDagsterError(f"There is no asset {asset!r}.{did_you_mean(asset, graph.assets)}")
    plan = Plan(graph, _reaching(scenario, at), engine)
    for each in plan.unsimulated:
        if each.asset == asset:
            raise RiversDagsterError(f"{asset} cannot be simulated: it {each.reason}.")
    if plan.loadable.assets[asset].condition is None:
        raise RiversDagsterError(f"{asset} has no automation condition, so there is nothing to explain.")
    world: World[Any] = World(plan, [asset])
    number = int((at.timestamp() - plan.start) // plan.tick)
    world.run(number)
    world.tick(number)
    daemon = world.daemon
    return Explanation(
        moment(daemon.last_tick), daemon.evaluated(daemon.records[asset]), value_of(daemon.notes[asset])
    )


def _reaching(scenario: Scenario, at: datetime) -> Scenario:
    """The scenario, ending just after `at`. With no start of its own, it leads up to a distant `at`."""
    start, span = scenario.start or default_start(), timedelta(days=scenario.days)
    if scenario.start is None and not start <= at <= start + span:
        start = default_start(at - max(min(span, timedelta(days=MAX_DAYS - 2)), timedelta(days=1)))
    if not start <= at <= start + timedelta(days=MAX_DAYS):
        raise RiversDagsterError(
            f"{at:%Y-%m-%d %H:%M:%S} UTC is not within {MAX_DAYS} days after the scenario's start, "
            f"{start:%Y-%m-%d %H:%M:%S} UTC. Change one of them."
        )
    return scenario.model_copy(update={"start": start, "days": ((at - start).total_seconds() + 1) / 86400})


def value_of(noted: Noted) -> Value:
    keys = PartitionKeys(noted.asset.space, noted.bits & noted.asset.space.listed)
    return Value(
        noted.condition, noted.asset.key, bool(noted.bits), keys, tuple(map(value_of, noted.children))
    )
