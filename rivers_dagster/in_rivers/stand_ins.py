"""Dagster objects that stand for ported ones, so that what is still Dagster's can use them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, cast

import dagster as dg
import rivers as rs

from rivers_dagster.compat.definitions.nodes import PortedNode
from rivers_dagster.compat.definitions.repository import PortedProject
from rivers_dagster.compat.execution.context import AssetSlice
from rivers_dagster.compat.execution.store import DEFAULT_MANAGER
from rivers_dagster.compat.resources import io_managers as io
from rivers_dagster.compat.resources.lifecycle import ProjectResources, ResourceConfigs
from rivers_dagster.engines.dagster.partitions import read_partitions
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import DynamicKeys, MultiKeys, Partitions, StaticKeys, TimeWindows
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.partitions.definitions import definition_of
from rivers_dagster.in_rivers.metadata import dagster_metadata

PORTED_VALUES = "rivers_dagster_ported"
"""The IO manager through which Dagster's assets read ported ones."""
_ANY_CONFIG = dg.Field(dg.Permissive(), is_required=False)
"""The ported side checks it."""


def dagster_partitions(partitions: Partitions) -> dg.PartitionsDefinition[str]:
    match partitions:
        case StaticKeys(keys):
            return dg.StaticPartitionsDefinition(list(keys))
        case DynamicKeys(name):
            return dg.DynamicPartitionsDefinition(name=name)
        case MultiKeys(dimensions):
            return dg.MultiPartitionsDefinition({name: dagster_partitions(part) for name, part in dimensions})
        case TimeWindows(cron=None):
            raise RiversDagsterError("Dagster has no partitions by interval. Give these a `cron_schedule`.")
    return dg.TimeWindowPartitionsDefinition(
        start=partitions.start,
        end=partitions.end,
        fmt=partitions.fmt,
        cron_schedule=partitions.cron,
        timezone=partitions.timezone,
        end_offset=partitions.end_offset,
    )


def assets(
    nodes: Mapping[str, PortedNode], managers: Collection[str]
) -> Iterator[dg.AssetsDefinition | dg.AssetSpec]:
    """They have what a selection, a mapping or one of Dagster's `managers` reads, and are never run."""
    distinct = {node.partitions for node in nodes.values()}
    written = {each: dagster_partitions(each) if each else None for each in distinct}
    for key, node in nodes.items():
        facts: dict[str, Any] = {
            "key": dg.AssetKey.from_user_string(str(key)),
            "deps": [dg.AssetKey.from_user_string(str(edge.key)) for edge in node.deps if edge.key != key],
            "group_name": node.group,
            "tags": node.tags,
            "kinds": set(sorted(node.kinds)[:3]),
            "owners": list(node.owners),
            "partitions_def": written[node.partitions],
            "metadata": dagster_metadata(node.io_metadata),
        }
        manager = node.io or DEFAULT_MANAGER
        if not (isinstance(manager, str) and manager in managers):
            manager = PORTED_VALUES
        if node.external:
            yield dg.AssetSpec(**facts).with_io_manager_key(manager)
        elif node.is_observed:
            spec = dg.AssetSpec(**facts).with_io_manager_key(manager)
            yield dg.multi_observable_source_asset(specs=[spec], name=spec.key.to_python_identifier())(
                _never_run
            )
        else:
            yield dg.asset(**facts, io_manager_key=manager, config_schema=_ANY_CONFIG)(_never_run)


def _never_run() -> Any:
    raise RiversDagsterError("rivers runs this asset itself.")


def ported_values(ported: PortedProject) -> dg.IOManagerDefinition:
    return dg.IOManagerDefinition(lambda context: _PortedValues(ported, _configs(context)))


def _configs(context: dg.InitResourceContext) -> ResourceConfigs | None:
    return cast(ResourceConfigs | None, context.run.run_config.get("resources")) if context.run else None


class _PortedValues(dg.IOManager):
    def __init__(self, ported: PortedProject, configs: ResourceConfigs | None) -> None:
        self.ported, self.configs = ported, configs

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        _never_run()

    def load_input(self, context: dg.InputContext) -> object:
        keys = context.asset_partition_keys if context.has_asset_partitions else None
        key, hint = context.asset_key.to_user_string(), context.dagster_type.typing_type
        in_step = (context.name, context.step_context) if context.has_input_name else ()
        return self.ported.load(
            key, keys, context.op_def.name, hint, self.configs, context.definition_metadata, *in_step
        )


def resource(pool: ProjectResources, key: str) -> dg.IOManagerDefinition:
    """Whether a function makes an IO manager shows only once it has run, so each is declared as one."""

    def provide(context: dg.InitResourceContext) -> Any:
        run = context.run
        with pool.open([key], run.run_id if run else None, _configs(context)) as opened:
            yield _for_step(opened[key])

    return dg.IOManagerDefinition(provide, _ANY_CONFIG)


def _for_step(opened: object) -> object:
    if hasattr(opened, "handle_output") and hasattr(opened, "load_input"):
        return _PortedManager(opened)
    return _Attaching(opened) if hasattr(type(opened), "get_object_to_set_on_execution_context") else opened


class _Delegate:
    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


class _Attaching(_Delegate, dg.IAttachDifferentObjectToOpContext):
    """Dagster asks only this base class for what to put on `context.resources`."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._inner)

    def get_object_to_set_on_execution_context(self) -> object:
        return self._inner.get_object_to_set_on_execution_context()


class _PortedManager(_Delegate, dg.IOManager):
    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        io.handle(self._inner, cast(io.OutputContext, _OutputContext(context)), obj)

    def load_input(self, context: dg.InputContext) -> object:
        return self._inner.load_input(_IOContext(context))


class _IOContext(_Delegate):
    """Dagster's context, with the class and the keys that a ported manager expects."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return io.OutputContext if isinstance(self._inner, dg.OutputContext) else io.InputContext

    @property
    def asset_key(self) -> AssetKey:
        return AssetKey(self._inner.asset_key.path)

    @property
    def upstream_output(self) -> "_IOContext | None":
        return self._inner.upstream_output and _IOContext(self._inner.upstream_output)

    @property
    def asset_partitions_def(self) -> rs.PartitionsDefinition:
        return definition_of(read_partitions(self._inner.asset_partitions_def))

    @property
    def stored(self) -> AssetSlice:
        """As on `compat`'s contexts."""
        context = self._inner
        key = context.asset_key.to_user_string()
        if not context.has_asset_partitions:
            return AssetSlice(key, None)
        return AssetSlice(key, read_partitions(context.asset_partitions_def), context.asset_partition_keys)


class _OutputContext(_IOContext):
    def add_output_metadata(self, metadata: Mapping[str, object]) -> None:
        self._inner.add_output_metadata(dagster_metadata(metadata))
