"""Comparing code locations' definitions and timelines. Those that share assets are simulated as one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from rivers_dagster.engine import Engine
from rivers_dagster.engines.workspace import merge_locations
from rivers_dagster.findings import Finding, Severity
from rivers_dagster.graph import AssetKind, Graph
from rivers_dagster.simulation import Scenario
from rivers_dagster.verification.assets import compare_assets
from rivers_dagster.verification.op_jobs import without_op_jobs
from rivers_dagster.verification.partitions import compare_partitions
from rivers_dagster.verification.snapshot import Snapshot
from rivers_dagster.verification.timelines import compare_timelines
from rivers_dagster.verification.triggers import (
    compare_automation,
    compare_jobs,
    compare_schedules,
    compare_sensors,
    lost_conditions,
)


def in_dependency_order(graphs: Sequence[Graph]) -> list[list[int]]:
    """Positions in `graphs`: those that share assets in one list, upstream first, and each other alone."""
    owners = {
        key: index
        for index, graph in enumerate(graphs)
        for key, asset in graph.assets.items()
        if asset.kind is not AssetKind.EXTERNAL
    }
    needs = {
        index: {
            owners[key]
            for key, asset in graph.assets.items()
            if key in owners and asset.kind is AssetKind.EXTERNAL
        }
        for index, graph in enumerate(graphs)
    }
    linked = sorted({each for index, others in needs.items() if others for each in (index, *others)})
    with suppress(CycleError):  # locations may depend on each other both ways
        linked = list(TopologicalSorter({index: needs[index] for index in linked}).static_order())
    return [*filter(None, [linked]), *([index] for index in needs if index not in linked)]


def compare(
    before: Snapshot, after: Snapshot, scenario: Scenario | None = None
) -> tuple[list[Finding], dict[str, int]]:
    """The differences, and how many of each kind of thing were compared."""
    return compare_locations([(before, after)], scenario, lambda stage: None)


def compare_locations(
    pairs: Sequence[tuple[Snapshot, Snapshot]], scenario: Scenario | None, progress: Callable[[str], None]
) -> tuple[list[Finding], dict[str, int]]:
    pairs = [(without_op_jobs(old, new), without_op_jobs(new, old)) for old, new in pairs]
    findings = [finding for pair in pairs for finding in _compare_definitions(*pair)]
    native = {
        key
        for old, new in pairs
        if (old.graph.engine, new.graph.engine) == (Engine.DAGSTER, Engine.RIVERS)
        for key, asset in new.graph.assets.items()
        if asset.condition
    }
    counts: Counter[str] = Counter()
    for before, after in _automated(pairs):
        findings += compare_automation(before, after)
        timelines = compare_timelines(before, after, scenario, native, progress)
        findings += timelines.findings
        if not any(each.severity is Severity.ERROR for each in timelines.findings):
            findings += lost_conditions(before, after)
        counts.update({"unchanged conditions": timelines.unchanged, "simulated requests": timelines.requests})
    graphs = [old.graph for old, _ in pairs]
    assets = [asset for graph in graphs for asset in graph.assets.values()]
    compared = {
        "assets": len({asset.key for asset in assets}),
        "edges": sum(len(asset.deps) for asset in assets),
        "partition sets": len(
            {*{id(asset.partitions): asset.partitions for asset in assets}.values()} - {None}
        ),
        "jobs": sum(len(graph.jobs) for graph in graphs),
        "schedules": sum(len(graph.schedules) for graph in graphs),
        "sensors": sum(not sensor.evaluates_conditions for graph in graphs for sensor in graph.sensors),
    }
    return findings, compared | counts


def _compare_definitions(before: Snapshot, after: Snapshot) -> Iterator[Finding]:
    yield from compare_assets(before, after)
    yield from compare_partitions(before, after)
    yield from compare_jobs(before.graph, after.graph)
    yield from compare_schedules(before.graph, after.graph, before.is_assembled or after.is_assembled)
    yield from compare_sensors(before.graph, after.graph)


def _automated(pairs: Sequence[tuple[Snapshot, Snapshot]]) -> list[tuple[Graph, Graph]]:
    """The graphs to simulate. They are merged, unless one side has both engines' conditions."""
    graphs = [(old.automation or old.graph, new.automation or new.graph) for old, new in pairs]
    if len(pairs) > 1:
        before, after = (_merged(side) for side in zip(*graphs, strict=True))
        return [(before, after)] if before and after else graphs
    return graphs


def _merged(graphs: Sequence[Graph]) -> Graph | None:
    automated = (graph for graph in graphs if any(asset.condition for asset in graph.assets.values()))
    engine, *others = {graph.engine for graph in automated} or {graphs[0].engine}
    if others:
        return None
    return merge_locations({str(index): replace(graph, engine=engine) for index, graph in enumerate(graphs)})
