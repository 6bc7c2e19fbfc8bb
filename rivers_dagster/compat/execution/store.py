"""Moving values between assets, through the IO manager that each one names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.nodes import Edge, Node
from rivers_dagster.compat.execution.context import AssetContext, Slice
from rivers_dagster.compat.resources.io_managers import InputContext, OutputContext, UpstreamOutput, handle
from rivers_dagster.host.partitions.definitions import key_texts
from rivers_dagster.host.resources import Opening, Pool

DEFAULT_MANAGER = "io_manager"

LoadForeign = Callable[[str, Sequence[str] | None, str, Any, Mapping[str, Any], Any], Any]
"""From a bridged asset's key and partition keys, reader, hint, resources' config and input's metadata."""


@dataclass(frozen=True)
class Store:
    nodes: Mapping[str, Node]
    pool: Pool
    foreign: Mapping[str, Node]
    load_foreign: LoadForeign | None = None

    def node(self, key: str) -> Node:
        return self.nodes.get(key) or self.foreign[key]

    def is_native(self, key: str) -> bool:
        """Whether the asset has a rivers handler, which rivers calls by itself."""
        handler = self.nodes[key].io or DEFAULT_MANAGER if key in self.nodes else None
        handler = self.pool.definitions.get(handler) if isinstance(handler, str) else handler
        return isinstance(handler, rs.BaseIOHandler)

    def slice(self, key: str, partition: rs.PartitionContext | None) -> Slice:
        partitions = self.node(key).partitions
        return Slice(
            key, partitions, key_texts(partitions, partition.keys) if partitions and partition else ()
        )

    def manager(self, edge: Edge) -> str | None:
        """The key of the IO manager that is called for this asset, unless rivers or Dagster calls one."""
        if edge.manager or edge.key not in self.nodes:
            return edge.manager
        return None if self.is_native(edge.key) else self.nodes[edge.key].io or DEFAULT_MANAGER

    def save(
        self, written: Slice, value: Any, resources: Opening, step: AssetContext | None = None
    ) -> dict[str, Any]:
        """Returns the metadata that the IO manager adds."""
        node = self.nodes[written.asset]
        context = OutputContext(
            written, node.output_name, node.io_metadata, node.hint, resources.run_id, node.op_name, step=step
        )
        handle(resources.by_key(node.io or DEFAULT_MANAGER), context, value)
        return context.added_metadata

    def load(
        self, edge: Edge, stored: Slice, reader: Slice, hint: Any, resources: Opening, step: Any = None
    ) -> Any:
        """`step` is the reader's context, in either engine."""
        if edge.key not in self.nodes and self.load_foreign and not edge.manager:
            keys = stored.keys if stored.partitions else None
            return self.load_foreign(edge.key, keys, reader.asset, hint, resources.configs, edge.metadata)
        node = self.node(edge.key)
        metadata = node.io_metadata if edge.key in self.nodes else node.metadata
        upstream = UpstreamOutput(
            stored, node.output_name, metadata, node.hint, op_name=node.op_name, step=step
        )
        context = InputContext(
            stored, edge.parameter or edge.key, edge.metadata or {}, hint, upstream, reader, step=step
        )
        return resources.by_key(edge.manager or node.io or DEFAULT_MANAGER).load_input(context)
