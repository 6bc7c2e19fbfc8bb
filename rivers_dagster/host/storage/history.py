"""Earlier materializations in rivers' storage, in the shape that Dagster's instance gave them."""

import json
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import rivers as rs

from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.metadata import StoredValue
from rivers_dagster.host.partitions.definitions import AnyPartitions, key_text


@dataclass(frozen=True)
class StoredMaterialization:
    asset_key: AssetKey
    partition: str | None
    metadata: dict[str, StoredValue]


@dataclass(frozen=True)
class MaterializationEvent:
    run_id: str
    timestamp: float
    asset_materialization: StoredMaterialization

    @property
    def dagster_event(self) -> SimpleNamespace:
        stored = self.asset_materialization
        data = SimpleNamespace(materialization=stored)
        return SimpleNamespace(
            asset_key=stored.asset_key, partition=stored.partition, event_specific_data=data
        )


def materialization_event(event: rs.StoredEvent, partitions: AnyPartitions | None) -> MaterializationEvent:
    partition = key_text(partitions, event.partition_key) if partitions and event.partition_key else None
    metadata = {name: StoredValue(_decoded(text)) for name, text in event.metadata}
    stored = StoredMaterialization(AssetKey(event.asset_key or ""), partition, metadata)
    return MaterializationEvent(event.run_id, event.timestamp / 1e9, stored)


def _decoded(text: str) -> Any:
    """rivers stores a value as `{"Int": {"value": 1}}`."""
    ((kind, fields),) = json.loads(text).items()
    value = fields.get("value", fields or None)
    return json.loads(value) if kind == "Json" else value
