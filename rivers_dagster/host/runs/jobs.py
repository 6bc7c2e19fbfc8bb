"""Asset jobs."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import rivers as rs

from rivers_dagster.graph import Partitions
from rivers_dagster.host.partitions.definitions import AnyPartitions, describe
from rivers_dagster.host.runs.run_requests import RunConfig
from rivers_dagster.host.selection import Catalog, Selection
from rivers_dagster.host.steps.selection import CHECKS_TAG, check_tags

ANY_JOB = "rivers_dagster_requests"
"""The `job_name` of a sensor that has no single target. No job has this name."""

ASSET_JOB = "__ASSET_JOB"
"""Dagster's job name for a run of assets that belongs to no job."""

Configure = Callable[[RunConfig, str | None], RunConfig]
"""From a request's run config and partition key, the run config that steps are given."""


@runtime_checkable
class ComputedConfig(Protocol):
    def configure(self, given: RunConfig, partition_key: str | None) -> RunConfig: ...


@dataclass(frozen=True)
class JobPlan:
    """A job whose selection is resolved."""

    assets: tuple[str, ...]
    tags: Mapping[str, str] = field(default_factory=dict)
    run_config: RunConfig | None = None
    retry: rs.RetryPolicy | None = None
    configure: Configure | None = None
    """For a job whose config is computed, or that is still Dagster's and keeps its own."""
    execution: Mapping[str, object] | None = None
    """The job's own executor, as a launch document says it."""


@dataclass(frozen=True)
class AssetJob:
    name: str
    selection: Selection
    tags: Mapping[str, str] = field(default_factory=dict)
    config: RunConfig | None = None
    executor: rs.Executor | None = None
    retry: rs.RetryPolicy | None = None
    configure: Configure | None = None
    hooks: Collection[rs.Hook] = ()
    partitions_def: AnyPartitions | None = None
    """Only for the project's code to read. A run's partitions are those of its assets."""

    @property
    def checks_asset(self) -> str:
        """A rivers job holds only assets, so this one stands for the checks that it runs without theirs."""
        return f"{self.name}_checks"

    def plan(self, catalog: Catalog) -> JobPlan:
        keys = sorted(key for key in self.selection.resolve(catalog) if not catalog.nodes[key].external)
        tags = self.tags
        if self.selection.choose_checks:
            chosen, usual = self.selection.choose_checks(catalog), catalog.checks_of(keys)
            alone = [(key, name) for key, _, name in (each.rpartition(":") for each in chosen - usual)]
            can_stand_in = self.selection.adds_checks
            only_checked = {
                key for key, name in alone if not (can_stand_in and name in catalog.nodes[key].checks_apart)
            }
            if chosen != usual:
                tags = {**tags, CHECKS_TAG: json.dumps(sorted(chosen)), **check_tags(None, only_checked)}
            keys += sorted(only_checked)
            keys += [self.checks_asset] if any(key not in only_checked for key, _ in alone) else []
        return JobPlan(tuple(keys), tags, self.config, self.retry, self.configure, self._execution())

    def _execution(self) -> Mapping[str, object] | None:
        if isinstance(self.executor, rs.Executor.Parallel):
            workers = self.executor.max_workers
            return {"executor": "parallel"} | ({"max_workers": workers} if workers else {})
        return {"executor": "in_process"} if isinstance(self.executor, rs.Executor.InProcess) else None


def asset_job(
    name: str,
    selection: object = None,
    config: RunConfig | ComputedConfig | None = None,
    description: str | None = None,
    tags: Mapping[str, object] | None = None,
    run_tags: Mapping[str, object] | None = None,
    partitions_def: AnyPartitions | None = None,
    op_retry_policy: rs.RetryPolicy | None = None,
    executor: rs.Executor | None = None,
    hooks: Collection[rs.Hook] | None = None,
) -> AssetJob:
    """Dagster's `define_asset_job`. A rivers job has no description, and its assets give its partitions."""
    launched_with = text_tags(tags if run_tags is None else run_tags)
    fixed, configure = (None, config.configure) if isinstance(config, ComputedConfig) else (config, None)
    settings = fixed, executor, op_retry_policy, configure, hooks or (), partitions_def
    return AssetJob(name, Selection.of(selection), launched_with, *settings)


def text_tags(tags: Mapping[str, object] | None) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else json.dumps(value) for key, value in (tags or {}).items()
    }


def partitions_of(catalog: Catalog, keys: Iterable[str]) -> list[Partitions | None]:
    """The distinct partitions of these assets, with None, for those that have none, last."""
    definitions = {id(each): each for each in (catalog.nodes[key].partitions for key in keys)}
    found = dict.fromkeys(None if each is None else describe(each) for each in definitions.values())
    return sorted(found, key=lambda each: each is None)
