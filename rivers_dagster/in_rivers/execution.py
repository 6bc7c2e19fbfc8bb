"""Doing the work of one rivers step with Dagster."""

import logging
from collections.abc import Sequence
from typing import Any

import dagster as dg

from rivers_dagster.engines.dagster.hosted.execution import Log, Outcome, execute
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.engines.dagster.hosted.jobs import Part
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.instance import Host
from rivers_dagster.host.triggers.requests import RANGE_TAGS
from rivers_dagster.in_rivers.batches import batches, require_listed, with_partition_tags
from rivers_dagster.in_rivers.checks import Checks, joined
from rivers_dagster.in_rivers.model import Call, Kind, Result, Step
from rivers_dagster.in_rivers.project import Project
from rivers_dagster.in_rivers.results import Collector

UPSTREAM_FAILED = "Skipped: upstream dependency failed"


class Performance:
    def __init__(self, project: Project, host: Host, step: Step, call: Call, log: Log) -> None:
        self.project, self.host, self.step, self.call, self.log = project, host, step, call, log
        self.graph = project.repository.asset_graph
        self.run = host.run(call.run_id)
        self.setting = project.jobs.setting(step.job or self.run.job_name)
        self.checks = Checks(project, host, call.run_id, self.run, self.setting)
        self.collector = Collector(host, step, call, log)

    def result(self) -> Result:
        if self.step.kind is Kind.ASSETS:
            self._assets()
        elif self.step.kind is Kind.ELSEWHERE:
            alone, shared = self.checks.around(self.call.keys)
            self._check([*alone, *self.checks.completed(shared, self.call.keys)], self.call.partitions)
        elif self.run.job_name == self.step.job or self.host.ask(_runs_alone, self.call.run_id):
            self._job()
        else:
            self.log(logging.INFO, f"Skipped: {self.step.job} runs as a job, or when it alone is selected.")
        return self.collector.finish()

    def _assets(self) -> None:
        deps = {dep for key in self.call.keys for dep in self.step.unsure.get(key, ())}
        if halt := deps and self.host.halted(self.call.run_id, deps):
            self.collector.halted(halt, UPSTREAM_FAILED)
            return
        nodes = list(map(self.project.node, self.call.keys))
        keys = frozenset(node.key for node in nodes)
        definition = nodes[0].assets_def
        inline = definition.check_keys.intersection(check for node in nodes for check in node.check_keys)
        own = Part(definition, keys, self.checks.wanted(inline))
        alone, shared = self.checks.around(self.call.keys)
        parts = joined([own, *(group.part for group in alone)])
        held_back = self._held_back({parent for node in nodes for parent in node.parent_keys})
        ready = [key for key in self.call.partitions if key not in held_back]
        for key in held_back:
            self.collector.add(Outcome(failures={"": UPSTREAM_FAILED}), parts, [key])
        is_range = RANGE_TAGS[0] in self.run.tags
        policy = dg.BackfillPolicy.single_run() if is_range else definition.backfill_policy
        for batch in batches(self.step.partitions, ready, policy, self.host):
            if batch or not held_back:
                self.collector.add(self._execute(parts, batch), parts, batch)
        self._check(self.checks.completed(shared, self.collector.produced()), ready)

    def _held_back(self, parents: set[dg.AssetKey]) -> list[str]:
        """rivers runs every partition of a step, even one whose parent has just failed on it."""
        if len(self.call.partitions) < 2:
            return []
        in_run = self.host.in_run(self.call.run_id, [parent.to_user_string() for parent in parents])
        names = {f"{parent}[{key}]": key for parent in in_run for key in self.call.partitions}
        return list({names[name]: None for name in self.host.halts(self.call.run_id, list(names))})

    def _check(self, groups: Sequence[Any], partitions: Sequence[str]) -> None:
        if parts := joined(group.part for group in groups):
            batch = partitions if len(partitions) == 1 else ()
            self.collector.add_checks(self._execute(parts, batch), parts)

    def _job(self) -> None:
        if self.step.kind is Kind.CHECKS:
            self._check(self.checks.without_assets(), ())
            self.collector.done(Outcome(), ())
            return
        for batch in batches(self.step.partitions, self.call.partitions, None, self.host):
            self.collector.done(self._execute((), batch), batch)

    def _execute(self, parts: tuple[Part, ...], batch: Sequence[str]) -> Outcome:
        """Runs the job of ops if there are no parts."""
        maker, setting = self.project.jobs, self.setting
        job = maker.asset_job(parts, setting) if parts else maker.op_job(setting)
        definition = job.partitions_def
        if self.step.partitions and batch:
            definition = definition or self._partitions_def()
            try:
                require_listed(self.step.partitions, definition, batch)
            except RiversDagsterError as error:
                return Outcome(failures={"": str(error)})
        tags = with_partition_tags(self.run.tags, definition, batch if definition else ())
        partition = tags.get("dagster/partition")
        run = dg.DagsterRun(
            job_name=setting.name,
            run_id=self.run.id,
            run_config=self._run_config(setting.run_config(self.run.run_config, partition)),
            asset_selection=frozenset(key for part in parts for key in part.keys) or None,
            status=dg.DagsterRunStatus.STARTED,
            tags={**setting.tags(partition), **tags},
        )
        instance = HostedInstance(self.host, self.call.run_id)
        # Dagster hashes the versions of its inputs, which says something only beside a fixed code version.
        versions = (self.graph.get(key).code_version for part in parts for key in part.keys)
        instance.history.reads_partition_versions = any(versions)
        return execute(job, setting, self.project.repository, instance, run, self.log)

    def _partitions_def(self) -> Any:
        return next(filter(None, (self.project.node(key).partitions_def for key in self.step.keys)), None)

    def _run_config(self, base: Any) -> Any:
        if self.call.config is None and not self.call.resources:
            return base
        return self.project.dialog.run_config(self.call.keys[0], self.call.config, self.call.resources, base)


def _runs_alone(host: Host, run_id: str) -> bool:
    record = host.storage.get_run(run_id)
    return record is not None and len(record.node_names) == 1
