"""rivers' events and partition keys, in the evaluator's terms."""

import json
from hashlib import sha256

import rivers as rs

from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.host.partitions.definitions import key_texts
from rivers_dagster.host.steps.model import DERIVED_VERSION, SKIPPED
from rivers_dagster.host.storage.reported_events import OBSERVED


def partition_bits(record: DagsterRecord, key: rs.PartitionKey | None) -> int:
    if record.asset.partitions is None:
        return 1
    return record.space.bits(key_texts(record.asset.partitions, [key])) if key else 0


def data_version(storage: rs.Storage, event: rs.StoredEvent) -> str:
    """For a ported step that gave none, Dagster's: the same again while its code version and inputs are."""
    if not (event.data_version or "").startswith(DERIVED_VERSION):
        return event.data_version or ""
    parts = [event.code_version or ""]
    for key, version in sorted(event.input_data_versions):
        source = storage.get_latest_materialization(key) if version.startswith(DERIVED_VERSION) else None
        parts += key, data_version(storage, source) if source and source.data_version == version else version
    return sha256(json.dumps(parts).encode()).hexdigest()[:32]


def is_update(record: DagsterRecord, event: rs.StoredEvent) -> bool:
    """Dagster counts an observation only for an observable asset."""
    if event.event_type not in ("Materialization", "Observation"):
        return False
    entries = {name for name, _ in event.metadata}
    is_observation = event.event_type == "Observation" or OBSERVED in entries
    return SKIPPED not in entries and (record.observed or not is_observation)
