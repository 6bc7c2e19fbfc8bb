"""An asset and its dependencies, as the host knows them on either route."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import rivers as rs

from rivers_dagster.conditions import Condition
from rivers_dagster.graph.partitions import PartitionMapping, Partitions


@dataclass(frozen=True)
class AssetEdge:
    """A dependency on the asset `key`."""

    key: str
    mapping: PartitionMapping | rs.PartitionMapping | None = None
    """As written. None is Dagster's default."""
    parameter: str | None = None
    """The parameter that the asset's value is loaded into, if any."""
    metadata: Mapping[str, object] | None = None
    manager: str | None = None
    """The key of the IO manager that loads it, if that is not the asset's own."""

    @property
    def loads(self) -> bool:
        return self.parameter is not None

    @property
    def dagster_mapping(self) -> PartitionMapping | None:
        """None where the mapping is Dagster's default, or one of rivers' own."""
        return self.mapping if isinstance(self.mapping, PartitionMapping) else None


@dataclass(frozen=True)
class AssetNode:
    key: str
    deps: tuple[AssetEdge, ...] = ()
    partitions: Partitions | None = None
    condition: Condition | None = None
    group: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    kinds: Collection[str] = ()
    owners: Collection[str] = ()
    metadata: Mapping[str, object] = field(default_factory=dict)
    code_version: str | None = None
    siblings: Collection[str] = ()
    """The outputs of its multi-asset, itself among them."""
    can_subset: bool = False
    external: bool = False
    required: bool = True
    """False if its step may succeed without producing it."""
    check_names: tuple[str, ...] = ()
    op_name: str | None = None

    @property
    def checks_apart(self) -> Collection[str]:
        """Those of its checks that can run outside its own step."""
        return self.check_names
