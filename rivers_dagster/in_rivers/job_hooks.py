"""The hooks of a job that is still Dagster's, for those of its steps that are ported."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import SimpleNamespace

import dagster as dg

from rivers_dagster.compat.execution.hooks import HookContext, PortedHook, hook
from rivers_dagster.engines.dagster.hosted.execution import execute
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.engines.dagster.hosted.jobs import DefinitionSubset
from rivers_dagster.host.instance import Host
from rivers_dagster.host.workers.definitions import SharedDefinitions
from rivers_dagster.in_rivers.project import AdaptedProject

_UNSTORED = "rivers_dagster_hook_outputs"


def job_hooks(project: AdaptedProject) -> dict[str, list[PortedHook]]:
    """By job."""
    forward = hook(_Forwarder(project.shared).dagster_job_hooks)
    hooked = (job.name for job in project.repository.get_all_jobs() if job.hook_defs)
    return {name: [PortedHook(forward, True), PortedHook(forward, False)] for name in hooked}


@dataclass(frozen=True)
class _Forwarder:
    definitions: SharedDefinitions[AdaptedProject]

    def dagster_job_hooks(self, context: HookContext) -> None:
        assert context.instance
        if self.definitions.load() is None:
            context.instance.ask(self._call, replace(context, resources=SimpleNamespace(), instance=None))
        else:
            self._call(context.instance, context)

    def _call(self, host: Host, context: HookContext) -> None:
        """Dagster calls them for an op with the step's name and config, which ends as the step did."""
        project, run = self.definitions.require(), host.run(context.run_id)
        setting, stub = project.jobs.setting(run.job_name), _stub(context)
        config = {
            "ops": {context.op.name: {} if context.op_config is None else {"config": context.op_config}},
            "resources": host.step_config(context.run_id).get("resources"),
        }
        job = project.jobs.asset_job((DefinitionSubset(stub, frozenset(stub.keys)),), setting)
        described = dg.DagsterRun(setting.name, run.id, config, tags=run.tags)
        outcome = execute(job, setting, project.repository, HostedInstance(host), described, context.log.log)
        for error in (each for each in outcome.failures if not each.step_key):
            context.log.error("The hooks of %s could not be called. %s", setting.name, error)


def _stub(context: HookContext) -> dg.AssetsDefinition:
    values, error = dict(context.op_output_values), context.op_exception

    @dg.op(
        name=context.op.name,
        out={name: dg.Out(io_manager_key=_UNSTORED, is_required=False) for name in values or ["result"]},
        config_schema=dg.Field(dg.Any, is_required=False),
        retry_policy=dg.RetryPolicy(max_retries=0),
    )
    def step() -> Iterator[dg.Output[object]]:
        while values:  # taken out, as the job outlives the step
            name, value = values.popitem()
            yield dg.Output(value, name)
        if error:
            raise error

    asset = dg.AssetsDefinition.from_op(step, key_prefix=_UNSTORED)
    return dg.with_resources([asset], {_UNSTORED: dg.mem_io_manager})[0]
