"""rivers' jobs, and a job for each action."""

from collections.abc import Iterator, Mapping
from functools import partial
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.building import LenientAssetJob, graph_name
from rivers_dagster.engines.dagster.private_api import wipe_partition
from rivers_dagster.engines.rivers.model import Job, Node
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.step_execution import Event, asset_event, run_step


def jobs(
    layout: Layout, manager: tuple[str, dg.IOManagerDefinition]
) -> Iterator[dg.JobDefinition | LenientAssetJob]:
    ops: dict[tuple[str, str], dg.OpDefinition] = {}
    for name, job in {**layout.jobs, **layout.action_jobs}.items():
        if runs_assets(layout, job):
            yield _asset_job(layout, name, job)
            continue
        verb = str(job.action)
        for node in job.nodes:
            if (node, verb) not in ops:
                ops[node, verb] = _action_op(layout, manager[0], layout.repository.nodes[node], verb)
        yield _action_job(layout, name, job, {node: ops[node, verb] for node in job.nodes}, manager)


def runs_assets(layout: Layout, job: Job) -> bool:
    """Observing is an action in rivers, and in Dagster what an external asset's op does."""
    return not any(job.action in layout.repository.nodes[name].actions for name in job.nodes)


def _asset_job(layout: Layout, name: str, job: Job) -> LenientAssetJob:
    selection = dg.AssetSelection.assets(*(layout.keys[node] for node in layout.executed(job)))
    return LenientAssetJob(name, selection, executor_def=layout.executor(job) if job.executor else None)


def _action_op(layout: Layout, manager_key: str, node: Node, verb: str) -> dg.OpDefinition:
    return dg.OpDefinition(
        partial(_act, layout, manager_key, node, verb),
        name=layout.launchpad.op_name(node.name, verb),
        ins={"after": dg.In(dg.Nothing)},
        outs={"result": dg.Out(dg.Nothing)},
        description=node.actions[verb].definition.description,
        config_schema=layout.launchpad.config_schema(node.name, verb),
        required_resource_keys={manager_key},
    )


def _action_job(
    layout: Layout,
    name: str,
    job: Job,
    ops: Mapping[str, dg.OpDefinition],
    manager: tuple[str, dg.IOManagerDefinition],
) -> dg.JobDefinition:
    actions = [layout.repository.nodes[node].actions[str(job.action)] for node in job.nodes]
    ordering = next((each.ordering for each in actions if each.ordering != rs.ActionOrdering.Unordered), None)
    order = []
    if ordering is not None and len(ops) > 1:
        order = [
            ops[node].name for node in TopologicalSorter(layout.graph.parents).static_order() if node in ops
        ]
    if ordering == rs.ActionOrdering.DownstreamFirst:
        order.reverse()
    keyed = (
        node
        for node, action in zip(job.nodes, actions, strict=True)
        if action.definition.partitioning != rs.ActionPartitioning.Keyless
    )
    graph = dg.GraphDefinition(
        graph_name(name),
        node_defs=list(ops.values()),
        dependencies={
            later: {"after": dg.DependencyDefinition(earlier)} for earlier, later in pairwise(order)
        },
    )
    return graph.to_job(
        name,
        description=f"Runs the action {job.action!r} on {', '.join(job.nodes)}.",
        resource_defs={**layout.launchpad.resources(), manager[0]: manager[1]},
        executor_def=layout.executor(job),
        partitions_def=next((each.definition for each in layout.schemes_of(keyed)), None),
    )


def _act(
    layout: Layout, manager_key: str, node: Node, verb: str, context: dg.OpExecutionContext, _inputs: object
) -> Iterator[Any]:
    result = run_step(layout, getattr(context.resources, manager_key).session, context, [node], verb)
    for event in result.events:
        yield asset_event(layout, event)
        # Last, as on Dagster 1.12 a later event brings a wiped materialization back.
        if event.type == "Deletion":
            _forget(layout, context, event)
    result.raise_if_failed(context)
    yield dg.Output(None)


def _forget(layout: Layout, context: Any, event: Event) -> None:
    """Have Dagster show as missing what the action deleted."""
    key = layout.keys[event.name]
    if event.partition is None:
        context.instance.wipe_assets([key])
    elif not wipe_partition(context.instance, key, event.partition):
        context.log.warning(
            f"Partition {event.partition} of {event.name} is deleted. This Dagster storage cannot wipe one "
            "partition, so it still shows as materialized."
        )
