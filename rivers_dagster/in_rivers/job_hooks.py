"""The hooks of a job that is still Dagster's, for those of its assets that are ported."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import dagster as dg
import rivers as rs
from pydantic import ValidationError

from rivers_dagster.compat.definitions.nodes import AssetFunction, PortedAsset, PortedNode
from rivers_dagster.compat.execution.hooks import HookContext, hook
from rivers_dagster.engines.dagster.hosted.execution import execute
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.engines.dagster.hosted.jobs import DefinitionSubset, JobSettings
from rivers_dagster.host.config import schema_values, step_config
from rivers_dagster.host.instance import Host
from rivers_dagster.host.steps.errors import UPSTREAM_FAILED
from rivers_dagster.in_rivers.project import AdaptedProject


def job_hooks(project: AdaptedProject, host: Host, ported: Iterable[PortedAsset]) -> dict[str, list[rs.Hook]]:
    """By the key of each step's first output."""
    hooked = (job.name for job in project.repository.get_all_jobs() if job.hook_defs)
    keys = {key for name in hooked if name in host.jobs for key in host.jobs[name].assets}
    found: dict[str, list[rs.Hook]] = defaultdict(list)
    for step in ported:
        if step.body and not keys.isdisjoint(node.key for node in step.nodes):
            first = step.nodes[0].key
            call = _Call(project, host, step.body, step.nodes[0]).job_hooks
            found[first] = [make(hook(call, first)) for make in (rs.Hook.success, rs.Hook.failure)]
    return found


class _Call:
    def __init__(self, project: AdaptedProject, host: Host, body: AssetFunction, node: PortedNode) -> None:
        self._project, self._host, self._body, self._node = project, host, body, node

    def job_hooks(self, context: HookContext) -> None:
        """Dagster calls them for a step of the same name and config, which ends as the real one did."""
        run = self._host.run(context.run_id)
        setting = self._project.jobs.setting(run.job_name)
        is_premature = context.op_exception is None and self._host.has_failed(context.run_id, self._node.key)
        never_ran = str(context.op_exception) == UPSTREAM_FAILED
        if is_premature or never_ran or not (setting.job and setting.job.hook_defs):
            return

        def step() -> None:
            if context.op_exception:
                raise context.op_exception

        name, written = self._body.op_name, self._host.step_config(context.run_id)
        once = dg.RetryPolicy(max_retries=0)
        stand_in = dg.asset(
            step, name=name, config_schema=dg.Field(dg.Any, is_required=False), retry_policy=once
        )
        config = {"ops": {name: self._entry(written)}, "resources": written.get("resources")}
        self._execute(stand_in, setting, dg.DagsterRun(setting.name, run.id, config, tags=run.tags), context)

    def _entry(self, run_config: Any) -> dict[str, Any]:
        values = run_config.get("ops", {}).get(self._body.op_name, {}).get("config") or {}
        if self._body.config:
            with suppress(ValidationError):  # a launch gave the rest
                values = schema_values(step_config(self._body.config, values, None))
        has_config = values or self._body.config or self._node.siblings  # a multi-asset always has one
        return {"config": values} if has_config else {}

    def _execute(
        self, stand_in: dg.AssetsDefinition, setting: JobSettings, run: dg.DagsterRun, context: HookContext
    ) -> None:
        job = self._project.jobs.asset_job((DefinitionSubset(stand_in, frozenset(stand_in.keys)),), setting)
        instance = HostedInstance(self._host)
        outcome = execute(job, setting, self._project.repository, instance, run, context.log.log)
        for error in (each for each in outcome.failures if not each.step_key):
            context.log.error("The hooks of %s could not be called. %s", setting.name, error)
