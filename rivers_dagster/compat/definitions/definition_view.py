"""An asset as Dagster described it, to its own step in `context.assets_def`, or to other code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.checks import CheckSpec
from rivers_dagster.compat.definitions.declarations import Dep, Spec
from rivers_dagster.compat.definitions.nodes import PortedNode, function_of, hints_of, read
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host import asset_keys
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.automation.conditions import DagsterCondition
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
    def descriptions_by_key(self) -> dict[AssetKey, str]:
        return {spec.key: spec.description for spec in self.specs if spec.description}

    @property
    def tags_by_key(self) -> dict[AssetKey, Mapping[str, str]]:
        return {spec.key: spec.tags or {} for spec in self.specs}

    @property
    def owners_by_key(self) -> dict[AssetKey, Sequence[str]]:
        return {spec.key: spec.owners or [] for spec in self.specs}

    @property
    def code_versions_by_key(self) -> dict[AssetKey, str | None]:
        return {spec.key: spec.code_version for spec in self.specs}

    @property
    def automation_conditions_by_key(self) -> dict[AssetKey, DagsterCondition]:
        return {spec.key: spec.automation_condition for spec in self.specs if spec.automation_condition}

    @property
    def asset_deps(self) -> dict[AssetKey, set[AssetKey]]:
        return {AssetKey(node.key): {AssetKey(edge.key) for edge in node.deps} for node in self.nodes}

    @property
    def dependency_keys(self) -> set[AssetKey]:
        return set().union(*self.asset_deps.values())

    @property
    def check_specs(self) -> list[CheckSpec]:
        return [spec for node in self.nodes for spec in node.check_specs]

    @property
    def op(self) -> SimpleNamespace:
        return SimpleNamespace(name=self.nodes[0].op_name)

    node_def = op

    @property
    def specs(self) -> list[Spec]:
        return list(map(self._spec, self.nodes))

    def _spec(self, node: PortedNode) -> Spec:
        written = node.metadata.get("description")
        kinds = {f"dagster/kind/{kind}": "" for kind in node.kinds}
        return Spec(
            node.key,
            deps=[Dep(edge.key, partition_mapping=edge.dagster_mapping) for edge in node.deps],
            description=str(written) if written else node.docstring,
            metadata=node.io_metadata,
            group_name=node.group or "default",
            code_version=node.code_version,
            automation_condition=node.condition and DagsterCondition(node.condition),
            owners=list(node.owners),
            tags={**node.tags, **kinds},
            kinds=set(node.kinds),
            partitions_def=definition_of(node.partitions) if node.partitions else None,
        )

    def get_asset_spec(self, key: object = None) -> Spec:
        return self.specs_by_key[asset_keys.key(key or self.key)]

    def to_source_asset(self, key: object = None) -> Spec:
        """The asset as one that is only read here, through the same IO manager."""
        spec = self.get_asset_spec(key)
        manager = next(node.io for node in self.nodes if node.key == spec.key)
        own = {"deps": None, "automation_condition": None, "is_source": True}
        return spec.replace_attributes(**own, io_manager_key=manager if isinstance(manager, str) else None)

    @property
    def specs_by_key(self) -> dict[AssetKey, Spec]:
        return {spec.key: spec for spec in self.specs}


def definition(asset: rs.Asset) -> DefinitionView:
    """Without the repository, a parameter is known for a resource only by its annotation."""
    return DefinitionView(read(asset, resource_parameters(function_of(asset))).nodes)


def resource_parameters(function: Callable[..., object]) -> set[str]:
    hints = hints_of(function).items()
    return {name for name, hint in hints if isinstance(hint, type) and issubclass(hint, rs.Resource)}
