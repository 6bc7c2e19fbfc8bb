"""A neutral graph as a repository on the host, whose steps wait to be told how they end."""

from dataclasses import replace
from datetime import timedelta

import rivers as rs

from rivers_dagster.graph import AssetKind, Sensor
from rivers_dagster.host.assets.builder import AssetBuilder, OutputDefinition, StepDefinition
from rivers_dagster.host.assets.nodes import AssetEdge, AssetNode
from rivers_dagster.host.automation.choices import Choices
from rivers_dagster.host.automation.plan import Conditions
from rivers_dagster.host.automation.scope import conditions_of
from rivers_dagster.host.repository import Automation
from tests.parity.harness.generators import EVERY

SENSOR = "auto"


def repository(graph, body, emit_backfills=True, **options):
    """`body` is the `StepBody` of every step. Returns the repository and its host."""
    keys = tuple(key for asset in graph.assets.values() for key, _ in conditions_of(asset))
    sensor = Sensor(SENSOR, timedelta(seconds=EVERY), keys, True, True, emit_backfills=emit_backfills)
    nodes = {key: _node(asset) for key, asset in graph.assets.items()}
    observed = {key for key, asset in graph.assets.items() if asset.kind is AssetKind.OBSERVABLE}
    automation = Automation(nodes, actionless=observed)
    conditions = Conditions(replace(graph, sensors=(sensor,)), automation, Choices())
    steps = [
        StepDefinition(
            outputs=[
                OutputDefinition(nodes[each], {}, rs.InMemoryIOHandler())
                for each in sorted(asset.siblings) or [key]
            ],
            bodies=[body],
            batch_size=None,
            is_observation=key in observed,
        )
        for key, asset in graph.assets.items()
        if key == min(asset.siblings or {key})
    ]
    assets = AssetBuilder(steps, automation, conditions, rs.Executor.in_process()).assets()
    conditions.attach()
    options = {"run_queue": None, "default_executor": rs.Executor.in_process(), **options}
    return automation.repository(assets, **options), automation.host


def _node(asset):
    return AssetNode(
        asset.key,
        tuple(AssetEdge(dep.key, dep.mapping) for dep in asset.deps),
        asset.partitions,
        siblings=asset.siblings,
        can_subset=asset.can_subset,
        check_names=tuple(check.name for check in asset.checks),
    )
