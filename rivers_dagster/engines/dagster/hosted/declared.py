"""The jobs and checks of Dagster definitions, read without building any asset job."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg

from rivers_dagster.engines.dagster.hosted.executors import ExecutorSettings, execution
from rivers_dagster.engines.dagster.hosted.jobs import DefinitionSubset
from rivers_dagster.engines.dagster.hosted.runs import ASSET_JOB


@dataclass(frozen=True)
class DeclaredJob:
    name: str
    assets: frozenset[dg.AssetKey]
    checks: frozenset[dg.AssetCheckKey]
    tags: Mapping[str, str]
    execution: ExecutorSettings | None
    """None if the job leaves that to the definitions."""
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
            own = _execution(defs, job.executor_def, job.config)
            yield DeclaredJob(name, frozenset(keys), frozenset(checks), tags, own, job.description)
            continue
        keys = frozenset(job.asset_layer.selected_asset_keys)
        checks = frozenset(job.asset_layer.asset_graph.asset_check_keys)
        own = _execution(defs, job.executor_def if job.has_specified_executor else None, job.run_config)
        ops = None if keys or checks else job
        yield DeclaredJob(name, keys, checks, job.run_tags, own, job.description, ops)


def targeted_keys(triggers: Iterable[Any]) -> Iterator[dg.AssetKey]:
    """The keys that these schedules and sensors name one by one, and have no definitions for."""
    for trigger in triggers:
        targets = [trigger.target] if isinstance(trigger, dg.ScheduleDefinition) else []
        for target in trigger.targets if isinstance(trigger, dg.SensorDefinition) else targets:
            selection = getattr(target.resolvable_to_job, "selection", None)
            yield from () if target.assets_defs else getattr(selection, "selected_keys", ())


def _execution(defs: dg.Definitions, executor: object, config: object) -> ExecutorSettings | None:
    config = config.to_config_dict() if isinstance(config, dg.RunConfig) else config
    given = config if isinstance(config, Mapping) else {}
    return execution(executor or defs.executor, given) if executor or given.get("execution") else None


@dataclass(frozen=True)
class CheckGroup:
    """Checks that are not part of their assets' own op, and can only run together."""

    part: DefinitionSubset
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
            part = DefinitionSubset(definition, checks=frozenset(spec.key for spec in together))
            group = CheckGroup(part, targets, targets | {key.to_user_string() for key in others})
            for key in group.reads:
                found[key].append(group)
    return dict(found)
