"""Dagster jobs that hold one rivers step.

Dagster's own subsetting walks the whole graph for each subset. These are built from the step's definitions
and a spec for each neighbour, so their cost does not depend on the size of the project.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import dagster as dg
from dagster._core.definitions.assets.definition.asset_spec import SYSTEM_METADATA_KEY_IO_MANAGER_KEY
from dagster._core.definitions.assets.graph.asset_graph import AssetGraph as AssetGraph
from dagster._core.definitions.assets.job.asset_job import JobScopedAssetGraph, build_asset_job
from dagster._utils.warnings import disable_dagster_warnings

from rivers_dagster.engines.dagster.hosted.runs import ASSET_JOB
from rivers_dagster.host.config import over_defaults

QUIET = "rivers_dagster"
"""The logger that takes the place of Dagster's console, as rivers shows and keeps the messages."""


@dg.logger
def quiet_logger(context: dg.InitLoggerContext) -> logging.Logger:
    return logging.Logger(QUIET, logging.CRITICAL + 1)


@dataclass(frozen=True)
class DefinitionSubset:
    """Some of the assets and checks of one definition."""

    definition: dg.AssetsDefinition
    keys: frozenset[dg.AssetKey] = frozenset()
    checks: frozenset[dg.AssetCheckKey] = frozenset()

    def subset(self) -> dg.AssetsDefinition:
        whole = self.definition
        if not whole.can_subset or (self.keys == whole.keys and self.checks == whole.check_keys):
            return whole
        return whole.subset_for(self.keys, self.checks)


@dataclass(frozen=True, eq=False)
class JobSettings:
    """What a step takes from the job that it runs in."""

    name: str
    resources: Mapping[str, Any]
    loggers: Mapping[str, Any] = field(default_factory=dict)
    job: dg.JobDefinition | None = None

    @cached_property
    def checks(self) -> Collection[dg.AssetCheckKey] | None:
        """None for all."""
        return frozenset(self.job.asset_layer.asset_graph.asset_check_keys) if self.job else None

    def tags(self, partition: str | None) -> Mapping[str, str]:
        if self.job is None:
            return {}
        if partition and (config := self.job.partitioned_config):
            return {**self.job.run_tags, **config.get_tags_for_partition_key(partition, self.name)}
        return self.job.run_tags

    def run_config(self, requested: Mapping[str, Any], partition: str | None) -> Mapping[str, Any]:
        """What the job makes of a request's run config."""
        if self.job is None:
            return requested
        if self.job.partitioned_config and partition:
            return requested or self.job.partitioned_config.get_run_config_for_partition_key(partition)
        if self.job.run_config is not None:
            return over_defaults(self.job.run_config, requested)
        if mapping := self.job.config_mapping:
            resolved: Mapping[str, Any] = mapping.resolve_from_unvalidated_config(requested)
            return resolved
        return requested


class JobFactory:
    def __init__(self, repository: dg.RepositoryDefinition, loggers: Mapping[str, Any] | None) -> None:
        self.repository = repository
        self.graph = repository.asset_graph
        self.default = JobSettings(ASSET_JOB, repository.get_top_level_resources(), loggers or {})
        self.setting = lru_cache(maxsize=None)(self._setting)
        self.spec = lru_cache(maxsize=None)(self._spec)
        # A job is reused for the partitions of a step. One that is kept longer only burdens the collector.
        self.asset_job = lru_cache(maxsize=16)(self._asset_job)
        self.op_job = lru_cache(maxsize=256)(self._op_job)

    def _setting(self, name: str | None) -> JobSettings:
        if name is None or not self.repository.has_job(name):
            return JobSettings(name, self.default.resources, self.default.loggers) if name else self.default
        job = self.repository.get_job(name)
        return JobSettings(name, job.resource_defs, job.loggers, job)

    def _asset_job(self, parts: tuple[DefinitionSubset, ...], setting: JobSettings) -> dg.JobDefinition:
        definitions = [part.subset() for part in parts]
        named = {
            key
            for each in definitions
            for key in (*each.node_keys_by_input_name.values(), *each.node_keys_by_output_name.values())
        }
        neighbours = named - {key for each in definitions for key in each.keys}
        with disable_dagster_warnings():
            definitions += self._stand_ins(neighbours)
            graph = JobScopedAssetGraph(
                *JobScopedAssetGraph.key_mappings_from_assets(definitions), self.graph
            )
            job = setting.job
            return build_asset_job(
                name=setting.name,
                asset_graph=graph,
                allow_different_partitions_defs=True,
                resource_defs=setting.resources,
                executor_def=dg.in_process_executor,
                hooks=job.hook_defs if job else None,
                op_retry_policy=job.op_retry_policy if job else None,
            ).with_logger_defs({**setting.loggers, QUIET: quiet_logger})

    def _stand_ins(self, keys: Iterable[dg.AssetKey]) -> list[dg.AssetsDefinition]:
        """Dagster 1.12 takes only one partitions definition for all the specs of a definition."""
        alike = defaultdict(list)
        for key in filter(self.graph.has, keys):
            alike[id(self.spec(key).partitions_def)].append(key)
        return list(map(self._stand_in, alike.values()))

    def _stand_in(self, known: Collection[dg.AssetKey]) -> dg.AssetsDefinition:
        """Assets that are only loaded from, each through its own IO manager."""
        owners = {self.graph.get(key).assets_def for key in known}
        resources = {key: each for owner in owners for key, each in owner.resource_defs.items()}
        return dg.AssetsDefinition(specs=list(map(self.spec, known)), resource_defs=resources)

    def _spec(self, key: dg.AssetKey) -> dg.AssetSpec:
        owner = self.graph.get(key).assets_def
        spec = owner.get_asset_spec(key).replace_attributes(deps=[], automation_condition=None)
        if not (owner.is_executable and owner.has_output_for_asset_key(key)):
            return spec
        manager = owner.get_io_manager_key_for_asset_key(key)
        return spec.merge_attributes(metadata={SYSTEM_METADATA_KEY_IO_MANAGER_KEY: manager})

    def _op_job(self, setting: JobSettings) -> dg.JobDefinition:
        """The job without its executor, and taking the run config that its own mapping gives."""
        job = setting.job
        assert job is not None
        with disable_dagster_warnings():
            return job.graph.to_job(
                name=job.name,
                resource_defs=job.resource_defs,
                executor_def=dg.in_process_executor,
                logger_defs={**setting.loggers, QUIET: quiet_logger},
                hooks=job.hook_defs,
                op_retry_policy=job.op_retry_policy,
                partitions_def=job.partitions_def,
                input_values=job.input_values,
                asset_layer=job.asset_layer,
            )
