"""The results of asset checks as Dagster's records. rivers has them in the metadata of assets' events."""

from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluation
from dagster._core.storage.asset_check_execution_record import (
    AssetCheckExecutionRecord,
    AssetCheckExecutionRecordStatus,
)

from rivers_dagster.engines.dagster.hosted.events import Query, Type, entry, event_of, history
from rivers_dagster.host.instance import Host


def newest(host: Host, run_id: str, check: dg.AssetCheckKey) -> AssetCheckExecutionRecord | None:
    """A check that is still under way has no record."""
    # Asked for observations, the history gives both kinds of event in their order.
    for record in history(host, run_id, Query(check.asset_key.to_user_string(), Type.ASSET_OBSERVATION)):
        if stored := event_of(record).metadata.get(f"check/{check.name}"):
            return _execution(check, record, stored.value)
    return None


def _execution(check: dg.AssetCheckKey, record: dg.EventLogRecord, result: Any) -> AssetCheckExecutionRecord:
    evaluation = AssetCheckEvaluation(
        check.asset_key,
        check.name,
        result["passed"],
        result["metadata"],
        severity=dg.AssetCheckSeverity(result["severity"]),
        description=result["description"],
    )
    event = dg.DagsterEvent(Type.ASSET_CHECK_EVALUATION.value, "", event_specific_data=evaluation)
    statuses, logged = AssetCheckExecutionRecordStatus, entry(event, record.run_id, record.timestamp)
    status = statuses.SUCCEEDED if evaluation.passed else statuses.FAILED
    return AssetCheckExecutionRecord(
        check, record.storage_id, record.run_id, status, logged, record.timestamp, record.partition_key
    )
