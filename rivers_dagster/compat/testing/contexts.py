"""`build_asset_context` and its kin: the contexts with which a test calls a function directly."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any, Self, cast

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.compat.definitions.nodes import PortedNode
from rivers_dagster.compat.execution.context import AssetContext, AssetSlice, RunView
from rivers_dagster.compat.resources.definitions import ResourceContext
from rivers_dagster.compat.resources.io_managers import InputContext, OutputContext
from rivers_dagster.compat.resources.lifecycle import ContextResources, ProjectResources
from rivers_dagster.compat.testing.instance import Instance
from rivers_dagster.compat.testing.results import entries
from rivers_dagster.compat.utilities import get_logger
from rivers_dagster.host import asset_keys
from rivers_dagster.host.history import queries
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import AnyPartitions, describe
from rivers_dagster.host.triggers.ticks import Resources, TickContext

_RUN_ID = "EPHEMERAL"
ResourceDefinitions = Mapping[str, object] | None


class _Closing:
    """Its resources are torn down at the end of a `with`, or else when it is collected."""

    def _hold(self, stack: ExitStack) -> None:
        self._close = weakref.finalize(self, stack.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._close()


class DirectAssetContext(_Closing, AssetContext):
    def bind(self, nodes: Sequence[PortedNode], op_name: str) -> None:
        """Called with the asset that the context is given to."""
        self.nodes, self.op_name, self.selected = nodes, op_name, [node.key for node in nodes]
        self.own = AssetSlice(nodes[0].key, nodes[0].partitions, self.own.keys)
        edges = (edge for node in nodes for edge in node.deps)
        self.inputs = {
            edge.parameter: AssetSlice(edge.key, None, self.own.keys) for edge in edges if edge.parameter
        }
        self.added_metadata = {}

    def get_output_metadata(self, output_name: str) -> Mapping[str, object]:
        return entries(self.added_metadata.get(self.node(output_name).key), are_typed=False)


class DirectTickContext(_Closing, TickContext):
    pass


def build_asset_context(
    resources: ResourceDefinitions = None,
    resources_config: Mapping[str, Any] | None = None,
    asset_config: object = None,
    instance: Instance | None = None,
    partition_key: str | None = None,
    run_tags: Mapping[str, str] | None = None,
) -> DirectAssetContext:
    stack = ExitStack()
    context = DirectAssetContext(
        rs.AssetExecutionContext("asset", run_id=_RUN_ID),
        [PortedNode("asset")],
        AssetSlice("asset", None, [] if partition_key is None else [partition_key]),
        {},
        RunView(_RUN_ID, "__ASSET_JOB", run_tags or {}, {}),
        cast(Host, instance or Instance()),
        stack.enter_context(build_resources(resources or {}, resource_config=resources_config)),
        ProjectResources(resources or {}),
        config=asset_config if isinstance(asset_config, BaseModel) else None,
        op_config=asset_config.model_dump() if isinstance(asset_config, BaseModel) else asset_config,
    )
    context._hold(stack)
    return context


def build_op_context(
    resources: ResourceDefinitions = None,
    op_config: object = None,
    resources_config: Mapping[str, Any] | None = None,
    instance: Instance | None = None,
    config: object = None,
    partition_key: str | None = None,
    run_tags: Mapping[str, str] | None = None,
) -> DirectAssetContext:
    return build_asset_context(
        resources, resources_config, op_config or config, instance, partition_key, run_tags
    )


def build_asset_check_context(
    resources: ResourceDefinitions = None,
    resources_config: Mapping[str, Any] | None = None,
    asset_config: object = None,
    instance: Instance | None = None,
) -> DirectAssetContext:
    return build_asset_context(resources, resources_config, asset_config, instance)


def _tick_context(name: str, instance: Instance | None, resources: ResourceDefinitions) -> DirectTickContext:
    opened = Resources(ProjectResources(resources or {}).open)
    context = DirectTickContext(
        name, get_logger(name), cast(queries.Instance, instance or Instance()), opened
    )
    context._hold(opened)
    return context


def build_sensor_context(
    instance: Instance | None = None,
    cursor: str | None = None,
    repository_name: str | None = None,
    repository_def: object = None,
    sensor_name: str | None = None,
    resources: ResourceDefinitions = None,
    definitions: object = None,
    last_sensor_start_time: float | None = None,
    last_run_key: str | None = None,
    last_tick_completion_time: float | None = None,
) -> DirectTickContext:
    """The repository is not needed, as a request is given back as it was made."""
    context = _tick_context(sensor_name or "sensor", instance, resources)
    context.cursor, context.last_run_key = cursor, last_run_key
    context.last_sensor_start_time = last_sensor_start_time
    context.last_tick_completion_time = last_tick_completion_time
    return context


def build_schedule_context(
    instance: Instance | None = None,
    scheduled_execution_time: datetime | None = None,
    resources: ResourceDefinitions = None,
    repository_def: object = None,
) -> DirectTickContext:
    context = _tick_context("schedule", instance, resources)
    context.scheduled_execution_time = scheduled_execution_time
    return context


@contextmanager
def build_resources(
    resources: Mapping[str, object],
    instance: Instance | None = None,
    resource_config: Mapping[str, Any] | None = None,
) -> Iterator[ContextResources]:
    with ProjectResources(resources).open(resources, None, resource_config) as opened:
        yield ContextResources(opened)


def build_init_resource_context(
    config: object = None, resources: ResourceDefinitions = None, instance: Instance | None = None
) -> ResourceContext:
    return ResourceContext(config or {}, ContextResources(resources or {}))


def _stored(
    asset_key: object, partition_key: str | None, partitions: AnyPartitions | None = None
) -> AssetSlice:
    key = asset_keys.key(asset_key) if asset_key else ""
    return AssetSlice(
        key, describe(partitions) if partitions else None, [partition_key] if partition_key else []
    )


def build_output_context(
    step_key: str | None = None,
    name: str | None = None,
    *,
    definition_metadata: Mapping[str, Any] | None = None,
    metadata: Mapping[str, Any] | None = None,
    run_id: str | None = None,
    asset_key: object = None,
    partition_key: str | None = None,
) -> OutputContext:
    stored = _stored(asset_key, partition_key)
    return OutputContext(
        stored, name or "result", definition_metadata or metadata or {}, Any, run_id, step_key
    )


def build_input_context(
    name: str | None = None,
    *,
    definition_metadata: Mapping[str, Any] | None = None,
    metadata: Mapping[str, Any] | None = None,
    upstream_output: OutputContext | None = None,
    asset_key: object = None,
    partition_key: str | None = None,
    asset_partitions_def: AnyPartitions | None = None,
) -> InputContext:
    stored = _stored(
        asset_key or (upstream_output and upstream_output.stored.asset), partition_key, asset_partitions_def
    )
    return InputContext(stored, name or "input", definition_metadata or metadata or {}, Any, upstream_output)
