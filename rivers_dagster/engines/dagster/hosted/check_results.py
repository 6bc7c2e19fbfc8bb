"""The results of asset checks as Dagster's records."""

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluation
from dagster._core.storage.asset_check_execution_record import (
    AssetCheckExecutionRecord,
    AssetCheckExecutionRecordStatus,
)

from rivers_dagster.engines.dagster.hosted.events import Type, entry
from rivers_dagster.host.instance import Host
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus, latest_check


def newest(host: Host, check: dg.AssetCheckKey) -> AssetCheckExecutionRecord | None:
    """A check that is still under way has no record."""
    result = latest_check(host, check.asset_key.to_user_string(), check.name)
    if result is None or result.status is CheckStatus.EXECUTION_FAILED:
        return None
    statuses, record = AssetCheckExecutionRecordStatus, as_event_record(result)
    return AssetCheckExecutionRecord(
        check,
        record.storage_id,
        result.run_id,
        statuses.SUCCEEDED if result.passed else statuses.FAILED,
        record.event_log_entry,
        result.timestamp,
        result.partition,
    )


def as_event_record(result: CheckRecord) -> dg.EventLogRecord:
    evaluation = AssetCheckEvaluation(
        dg.AssetKey.from_user_string(result.asset),
        result.name,
        result.passed,
        dict(result.metadata),  # type: ignore[arg-type]
        severity=dg.AssetCheckSeverity(result.severity),
        description=result.description,
    )
    event = dg.DagsterEvent(Type.ASSET_CHECK_EVALUATION.value, "", event_specific_data=evaluation)
    return dg.EventLogRecord(int(result.timestamp * 1e9), entry(event, result.run_id, result.timestamp))
