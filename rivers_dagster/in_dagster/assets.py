"""Each rivers step as a Dagster asset definition."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from graphlib import TopologicalSorter
from hashlib import sha256
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.building import assets_definition
from rivers_dagster.engines.rivers.model import Node, Step, StepKind
from rivers_dagster.engines.rivers.slices import Session
from rivers_dagster.in_dagster.batches import backfill_policy
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.step_execution import Event, asset_event, run_step
from rivers_dagster.launch.names import dagster_names

_OBSERVE = "observe"


def assets(
    layout: Layout,
    steps: Iterable[Step],
    specs: Mapping[str, dg.AssetSpec],
    manager: tuple[str, dg.IOManagerDefinition],
) -> Iterator[dg.AssetsDefinition]:
    repository = layout.repository
    pools = dagster_names(pool for node in repository.nodes.values() for pool, _ in node.pools)
    for step in steps:
        first = step.outputs[0].name
        if step.kind is StepKind.EXTERNAL and step.function is None:
            yield dg.AssetsDefinition(
                specs=[specs[first].with_io_manager_key(manager[0])], resource_defs=dict([manager])
            )
            continue
        outputs = _outputs(step)
        is_partitioned = any(node.partitions is not None for node in step.outputs)
        yield assets_definition(
            {output: specs[node.name] for output, node in outputs.items()},
            partial(_compute, layout, manager[0], step, outputs),
            io_manager=manager,
            resource_keys=layout.launchpad.resources(step),
            observes=step.kind is StepKind.EXTERNAL,
            backfill_policy=backfill_policy(step.backfill) if is_partitioned else None,
            name=layout.launchpad.op_name(first),
            config_schema=layout.launchpad.config_schema(first),
            pool=next((pools[pool] for node in step.outputs for pool, _ in node.pools), None),
        )


def _outputs(step: Step) -> dict[str, Node]:
    """By the op's name for each, and with an output ahead of those that depend on it, as Dagster wants."""
    if step.kind is not StepKind.MULTI:
        return {"result": step.outputs[0]}
    nodes = {node.name: node for node in step.outputs}
    inner = {name: [edge.name for edge in node.deps if edge.name in nodes] for name, node in nodes.items()}
    names = dagster_names(TopologicalSorter(inner).static_order())
    return {output: nodes[name] for name, output in names.items()}


def _compute(
    layout: Layout,
    manager_key: str,
    step: Step,
    outputs: Mapping[str, Node],
    context: dg.OpExecutionContext,
    _inputs: object,
) -> Iterator[Any]:
    session: Session = getattr(context.resources, manager_key).session
    selected = {output: node for output, node in outputs.items() if output in context.selected_output_names}
    observes = step.kind is StepKind.EXTERNAL
    result = run_step(layout, session, context, list(selected.values()), _OBSERVE if observes else None)
    expected = "Observation" if observes else "Materialization"
    by_name: dict[str, list[Event]] = {node.name: [] for node in outputs.values()}
    for event in result.events:
        by_name[event.name].append(event)
    for output, node in outputs.items():
        events = by_name[node.name]
        # An output stands for every partition of the run, so it must not be yielded if any is missing.
        wanted = result.partitions if node.partitions is not None else 0
        done = {event.partition for event in events if event.type == expected}
        if output in selected and len(done) >= max(wanted, 1):
            yield from (asset_event(layout, event) for event in events if event.type != expected)
            yield _output(
                layout, session, context, output, [each for each in events if each.type == expected]
            )
        else:
            yield from (asset_event(layout, event) for event in events)
            if output in selected and not (observes or result.error or result.failures):
                context.log.warning(
                    f"{node.name} was not materialized, so the steps below it are skipped. rivers runs them."
                )
    result.raise_if_failed(context)


def _output(layout: Layout, session: Session, context: Any, output: str, events: Sequence[Event]) -> Any:
    last = events[-1]
    metadata, version = last.metadata, last.data_version
    versions = sorted({str(event.data_version) for event in events})
    if len(versions) > 1:
        # rivers ran the partitions in several batches, and Dagster keeps one data version for all.
        metadata, version = {}, sha256(repr(versions).encode()).hexdigest()
        for event in events:
            dg.AssetExecutionContext(context).add_asset_metadata(
                event.metadata, layout.keys[last.name], event.partition
            )
    data_version = dg.DataVersion(version) if version else None
    # For `output_for_node` in tests. A value that is not in memory would have to be loaded again.
    scheme, partition = layout.schemes.get(last.name), None
    if scheme and last.partition:
        partition = rs.PartitionContext([scheme.rivers_key(last.partition)], scheme.source)
    return dg.Output(session.values.written(last.name, partition), output, metadata, data_version)
