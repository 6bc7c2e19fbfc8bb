"""The context of a Dagster step that is never executed, for a library that wants one."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from dagster._core.definitions.assets.job.asset_job import build_asset_job
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.errors import DagsterExecutionInterruptedError
from dagster._core.execution.api import create_execution_plan
from dagster._core.execution.context_creation_job import scoped_job_context
from dagster._core.execution.plan.state import KnownExecutionState
from dagster._utils.interrupts import raise_interrupts_as
from dagster._utils.warnings import disable_dagster_warnings

from rivers_dagster.engines.dagster.hosted.execution import Log, Relay
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.engines.dagster.hosted.jobs import QUIET, AssetGraph, quiet_logger


class _Cancelled(DagsterExecutionInterruptedError, KeyboardInterrupt):
    """A Pipes client stops its process on the first, and ported code catches the second."""


def asset_job(definition: dg.AssetsDefinition) -> dg.JobDefinition:
    with disable_dagster_warnings():
        graph = AssetGraph.from_assets([definition])
        return build_asset_job(
            "step", graph, True, {"io_manager": dg.mem_io_manager}, executor_def=dg.in_process_executor
        )


@contextmanager
def step_context(
    job: dg.JobDefinition, instance: HostedInstance, run: dg.DagsterRun, log: Log, attempt: int
) -> Iterator[dg.OpExecutionContext]:
    """That of the job's one op. Meanwhile a cancelled run raises Dagster's error."""
    instance.handlers = [Relay(log)]
    runnable, config = InMemoryJob(job.with_logger_defs({QUIET: quiet_logger})), {"loggers": {QUIET: {}}}  # type: ignore[var-annotated]
    plan = create_execution_plan(runnable, config)
    [step] = plan.get_steps_to_execute_in_topo_order()
    known = KnownExecutionState(previous_retry_attempts={step.key: attempt})
    with (
        scoped_job_context(plan, runnable, config, run, instance, raise_on_error=True) as of_job,
        raise_interrupts_as(_Cancelled),
    ):
        yield dg.OpExecutionContext(of_job.for_step(step, known))
