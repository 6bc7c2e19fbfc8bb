"""Moving values between assets, through the IO manager that each one names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, cast

import rivers as rs

from rivers_dagster.compat.definitions.nodes import DEFAULT_MANAGER as DEFAULT_MANAGER
from rivers_dagster.compat.definitions.nodes import PortedNode
from rivers_dagster.compat.execution.context import AssetContext, AssetSlice
from rivers_dagster.compat.resources.io_managers import InputContext, OutputContext, UpstreamOutput, handle
from rivers_dagster.compat.resources.lifecycle import ProjectResources, ResourceConfigs, ResourceScope
from rivers_dagster.host.assets.nodes import AssetEdge
from rivers_dagster.host.instance import Host
from rivers_dagster.host.metadata import as_text
from rivers_dagster.host.partitions.definitions import key_texts
from rivers_dagster.host.steps.model import Output


class LoadForeign(Protocol):
    """Reads a bridged asset's value. `configs` is the `resources` of the run config."""

    def __call__(
        self,
        host: Host,
        key: str,
        partitions: Sequence[str] | None,
        hint: object,
        configs: ResourceConfigs | None = None,
        metadata: Mapping[str, object] | None = None,
    ) -> object: ...


@dataclass(frozen=True)
class ValueStore:
    nodes: Mapping[str, PortedNode]
    pool: ProjectResources
    foreign: Mapping[str, PortedNode]
    load_foreign: LoadForeign | None = None

    def node(self, key: str) -> PortedNode:
        return self.nodes.get(key) or self.foreign[key]

    def handler(self, key: str, pool: ProjectResources | None = None) -> rs.BaseIOHandler | None:
        """The asset's rivers IO handler, if it has one in the place of an IO manager."""
        named = self.nodes[key].io or DEFAULT_MANAGER if key in self.nodes else None
        handler = (pool or self.pool).definitions.get(named) if isinstance(named, str) else named
        return handler if isinstance(handler, rs.BaseIOHandler) else None

    def slice(self, key: str, partition: rs.PartitionContext | None) -> AssetSlice:
        partitions = self.node(key).partitions
        return AssetSlice(
            key, partitions, key_texts(partitions, partition.keys) if partitions and partition else ()
        )

    def manager(self, edge: AssetEdge) -> str | None:
        """The resource key of the IO manager or handler that is called for this asset, if it has one."""
        if edge.manager or edge.key not in self.nodes:
            return edge.manager
        return self.nodes[edge.key].manager

    def save(
        self,
        written: AssetSlice,
        value: object,
        resources: ResourceScope,
        step: AssetContext | None = None,
        metadata: Mapping[str, object] | None = None,
    ) -> Output:
        """Returns the metadata and data version that the IO manager adds."""
        node = self.nodes[written.asset]
        if handler := self.handler(node.key, resources.pool):
            shown = (step.rivers.asset_metadata if step and not node.siblings else None) or _shown(node)
            own = rs.OutputContext(node.key, shown, written.rivers_context, _rivers_hint(node.hint))
            handler.handle_output(own, value)
            return Output(node.key, own.output_metadata or {}, own.drain_data_version())
        context = OutputContext(
            written, node.output_name, node.io_metadata, node.hint, resources.run_id, node.op_name, step=step
        )
        context.output_metadata = metadata or {}
        handle(resources.io_manager(node.manager or DEFAULT_MANAGER), context, value)
        return Output(node.key, context.added_metadata)

    def load(
        self,
        edge: AssetEdge,
        stored: AssetSlice,
        reader: AssetSlice,
        hint: object,
        resources: ResourceScope,
        step: AssetContext | None = None,
    ) -> object:
        """`step` is the reader's context. A bridged reader gives Dagster's, which has the same attributes."""
        if edge.key not in self.nodes and self.load_foreign and not edge.manager:
            assert step
            keys = stored.keys if stored.partitions else None
            return self.load_foreign(step.instance, edge.key, keys, hint, resources.configs, edge.metadata)
        node = self.node(edge.key)
        if not edge.manager and (handler := self.handler(edge.key, resources.pool)):
            if reader.partitions and stored.partitions and not stored.keys:
                return None  # the partition mapping selects nothing
            # Given no partition, a handler reads the whole asset.
            partition = stored.rivers_context if reader.partitions or edge.mapping else None
            details = _shown(node), partition, _rivers_hint(hint)
            return handler.load_input(rs.InputContext(node.key, reader.asset, *details))
        upstream = UpstreamOutput(
            stored, node.output_name, node.io_metadata, node.hint, op_name=node.op_name, step=step
        )
        context = InputContext(
            stored, edge.parameter or edge.key, edge.metadata or {}, hint, upstream, reader, step=step
        )
        return resources.io_manager(edge.manager or node.manager or DEFAULT_MANAGER).load_input(context)


def _shown(node: PortedNode) -> dict[str, str] | None:
    return as_text(node.metadata) or None


def _rivers_hint(hint: object) -> type | None:
    return None if hint is Any else cast("type | None", hint)
