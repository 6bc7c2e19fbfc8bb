"""What a sensor or a schedule can ask for in Dagster, and rivers' own classes cannot say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import rivers as rs

RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")


@dataclass(frozen=True)
class RunRequest:
    run_key: str | None = None
    run_config: Mapping[str, Any] | None = None
    tags: Mapping[str, Any] | None = None
    job_name: str | None = None
    asset_selection: Sequence[Any] | None = None
    asset_check_keys: Sequence[str] | None = field(default=None, kw_only=True)
    """Each is `<asset key>:<check name>`. None for the checks of the selected assets."""
    partition_key: str | None = field(default=None, kw_only=True)
    partition_keys: Sequence[str] | None = field(default=None, kw_only=True)
    """For one run of several partitions."""


class AddPartitions(NamedTuple):
    partitions_def_name: str
    partition_keys: Sequence[str]


class DeletePartitions(NamedTuple):
    partitions_def_name: str
    partition_keys: Sequence[str]


PartitionChange = AddPartitions | DeletePartitions


@dataclass(frozen=True)
class AssetEvent:
    asset_key: Any
    description: str | None = None
    metadata: Mapping[str, Any] | None = None
    partition: str | None = None
    tags: Mapping[str, str] | None = None

    @property
    def data_version(self) -> str | None:
        return (self.tags or {}).get("dagster/data_version")


class AssetMaterialization(AssetEvent):
    """Says that the asset was updated outside any run."""


class AssetObservation(AssetEvent):
    """Counts as an update only if it brings a new data version for an external asset."""


@dataclass(frozen=True)
class SensorResult:
    run_requests: Sequence[RunRequest | rs.RunRequest | rs.BackfillRequest] | None = None
    skip_reason: str | rs.SkipReason | None = None
    cursor: str | None = None
    dynamic_partitions_requests: Sequence[PartitionChange] | None = None
    asset_events: Sequence[AssetEvent] | None = None
    state: str | None = field(default=None, kw_only=True)
    """Stored with the requests like a cursor, but not shown. None keeps the last one."""
    error: str | None = field(default=None, kw_only=True)
    """Fails the tick, once its cursor and requests are stored."""
