"""rivers' events and partition keys, in the evaluator's terms."""

import rivers as rs

from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.host.partitions.definitions import key_texts
from rivers_dagster.host.storage.reported_events import OBSERVED, is_placeholder


def partition_bits(record: DagsterRecord, key: rs.PartitionKey | None) -> int:
    if record.asset.partitions is None:
        return 1
    return record.space.bits(key_texts(record.asset.partitions, [key])) if key else 0


def is_update(record: DagsterRecord, event: rs.StoredEvent) -> bool:
    """Dagster counts an observation only for an observable asset."""
    if event.event_type not in ("Materialization", "Observation"):
        return False
    is_observation = event.event_type == "Observation" or OBSERVED in dict(event.metadata)
    return not is_placeholder(event) and (record.observed or not is_observation)
