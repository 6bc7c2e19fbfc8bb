"""An asset as Dagster described it, to its own step in `context.assets_def`, or to other code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.definitions.nodes import PortedNode, read
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.partitions.definitions import definition_of


@dataclass(frozen=True)
class DefinitionView:
    nodes: Sequence[PortedNode]

    @property
    def keys(self) -> set[AssetKey]:
        return {AssetKey(node.key) for node in self.nodes}

    @property
    def key(self) -> AssetKey:
        if len(self.nodes) != 1:
            raise RiversDagsterError("This multi-asset has several keys. Read `keys`.")
        return AssetKey(self.nodes[0].key)

    @property
    def partitions_def(self) -> rs.PartitionsDefinition | None:
        return next((definition_of(node.partitions) for node in self.nodes if node.partitions), None)

    @property
    def metadata_by_key(self) -> dict[AssetKey, Mapping[str, Any]]:
        return {AssetKey(node.key): node.io_metadata for node in self.nodes}

    @property
    def group_names_by_key(self) -> dict[AssetKey, str]:
        return {AssetKey(node.key): node.group or "default" for node in self.nodes}

    @property
    def specs(self) -> list[Spec]:
        return [
            Spec(node.key, metadata=node.io_metadata, group_name=node.group or "default")
            for node in self.nodes
        ]

    @property
    def specs_by_key(self) -> dict[AssetKey, Spec]:
        return {spec.key: spec for spec in self.specs}


def definition(asset: rs.Asset) -> DefinitionView:
    return DefinitionView(read(asset, ()).nodes)
