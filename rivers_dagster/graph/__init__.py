"""Assets, edges, partitions and triggers, free of either engine."""

from rivers_dagster.graph.model import Asset, AssetKind, Dep, Graph, Job, Schedule, Sensor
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
    "Dep",
    "DynamicKeys",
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
]
