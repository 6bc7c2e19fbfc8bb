"""The jobs and checks of Dagster definitions, read without building any asset job."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg

from rivers_dagster.engines.dagster.hosted.jobs import Part
from rivers_dagster.engines.dagster.hosted.runs import ASSET_JOB


@dataclass(frozen=True)
class DeclaredJob:
    name: str
    assets: frozenset[dg.AssetKey]
    checks: frozenset[dg.AssetCheckKey]
    tags: Mapping[str, str]
    executor: dg.ExecutorDefinition | None
    description: str | None
    ops: dg.JobDefinition | None = None
    """Set if the job is one of ops."""


def declared_jobs(defs: dg.Definitions, repository: dg.RepositoryDefinition) -> Iterator[DeclaredJob]:
    targets = [each.target for each in repository.schedule_defs]
    targets += (target for each in repository.sensor_defs for target in each.targets)
    jobs = [*(each.job_def for each in targets if each.has_job_def), *(defs.jobs or ())]
    graph = repository.asset_graph
    job: Any
    for name, job in {job.name: job for job in jobs if job.name != ASSET_JOB}.items():
        if not isinstance(job, dg.JobDefinition):
            tags = (job.tags if job.run_tags is None else job.run_tags) or {}
            keys, checks = job.selection.resolve(graph), job.selection.resolve_checks(graph)
            yield DeclaredJob(
                name, frozenset(keys), frozenset(checks), tags, job.executor_def, job.description
            )
            continue
        keys = frozenset(job.asset_layer.selected_asset_keys)
        checks = frozenset(job.asset_layer.asset_graph.asset_check_keys)
        executor = job.executor_def if job.has_specified_executor else None
        ops = None if keys or checks else job
        yield DeclaredJob(name, keys, checks, job.run_tags, executor, job.description, ops)


@dataclass(frozen=True)
class CheckGroup:
    """Checks that are not part of their assets' own op, and can only run together."""

    part: Part
    targets: frozenset[str]
    reads: frozenset[str]
    """The targets, and the other assets that the checks wait for."""

    @property
    def name(self) -> str:
        return min(self.part.checks).to_user_string()


def check_groups(repository: dg.RepositoryDefinition) -> dict[str, list[CheckGroup]]:
    """By each asset that they wait for."""
    found = defaultdict(list)
    for definition in repository.asset_graph.assets_defs:
        if definition.keys and not definition.can_subset:
            continue
        specs = [spec for spec in definition.check_specs if spec.asset_key not in definition.keys]
        for together in [[spec] for spec in specs] if definition.can_subset else filter(None, [specs]):
            targets = frozenset(spec.asset_key.to_user_string() for spec in together)
            others = {dep.asset_key for spec in together for dep in spec.additional_deps}
            others |= set() if definition.can_subset else set(definition.keys_by_input_name.values())
            part = Part(definition, checks=frozenset(spec.key for spec in together))
            group = CheckGroup(part, targets, targets | {key.to_user_string() for key in others})
            for key in group.reads:
                found[key].append(group)
    return dict(found)


def executor_workers(executor: object) -> int | None:
    """1 for Dagster's in-process executor, the limit of a multiprocess one, and otherwise None."""
    if not isinstance(executor, dg.ExecutorDefinition):
        return None
    if executor.name == "in_process":
        return 1
    resolved: Any = executor.apply_config_mapping({"config": {}}) if executor.name == "multiprocess" else None
    limit = resolved.value["config"].get("max_concurrent") if resolved and resolved.success else None
    return limit if isinstance(limit, int) and limit > 0 else None
