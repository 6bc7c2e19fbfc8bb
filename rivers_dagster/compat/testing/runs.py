"""One run in this process, and its result as Dagster's tests read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.bundle import Bundle
from rivers_dagster.compat.definitions.checks import CheckSeverity
from rivers_dagster.compat.execution.output_capture import Capture, CapturedOutput, capturing
from rivers_dagster.compat.testing.instance import Instance
from rivers_dagster.compat.testing.results import entries
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.partitions.definitions import rivers_key
from rivers_dagster.host.runs.jobs import AssetJob, partitions_of
from rivers_dagster.host.steps.errors import FinalFailure
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus, check_results, step_failures


@dataclass(frozen=True)
class ExecuteInProcessResult:
    success: bool
    run_id: str
    _outputs: Sequence[CapturedOutput]
    _checks: Sequence[CheckRecord]
    _partition: str | None
    _failed: frozenset[str]

    def get_failed_step_keys(self) -> set[str]:
        return set(self._failed)

    def output_for_node(self, node_str: str, output_name: str = "result") -> Any:
        """For a dynamic output, or an op that is mapped over one, a dictionary by mapping key."""
        outputs = [one for one in self._outputs if one.name == output_name]
        mapped = {
            one.step_key.removeprefix(node_str)[1:-1]: one.value
            for one in outputs
            if one.step_key.startswith(f"{node_str}[")
        }
        for output in (one for one in reversed(outputs) if one.step_key == node_str):
            return output.value
        if not mapped:
            raise RiversDagsterError(f"The run has no output {output_name!r} of {node_str}.")
        return mapped

    def asset_value(self, asset_key: str | Sequence[str]) -> Any:
        for output in (one for one in self._outputs if one.asset_key == AssetKey(asset_key)):
            return output.value
        raise RiversDagsterError(f"The run did not materialize {AssetKey(asset_key)}.")

    def asset_materializations_for_node(self, node_name: str) -> list[SimpleNamespace]:
        return [
            self._materialization(one) for one in self._outputs if one.asset_key and one.step_key == node_name
        ]

    def get_asset_materialization_events(self) -> list[SimpleNamespace]:
        def event(output: CapturedOutput) -> SimpleNamespace:
            data = SimpleNamespace(materialization=self._materialization(output))
            own = {"asset_key": data.materialization.asset_key, "partition": self._partition}
            names = {"event_specific_data": data, "step_materialization_data": data}
            return SimpleNamespace(step_key=output.step_key, **own, **names, **vars(data))

        return [event(one) for one in self._outputs if one.asset_key]

    def _materialization(self, output: CapturedOutput) -> SimpleNamespace:
        key = AssetKey(output.asset_key or "")
        return SimpleNamespace(asset_key=key, metadata=entries(output.metadata), partition=self._partition)

    def get_asset_check_evaluations(self) -> list[SimpleNamespace]:
        return [
            SimpleNamespace(
                asset_key=AssetKey(check.asset),
                check_name=check.name,
                passed=check.passed,
                severity=CheckSeverity(check.severity),
                description=check.description,
                metadata=entries(check.metadata),
            )
            for check in self._checks
            if check.status is not CheckStatus.EXECUTION_FAILED
        ]


def execute(
    bundle: Bundle,
    job: AssetJob,
    run_config: Mapping[str, Any] | None = None,
    instance: Instance | None = None,
    partition_key: str | None = None,
    raise_on_error: bool = True,
    tags: Mapping[str, str] | None = None,
) -> ExecuteInProcessResult:
    """`bundle` has the assets, checks and resources. The job's own executor is not used, as in Dagster."""
    job = replace(job, config=run_config or job.config, tags={**job.tags, **(tags or {})})
    whole = Bundle(bundle, jobs=[replace(job, executor=rs.Executor.in_process())])
    host = (instance or Instance()).load(whole)
    partitions, *_ = [*partitions_of(host.catalog, host.jobs[job.name].assets), None]
    key = rivers_key(partitions, partition_key) if partitions and partition_key else None
    with capturing() as capture:
        run = host.repository.get_job(job.name).execute(key, raise_on_error=False)
    if raise_on_error and not run.success:
        raise _first_error(capture, run)
    checks = check_results(host, run.run_id)
    failed = frozenset(each.step_key for each in step_failures(host, run.run_id))
    return ExecuteInProcessResult(run.success, run.run_id, capture.outputs, checks, partition_key, failed)


def _first_error(capture: Capture, run: rs.RunResult) -> BaseException:
    """The project's own exception, where there is one."""
    if not capture.errors:
        return RiversDagsterError("; ".join(f"{name}: {text}" for name, text in run.failed_assets))
    error = capture.errors[0]
    return error.__cause__ or RiversDagsterError(str(error)) if isinstance(error, FinalFailure) else error
