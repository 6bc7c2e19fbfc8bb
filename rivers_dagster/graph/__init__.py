"""Assets, edges, partitions and triggers, free of either engine."""

from rivers_dagster.graph.model import (
    Asset,
    AssetKind,
    BackfillPolicy,
    Check,
    Dep,
    Freshness,
    Graph,
    Job,
    Schedule,
    Sensor,
    check_key,
)
from rivers_dagster.graph.partitions import (
    DynamicKeys,
    MappingKind,
    MultiKeys,
    PartitionMapping,
    Partitions,
    StaticKeys,
    TimeWindows,
)

__all__ = [
    "Asset",
    "AssetKind",
    "BackfillPolicy",
    "Check",
    "Dep",
    "DynamicKeys",
    "Freshness",
    "Graph",
    "Job",
    "MappingKind",
    "MultiKeys",
    "PartitionMapping",
    "Partitions",
    "Schedule",
    "Sensor",
    "StaticKeys",
    "TimeWindows",
    "check_key",
]
