"""Resources and IO managers that are still Dagster's, for ported assets to use."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, cast
from uuid import uuid4

import dagster as dg

from rivers_dagster.compat.ops.stored_outputs import OpOutputContext
from rivers_dagster.compat.resources.definitions import ResourceContext, ResourceDefinition
from rivers_dagster.compat.resources.io_managers import (
    InputContext,
    IOContext,
    IOManager,
    OutputContext,
    handle,
)
from rivers_dagster.compat.utilities import get_logger
from rivers_dagster.engines.dagster.hosted.execution import execute
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.engines.dagster.hosted.jobs import DefinitionSubset
from rivers_dagster.engines.dagster.hosted.run_resources import built_resources
from rivers_dagster.engines.dagster.hosted.values import event_metadata
from rivers_dagster.engines.dagster.private_api import resource_config
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.steps.errors import StepFailed
from rivers_dagster.in_rivers.metadata import dagster_metadata
from rivers_dagster.in_rivers.partition_tags import with_partition_tags
from rivers_dagster.in_rivers.project import AdaptedProject
from rivers_dagster.in_rivers.values import ValueLoader

_MANAGERS = (
    dg.IOManager,
    dg.IOManagerDefinition,
    dg.InputManagerDefinition,
    dg.ConfigurableIOManagerFactory,
)


@dataclass
class DagsterResources:
    definitions: Mapping[str, object]
    project: AdaptedProject = field(init=False)
    runtime: Runtime = field(init=False)
    """Both are set once the repository is assembled, which needs the providers first."""

    @property
    def manager_keys(self) -> set[str]:
        def is_manager(resource: Any) -> bool:
            partial_of = getattr(resource, "resource_cls", None)  # from `configure_at_launch`
            return issubclass(partial_of if isinstance(partial_of, type) else type(resource), _MANAGERS)

        return {key for key, resource in self.definitions.items() if is_manager(resource)}

    def providers(self) -> dict[str, ResourceDefinition]:
        managers = self.manager_keys
        return {
            key: ResourceDefinition(partial(self._provide, key, key in managers)) for key in self.definitions
        }

    def _provide(self, key: str, is_manager: bool, context: ResourceContext) -> Iterator[object]:
        with ExitStack() as stack:
            build = cache(lambda: stack.enter_context(self._built(key, context.run_id)))
            yield _Manager(self, key, context.run_id, build) if is_manager else build()

    def configs(self, run_id: str | None) -> dict[str, Any]:
        """The `resources` of the run's config, with what a launch by hand has set."""
        written, launched = self.runtime.host.ask(_resource_settings, run_id) if run_id else ({}, {})
        configs: dict[str, Any] = self.project.dialog.with_resources({"resources": written}, launched)[
            "resources"
        ]
        return configs

    @contextmanager
    def _built(self, key: str, run_id: str | None) -> Iterator[object]:
        every, needed = self.project.repository.get_top_level_resources(), [key]
        for name in needed:  # it grows
            needed += sorted(set(every[name].get_required_resource_keys(every)).difference(needed))
        configs = self.configs(run_id)
        run = dg.DagsterRun(self.project.jobs.default.name, run_id, run_config={"resources": configs})
        own = {name: configs[name] for name in needed if name in configs}
        instance = HostedInstance(self.runtime.host)
        with built_resources({name: every[name] for name in needed}, instance, own, run) as made:
            yield made[key]


def _resource_settings(host: Host, run_id: str) -> tuple[dict[str, Any], Mapping[str, Any]]:
    record = host.storage.get_run(run_id)
    launched = record.config.get("resources", {}) if record and record.config else {}
    return deepcopy(dict(host.step_config(run_id).get("resources", {}))), launched


@dataclass
class _Manager(IOManager):
    """Stores and loads in a step of Dagster's, so that the manager gets the contexts that it expects."""

    resources: DagsterResources
    key: str
    run_id: str | None
    build: Callable[[], object]

    def __getattr__(self, name: str) -> object:
        """A step may also use its IO manager as a resource."""
        return getattr(self.build(), name)

    def load_input(self, context: InputContext) -> object:
        if isinstance(written := context.upstream_output, OpOutputContext):
            read = dg.build_input_context(
                context.name,
                upstream_output=self._op_output(written),
                resource_config=self._config,
                dagster_type=_dagster_type(context),
                partition_key=context.partition_key if context.has_partition_key else None,
            )
            return cast(dg.IOManager, self.build()).load_input(read)
        load, keys = ValueLoader(self.resources.project.shared), context.stored.keys
        return load(
            self.resources.runtime.host,
            context.stored.asset,
            keys if context.has_asset_partitions else None,
            context.dagster_type.typing_type,
            self.resources.configs(self.run_id),
            dagster_metadata(context.definition_metadata),
            self.key,
        )

    def handle_output(self, context: OutputContext, obj: object) -> None:
        if isinstance(context, OpOutputContext):
            handle(cast(IOManager, self.build()), cast(OutputContext, self._op_output(context)), obj)
        else:
            _store(self.resources, self.key, context, [obj])

    @property
    def _config(self) -> Mapping[str, object]:
        definition = self.resources.project.repository.get_top_level_resources()[self.key]
        config: Mapping[str, object] = resource_config(
            self.key, definition, self.resources.configs(self.run_id)
        )
        return config

    def _op_output(self, context: OpOutputContext) -> dg.OutputContext:
        """An op's value belongs to no asset, so Dagster's own builder gives all that its context has."""
        return dg.build_output_context(
            context.step_key,
            context.name,
            dagster_metadata(context.definition_metadata),
            context.run_id,
            context.mapping_key,
            dagster_type=_dagster_type(context),
            resource_config=self._config,
            partition_key=context.partition_key if context.has_partition_key else None,
        )


def _dagster_type(context: IOContext) -> dg.DagsterType:
    return cast(dg.DagsterType, dg.Out(context.dagster_type.typing_type).dagster_type)


def _store(resources: DagsterResources, manager: str, context: OutputContext, values: list[object]) -> None:
    """The value is taken out of its list, as the job outlives the step."""
    host, project = resources.runtime.host, resources.project
    key, hint = project.keys[context.stored.asset], context.dagster_type.typing_type
    partitions = project.repository.asset_graph.get(key).partitions_def
    output = dg.AssetOut(
        key=key,
        io_manager_key=manager,
        metadata=dagster_metadata(context.definition_metadata),
        dagster_type=hint,
    )

    @dg.multi_asset(name=context.op_name, outs={context.name: output}, partitions_def=partitions)
    def write() -> Iterator[dg.Output[object]]:
        yield dg.Output(values.pop(), context.name, dagster_metadata(context.output_metadata))

    setting = project.jobs.default
    job = project.jobs.asset_job((DefinitionSubset(write, frozenset(write.keys)),), setting)
    tags = with_partition_tags(context.step.run_tags if context.step else {}, partitions, context.stored.keys)
    config = {"resources": resources.configs(context.run_id)}
    run = dg.DagsterRun(setting.name, context.run_id or str(uuid4()), run_config=config, tags=tags)
    outcome = execute(job, setting, project.repository, HostedInstance(host), run, get_logger("io").log)
    if outcome.failures:
        details = "\n".join(f"{each}\n{each.traceback}" for each in outcome.failures)
        raise StepFailed(f"Storing {context.stored.asset} failed. {details}")
    for event in (record.asset_materialization for record in outcome.events):
        if event and event.asset_key == key:
            context.added_metadata |= event_metadata(event)
