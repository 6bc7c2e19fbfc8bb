"""Resolving what the source leaves open, once every definition is known. rivers' assets are built anew."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import rivers as rs

from rivers_dagster.compat.definitions.bundle import Bundle, is_dagster
from rivers_dagster.compat.definitions.checks import Check
from rivers_dagster.compat.definitions.graph import described
from rivers_dagster.compat.definitions.loading import LoadedAsset
from rivers_dagster.compat.definitions.nodes import PortedAsset, PortedNode, read
from rivers_dagster.compat.definitions.request_config import RequestConfigCheck
from rivers_dagster.compat.definitions.step_definitions import PortedSteps
from rivers_dagster.compat.execution.context import AssetContext, AssetSlice
from rivers_dagster.compat.execution.store import DEFAULT_MANAGER, LoadForeign, ValueStore
from rivers_dagster.compat.resources.lifecycle import ProjectResources, ResourceConfigs, survives_transport
from rivers_dagster.compat.resources.path_io_managers import FilesystemIOManager
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.graph import Graph
from rivers_dagster.host.assets.builder import AssetBuilder
from rivers_dagster.host.assets.nodes import AssetEdge, AssetNode
from rivers_dagster.host.assets.splitting import split_around_others
from rivers_dagster.host.automation.choices import Choices, Modes, Replacements
from rivers_dagster.host.automation.plan import Conditions, with_sensors
from rivers_dagster.host.automation.switches import Switches
from rivers_dagster.host.instance import Host
from rivers_dagster.host.names import SEPARATOR
from rivers_dagster.host.partitions.definitions import describe
from rivers_dagster.host.repository import Automation

_hosts: WeakValueDictionary[int, Host] = WeakValueDictionary()
_bundles: WeakKeyDictionary[Host, Bundle] = WeakKeyDictionary()


def repository(
    *parts: object,
    start: Collection[str] = (),
    stop: Collection[str] = (),
    conditions: Modes = "exact",
    replacements: Replacements = None,
    separator: str = SEPARATOR,
    **definitions: Any,
) -> rs.CodeRepository:
    """Takes what `Bundle` takes. Any other keyword goes to `rs.CodeRepository`.

    `start` and `stop` name the automation sensors, or the assets with conditions, to run or not to run
    whatever their default status. `conditions` and `replacements` are as for `from_dagster`.
    """
    bundle = Bundle(*parts, **definitions)
    bundle.settle()
    everything = [*bundle.parts, *bundle.assets, *bundle.jobs, *bundle.schedules, *bundle.sensors]
    if left_over := next(
        filter(is_dagster, [*everything, *bundle.asset_checks, *bundle.resources.values()]), None
    ):
        raise RiversDagsterError(
            f"A {type(left_over).__name__} is still Dagster's. `bridge.repository` runs both kinds."
        )
    project = PortedProject(bundle)
    project.resolve()
    automation = Automation(
        project.nodes,
        bundle.jobs,
        bundle.schedules,
        bundle.sensors,
        project.resources.open,
        actionless={key for key, node in project.nodes.items() if node.is_observed},
        separator=separator,
    )
    switches = automation.host.switches = Switches(start, stop)
    switches.require_known([*project.nodes, *automation.trigger_names()])
    graph = with_sensors(project.graph(), automation.condition_sensors, automation.catalog)
    planned = Conditions(graph, automation, Choices(conditions, replacements, switches), is_ported=True)
    steps = PortedSteps(project.declared, project.store(), project.rivers_resources.keys(), automation)
    automation.host.check_config = RequestConfigCheck(project.declared, project.resources)
    builder = AssetBuilder(steps.definitions(), automation, planned, bundle.extra.get("default_executor"))
    assets = [*builder.assets(), *steps.plain_assets()]
    planned.attach()
    built = automation.repository(assets, project.rivers_resources, **bundle.extra)
    _hosts[id(built)], _bundles[automation.host] = automation.host, bundle
    return built


def parts_of(built: rs.CodeRepository) -> tuple[Host, Bundle]:
    """The host of a repository that `repository` returned, and the definitions as they were given."""
    if (host := _hosts.get(id(built))) is None:
        raise RiversDagsterError("This repository was not built by `compat.repository`.")
    return host, _bundles[host]


class PortedProject:
    """A bundle's ported assets. What is still Dagster's is left to the bridge."""

    def __init__(self, bundle: Bundle) -> None:
        self.resources = ProjectResources({DEFAULT_MANAGER: FilesystemIOManager(), **bundle.resources})
        names = set(self.resources.definitions)
        declared = (read_placed(asset, names) for asset in bundle.assets if not is_dagster(asset))
        self._set([one for one in declared if one.nodes])  # a multi-asset's list of specs may be empty
        self._checks: list[Check] = [check for check in bundle.asset_checks if not is_dagster(check)]
        self.foreign: Mapping[str, PortedNode] = {}
        named = {DEFAULT_MANAGER, *(node.io for node in self.nodes.values() if isinstance(node.io, str))}
        for key, value in bundle.resources.items():
            if isinstance(value, rs.BaseIOHandler) and key not in named:
                raise RiversDagsterError(
                    f"No asset is seen to use the IO handler {key!r}. rivers hides a plain key, "
                    f"so write io_handler=compat.io_manager({key!r})."
                )

    def _set(self, declared: Sequence[PortedAsset]) -> None:
        self.declared = declared
        self.nodes: dict[str, PortedNode] = {}
        for node in (node for one in declared for node in one.nodes):
            if self.nodes.setdefault(node.key, node) is not node:
                raise RiversDagsterError(f"Two assets have the key {node.key!r}. Rename one of them.")

    def _attach_checks(self) -> None:
        by_asset: dict[str, list[Check]] = defaultdict(list)
        for check in self._checks:
            by_asset[check.asset_key].append(check)

        def checked(node: PortedNode) -> PortedNode:
            names = (
                *node.check_names,
                *(spec.name for check in by_asset.get(node.key, ()) for spec in check.specs),
            )
            return (
                replace(node, checks=by_asset[node.key], check_names=names) if node.key in by_asset else node
            )

        if by_asset:
            self._set([replace(one, nodes=tuple(map(checked, one.nodes))) for one in self.declared])
            self.foreign = {key: checked(node) for key, node in self.foreign.items()}

    @property
    def rivers_resources(self) -> dict[str, object]:
        """The resources that rivers holds itself, and that a launch can therefore configure."""
        return {
            key: value
            for key, value in self.resources.definitions.items()
            if key not in self.nodes and key not in self.foreign and survives_transport(value)
        }

    def resolve(self, foreign: Mapping[str, AssetNode] | None = None) -> None:
        """Find each dep as Dagster does: by key, or by name within the group, or else as external."""
        self.foreign = {
            key: replace(PortedNode.of(node), partitions=node.partitions and describe(node.partitions))
            for key, node in (foreign or {}).items()
            if key not in self.nodes
        }
        known = {**self.foreign, **self.nodes}
        by_name = defaultdict(list)
        for key, node in known.items():
            by_name[node.group or "default", key.rpartition("/")[2]].append(key)
        declared = [self._resolved(one, known, by_name) for one in self.declared]
        wanted = [edge.key for one in declared for node in one.nodes for edge in node.deps]
        wanted += (check.asset_key for check in self._checks)
        undefined = dict.fromkeys(key for key in wanted if key not in known)
        self._set([*declared, *(PortedAsset(None, (PortedNode(key, external=True),)) for key in undefined)])
        self._attach_checks()

    def _resolved(
        self,
        declared: PortedAsset,
        known: Mapping[str, PortedNode],
        by_name: Mapping[tuple[str, str], list[str]],
    ) -> PortedAsset:
        renames = {}
        for node in declared.nodes:
            for edge in (edge for edge in node.deps if edge.key not in known):
                matches = by_name.get((node.group or "default", edge.key), [])
                if len(matches) == 1 and matches[0] != node.key and matches[0] not in node.siblings:
                    renames[edge.key] = matches[0]
                elif edge.loads:
                    hint = did_you_mean(edge.key, [*known, *self.resources.definitions])
                    raise RiversDagsterError(
                        f"{node.key} takes {edge.key!r}, which is no asset or resource.{hint}"
                    )
        return declared.renamed(renames, own=False) if renames else declared

    def graph(self) -> Graph:
        nodes = {**self.foreign, **self.nodes}
        assets = {node.key: described(node, one, nodes) for one in self.declared for node in one.nodes}
        split = split_around_others(nodes).items()
        assets |= {key: replace(assets[key], siblings=siblings) for key, siblings in split if key in assets}
        return Graph(Engine.DAGSTER, assets)

    def load(
        self,
        key: str,
        partition_keys: Sequence[str] | None,
        downstream: str,
        type_hint: object,
        configs: ResourceConfigs | None,
        metadata: Mapping[str, object] | None,
        parameter: str | None = None,
        step: AssetContext | None = None,
    ) -> object:
        """A ported asset's stored value, for a bridged asset that takes it."""
        stored = AssetSlice(key, self.nodes[key].partitions, partition_keys or ())
        with self.resources.opening(configs=configs) as resources:
            edge = AssetEdge(key, parameter=parameter, metadata=metadata)
            return self.store().load(
                edge, stored, replace(stored, asset=downstream), type_hint, resources, step
            )

    def store(self, load: LoadForeign | None = None) -> ValueStore:
        """`load` reads the values of the assets that `resolve` was told are foreign."""
        return ValueStore(self.nodes, self.resources, self.foreign, load)


def read_placed(asset: object, resources: Collection[str]) -> PortedAsset:
    """With the keys, group and condition that its loader gives it."""
    if not isinstance(asset, LoadedAsset):
        return read(asset, resources)
    declared = read(asset.asset, resources).renamed(asset.renames)
    condition = asset.condition and asset.condition.tree
    nodes: Iterable[PortedNode] = (
        replace(
            node,
            group=asset.group or node.group,
            condition=node.condition if node.external else condition or node.condition,
        )
        for node in declared.nodes
    )
    for edit in asset.edits:
        nodes = map(edit, nodes)
    return replace(declared, nodes=tuple(nodes))
