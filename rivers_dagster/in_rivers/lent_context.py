"""A Dagster context for a ported step to give to one of Dagster's libraries, such as a Pipes client."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.compat.definitions.checks import Checked, CheckResult, CheckSeverity
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.ops.definitions import OpContext
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.engines.dagster.hosted.runs import lineage
from rivers_dagster.engines.dagster.hosted.step_context import asset_job, step_context
from rivers_dagster.engines.dagster.hosted.values import rivers_metadata
from rivers_dagster.host.workers import worker
from rivers_dagster.in_rivers.metadata import dagster_metadata, normalized
from rivers_dagster.in_rivers.stand_ins import dagster_partitions


class _AssetContext(dg.AssetExecutionContext):
    """What a library adds to its output goes to the ported step's."""

    def __init__(self, step: dg.OpExecutionContext, ported: AssetContext) -> None:
        super().__init__(step)
        self._ported = ported

    def add_output_metadata(
        self, metadata: Mapping[str, Any], output_name: str | None = None, mapping_key: str | None = None
    ) -> None:
        self._ported.add_output_metadata(rivers_metadata(normalized(metadata)), output_name)


def lent_context(context: AssetContext) -> dg.AssetExecutionContext | dg.OpExecutionContext:
    """It lasts as long as the ported one."""
    if context.lent is None:
        run = context.run
        theirs = dg.DagsterRun(
            run.job_name,
            run.run_id,
            run.run_config,
            status=dg.DagsterRunStatus.STARTED,
            tags=dict(run.tags),
            **lineage(run.tags),
        )
        instance, log = HostedInstance(context.instance, run.run_id), partial(worker.log, context.log)
        opened = step_context(_job(context), instance, theirs, log, context.retry_number)
        step = context.closing.enter_context(opened)
        context.lent = step if isinstance(context, OpContext) else _AssetContext(step, context)
    lent: dg.AssetExecutionContext | dg.OpExecutionContext = context.lent
    return lent


def _job(context: AssetContext) -> dg.JobDefinition:
    """One step with the name, outputs and partitions of the ported one."""
    name, own = context.op.name, context.own.partitions
    partitions = dagster_partitions(own) if own else None
    if context.nodes[0].external:  # it stands for a job of ops
        graph = dg.GraphDefinition("step", node_defs=[dg.op(name=name, out={})(lambda: None)])
        return graph.to_job(executor_def=dg.in_process_executor, partitions_def=partitions)
    outs = {
        node.output_name: dg.AssetOut(
            key=dg.AssetKey.from_user_string(str(node.key)),
            code_version=node.code_version,
            metadata=dagster_metadata(node.io_metadata),
        )
        for node in context.nodes
        if node.key in context.selected
    }
    return asset_job(dg.multi_asset(name=name, outs=outs, partitions_def=partitions)(lambda: None))


def for_rivers(result: Any) -> Any:
    """The ported form of the result, or the results, that a Pipes client gives."""
    if isinstance(result, dg.AssetCheckResult):
        return CheckResult(
            passed=result.passed,
            asset_key=result.asset_key,
            check_name=result.check_name,
            metadata=rivers_metadata(result.metadata),
            severity=CheckSeverity(result.severity.value),
            description=result.description,
        )
    if isinstance(result, dg.MaterializeResult):
        made = rs.Materialization(
            output_name=result.asset_key.to_user_string() if result.asset_key else None,
            metadata=rivers_metadata(normalized(result.metadata)),
            data_version=result.data_version.value if result.data_version else None,
        )
        return Checked(made, for_rivers(tuple(result.check_results))) if result.check_results else made
    return tuple(map(for_rivers, result)) if type(result) in (tuple, list) else result
