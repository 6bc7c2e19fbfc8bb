"""Everything in Dagster definitions that run config can address."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dagster as dg
from dagster._config import ConfigTypeKind
from dagster._core.definitions.definition_config_schema import ConfiguredDefinitionConfigSchema

from rivers_dagster.engines.dagster.config_schemas import ConfigSchema
from rivers_dagster.engines.dagster.graph import repository


@dataclass(frozen=True)
class Step:
    """The op or graph behind some assets, or a whole job of ops."""

    names: tuple[str, ...]
    """What `from_dagster` calls it: its asset keys, or the job's name, with `_job` if an asset has that."""
    node: Any
    is_job: bool = False
    keys: tuple[dg.AssetKey, ...] = ()

    @cached_property
    def slots(self) -> Mapping[tuple[str, ...], ConfigSchema]:
        """Each config that it takes, by the names of the nodes that lead to it from `ops`."""
        if not self.is_job:
            return dict(_slots(self.node, (self.node.name,)))
        return dict(_slots(self.node.graph, ()))

    @property
    def ops(self) -> frozenset[str]:
        """The keys that it has under `ops`."""
        return frozenset(self.node.graph.node_dict if self.is_job else [self.node.name])

    def nodes_in(self, path: tuple[str, ...]) -> list[str]:
        """The nodes that run config can name inside the graph at `path`."""
        node = self.node.graph if self.is_job else self.node
        for name in path if self.is_job else path[1:]:
            node = node.node_named(name).definition
        is_open = isinstance(node, dg.GraphDefinition) and not node.has_config_mapping
        return list(node.node_dict) if is_open else []


def _slots(node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], ConfigSchema]]:
    if isinstance(node, dg.GraphDefinition) and not node.has_config_mapping:
        for inner in node.nodes:
            yield from _slots(inner.definition, (*path, inner.name))
        return
    schema = node.config_schema
    field = schema.as_field() if schema else None
    function = getattr(getattr(node, "compute_fn", None), "decorated_fn", None)
    if field is None or isinstance(schema, ConfiguredDefinitionConfigSchema) or function is None:
        if field and field.config_type.kind is not ConfigTypeKind.ANY:
            yield path, ConfigSchema(field)
    elif field.config_type.kind is not ConfigTypeKind.ANY:
        argument = node.compute_fn.get_config_arg() if node.compute_fn.has_config_arg() else None
        yield path, ConfigSchema(field, _config_class(argument and argument.annotation))
    elif "op_config" in getattr(getattr(function, "__code__", None), "co_names", ()):
        # It declares no schema, so Dagster lets it have any config, and it does read it.
        yield path, ConfigSchema(dg.Field(dg.Permissive(), is_required=False))


def _config_class(annotation: object) -> type[dg.Config] | None:
    return annotation if isinstance(annotation, type) and issubclass(annotation, dg.Config) else None


@dataclass(frozen=True)
class Resource:
    schema: ConfigSchema
    nested: Mapping[str, Any]
    """The resources that its class takes beside its config."""

    @property
    def current(self) -> Any:
        """The values that it was defined with, as run config."""
        return self.schema.field.default_value if self.schema.field.default_provided else {}


class Configurables:
    def __init__(self, defs: dg.Definitions) -> None:
        self._defs = defs
        self._repository = repository(defs)

    @cached_property
    def _assets(self) -> list[dg.AssetsDefinition]:
        return list(self._repository.asset_graph.assets_defs)

    @cached_property
    def _jobs(self) -> list[Any]:
        triggers: tuple[Any, ...] = (*self._repository.schedule_defs, *self._repository.sensor_defs)
        targets = [
            target
            for each in triggers
            for target in (each.targets if isinstance(each, dg.SensorDefinition) else [each.target])
        ]
        declared = [*(self._defs.jobs or ()), *(each.job_def for each in targets if each.has_job_def)]
        return list({job.name: job for job in declared}.values())

    @cached_property
    def steps(self) -> list[Step]:
        found = [
            Step(tuple(key.to_user_string() for key in keys), each.node_def, keys=keys)
            for each in self._assets
            if each.is_executable
            for keys in [tuple(sorted(each.keys))]
        ]
        op_jobs = (
            job
            for job in self._jobs
            if isinstance(job, dg.JobDefinition) and not job.asset_layer.selected_asset_keys
        )
        taken = {*self.external, *(name for step in found for name in step.names)}
        return found + [
            Step(
                (f"{job.name}_job" if job.name in taken else job.name,),
                self._repository.get_job(job.name),
                True,
            )
            for job in op_jobs
        ]

    @cached_property
    def external(self) -> list[str]:
        return [key.to_user_string() for each in self._assets if not each.is_executable for key in each.keys]

    @cached_property
    def has_own_run_config(self) -> bool:
        """Whether a job, a schedule or a sensor may set config that a launch leaves out."""
        sensors = self._repository.sensor_defs
        return (
            bool(self._repository.schedule_defs)
            or any(not isinstance(each, dg.AutomationConditionSensorDefinition) for each in sensors)
            or any(
                getattr(job, name, None)
                for job in self._jobs
                for name in ("config", "config_mapping", "partitioned_config")
            )
        )

    @property
    def job_names(self) -> list[str]:
        return [job.name for job in self._jobs]

    def assets_of(self, job: str) -> list[str]:
        keys = self._repository.get_job(job).asset_layer.executable_asset_keys
        return sorted(key.to_user_string() for key in keys)

    @cached_property
    def _resource_defs(self) -> Mapping[str, Any]:
        definitions: dict[str, Any] = {}
        for step in self.steps:
            definitions |= step.node.resource_defs if step.is_job else {}
        for each in self._assets:
            definitions |= each.resource_defs
        return {**definitions, **self._repository.get_top_level_resources()}

    @cached_property
    def resources(self) -> Mapping[str, Resource]:
        """Those that have fields to set."""
        return {
            key: Resource(
                ConfigSchema(
                    each.config_field, _config_class(getattr(each, "configurable_resource_cls", None))
                ),
                getattr(each, "nested_resources", {}),
            )
            for key, each in self._resource_defs.items()
            if each.has_config_field and getattr(each.config_field.config_type, "fields", None)
        }

    def resources_of(self, step: Step) -> set[str]:
        """The resources that running `step` sets up, with the IO managers of its inputs."""
        if step.is_job:
            return set(step.node.required_resource_keys)
        graph = self._repository.asset_graph
        nodes = [graph.get(key) for key in step.keys]
        waiting = list(nodes[0].assets_def.required_resource_keys)
        waiting += (graph.get(key).io_manager_key for node in nodes for key in (node.key, *node.parent_keys))
        found = set()
        while waiting:
            if (key := waiting.pop()) in self._resource_defs and key not in found:
                found.add(key)
                waiting += self._resource_defs[key].get_required_resource_keys(self._resource_defs)
        return found
