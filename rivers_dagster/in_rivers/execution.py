"""Having Dagster execute the body of a step."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import cast

import dagster as dg
from pydantic import BaseModel

from rivers_dagster.engines.dagster.hosted.declared import CheckGroup
from rivers_dagster.engines.dagster.hosted.events import remember
from rivers_dagster.engines.dagster.hosted.execution import ExecutionResult, execute
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.engines.dagster.hosted.jobs import DefinitionSubset
from rivers_dagster.engines.dagster.hosted.missing_config import missing_config
from rivers_dagster.engines.dagster.hosted.runs import lineage
from rivers_dagster.host.instance import Host
from rivers_dagster.host.steps.model import ConfigQuery, Output, StepCall, StepEvent
from rivers_dagster.host.workers import worker
from rivers_dagster.host.workers.definitions import SharedDefinitions
from rivers_dagster.in_rivers import results
from rivers_dagster.in_rivers.checks import RunChecks, joined
from rivers_dagster.in_rivers.partition_tags import require_listed, with_partition_tags
from rivers_dagster.in_rivers.project import AdaptedProject

_ASSET_LOGS = "code-repo.assets"


class StepKind(Enum):
    ASSETS = auto()
    EXTERNAL = auto()
    """An asset that Dagster does not compute, though it may have checks for it."""
    OPS = auto()
    """A whole job of ops."""
    CHECKS = auto()
    """The checks that a job selects without their assets."""


@dataclass(frozen=True)
class DagsterBody:
    definitions: SharedDefinitions[AdaptedProject]
    kind: StepKind
    job: str | None = None
    """For `OPS` and `CHECKS`."""

    def resource(self, key: str) -> object:
        return self.definitions.require().dialog.resources()[key]

    def retry_waits(self, call: StepCall, host: Host) -> Sequence[float]:
        """For an asset of one op. The other ops of a graph or a job would have to run again too."""
        project = self.definitions.require()
        op = project.node(call.keys[0]).assets_def.node_def if self.kind is StepKind.ASSETS else None
        job = project.jobs.setting(host.run(call.run_id).job_name).job
        policy = isinstance(op, dg.OpDefinition) and (op.retry_policy or (job and job.op_retry_policy))
        return [policy.calculate_delay(n + 1) for n in range(policy.max_retries)] if policy else ()

    def missing_config(self, query: ConfigQuery, host: Host) -> Iterator[str]:
        project, run = self.definitions.require(), host.run(query.run_id)
        setting = project.jobs.setting(run.job_name)
        config = setting.run_config(run.run_config, run.tags.get("dagster/partition"))
        computed = {
            key for key in query.assets if key in project.keys and project.node(key).is_materializable
        }
        ops = {project.node(key).assets_def.node_def for key in computed.intersection(query.steps)}
        for op in sorted(ops, key=lambda op: op.name):
            yield from missing_config(op, config.get("ops") or {}, op.name, "ops")
        used = {key for asset in computed for key in project.dialog.resource_keys(asset)}
        for key in sorted(used.intersection(setting.resources) - query.launched_resources.keys()):
            yield from missing_config(setting.resources[key], config.get("resources") or {}, key, "resources")

    def execute(self, call: StepCall, host: Host) -> Iterator[StepEvent]:
        execution = _Execution(self.definitions.require(), host, call, self.job)
        if self.kind is StepKind.ASSETS:
            yield from execution.assets() if call.keys else ()
            yield from execution.checks_alone(call.checked) if call.checked else ()
        elif self.kind is StepKind.EXTERNAL:
            yield from execution.checks_alone([*call.keys, *call.checked])
        elif execution.run.job_name == self.job or host.ask(_runs_alone, call.run_id):
            yield from execution.job_of_ops() if self.kind is StepKind.OPS else execution.job_of_checks()
        else:
            execution.log(logging.INFO, f"Skipped: {self.job} runs as a job, or when it alone is selected.")


class _Execution:
    def __init__(self, project: AdaptedProject, host: Host, call: StepCall, job: str | None) -> None:
        self.project, self.host, self.call = project, host, call
        self.first = next(iter([*call.keys, *call.checked]))
        self.graph = project.repository.asset_graph
        self.run = host.run(call.run_id)
        self.setting = project.jobs.setting(job or self.run.job_name)
        self.checks = RunChecks(project, host, call.run_id, self.run, self.setting)

    @cached_property
    def _logger(self) -> logging.Logger:
        # Dagster walks all registered loggers for each step, and `getLogger` would add one for each asset.
        logger = logging.Logger(f"{_ASSET_LOGS}.{self.first}")
        logger.parent = logging.getLogger(_ASSET_LOGS)
        return logger

    def log(self, level: int, message: str) -> None:
        worker.log(self._logger, level, message)

    def assets(self) -> Iterator[StepEvent]:
        call, own = self.call, self._own_part(self.call.keys, is_computed=True)
        alone, shared = self.checks.around(call.keys)
        parts = joined([own, *(group.part for group in alone)])
        outcome = self._execute(parts)
        outputs, records, others = results.split_events(outcome, call, own.definition)
        self.host.ask(remember, call.run_id, records)
        yield from outputs
        yield from others
        yield from results.check_events(outcome, parts[1:], self.graph)
        results.raise_failures(outcome, own.definition.node_def.name, call.keys)
        blocked = {key for failure in results.check_failures(outcome, parts[1:]) for key in failure.blocked}
        produced = [output.key for output in outputs if output.key not in blocked]
        yield from self._check(group.part for group in self.checks.completed(shared, produced))

    def _own_part(self, keys: Sequence[str], is_computed: bool) -> DefinitionSubset:
        nodes = list(map(self.project.node, keys))
        definition = nodes[0].assets_def
        inline = definition.check_keys.intersection(check for node in nodes for check in node.check_keys)
        computed = frozenset(node.key for node in nodes if is_computed)
        return DefinitionSubset(definition, computed, self.checks.wanted(inline))

    def checks_alone(self, keys: Sequence[str]) -> Iterator[StepEvent]:
        alone, shared = self.checks.around(keys)
        groups: list[CheckGroup] = [*alone, *self.checks.completed(shared, keys)]
        own = self._own_part(keys, is_computed=False)
        inline = [own] if own.checks and own.definition.can_subset else []
        yield from self._check([*inline, *(group.part for group in groups)])

    def _check(self, wanted: Iterable[DefinitionSubset]) -> Iterator[StepEvent]:
        if parts := joined(wanted):
            outcome = self._execute(parts, takes_range=False)
            yield from results.reported_events(outcome)
            yield from results.check_events(outcome, parts, self.graph)
            results.raise_failures(outcome, "", self.call.keys or self.call.checked)

    def job_of_checks(self) -> Iterator[StepEvent]:
        yield from self._check(group.part for group in self.checks.without_assets())
        yield Output(self.first)

    def job_of_ops(self) -> Iterator[StepEvent]:
        outcome = self._execute(())
        yield from results.reported_events(outcome)
        yield from results.check_events(outcome, (), self.graph)
        results.raise_failures(outcome, None, self.call.keys)
        yield Output(self.first)

    def _execute(self, parts: tuple[DefinitionSubset, ...], takes_range: bool = True) -> ExecutionResult:
        """Runs the job of ops if there are no parts."""
        maker, setting = self.project.jobs, self.setting
        batch = self.call.partitions if takes_range or len(self.call.partitions) == 1 else ()
        job = maker.asset_job(parts, setting) if parts else maker.op_job(setting)
        definition = job.partitions_def or (self._partitions_def() if batch else None)
        if definition and batch:
            require_listed(self.project.partitions(definition), definition, batch)
        tags = with_partition_tags(self.run.tags, definition, batch if definition else ())
        partition = tags.get("dagster/partition")
        run = dg.DagsterRun(
            job_name=setting.name,
            run_id=self.run.id,
            run_config=self._run_config(setting.run_config(self.run.run_config, partition)),
            asset_selection=self.project.selection(self.run.assets) if parts else None,
            status=dg.DagsterRunStatus.STARTED,
            tags={**setting.tags(partition), **tags},
            **lineage(tags),
        )
        instance = HostedInstance(self.host, self.call.run_id)
        # Dagster hashes the versions of its inputs, which says something only beside a fixed code version.
        versions = (self.graph.get(key).code_version for part in parts for key in part.keys)
        instance.history.reads_partition_versions = any(versions)
        attempts = {part.definition.node_def.name: self.call.crashes for part in parts if part.keys}
        return execute(job, setting, self.project.repository, instance, run, self.log, attempts)

    def _partitions_def(self) -> "dg.PartitionsDefinition[str] | None":
        keys = (key for key in (*self.call.keys, *self.call.checked) if key in self.project.keys)
        return next(filter(None, (self.project.node(key).partitions_def for key in keys)), None)

    def _run_config(self, base: Mapping[str, object]) -> Mapping[str, object]:
        if self.call.config is None and not self.call.resources:
            return base
        resources = cast(Mapping[str, BaseModel], self.call.resources)
        return self.project.dialog.run_config(self.first, self.call.config, resources, base)


def _runs_alone(host: Host, run_id: str) -> bool:
    record = host.storage.get_run(run_id)
    return record is not None and len(record.node_names) == 1
