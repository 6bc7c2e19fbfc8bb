"""A job's run config, as a function of the partition that it is run for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import rivers as rs

from rivers_dagster.host.partitions.definitions import describe, time_window
from rivers_dagster.host.runs.run_requests import RunConfig


@dataclass(frozen=True)
class PartitionedConfig:
    function: Callable[..., Mapping[str, Any]]
    partitions_def: rs.PartitionsDefinition
    takes_window: bool

    def __call__(self, *arguments: object, **keywords: object) -> Mapping[str, Any]:
        return self.function(*arguments, **keywords)

    def get_run_config_for_partition_key(self, partition_key: str) -> Mapping[str, Any]:
        if self.takes_window:
            return self.function(*time_window(describe(self.partitions_def), [partition_key]))
        return self.function(partition_key)

    def configure(self, given: RunConfig, partition_key: str | None) -> RunConfig:
        """As in Dagster, a run that brings a config of its own gets none of this."""
        return (
            given if given or partition_key is None else self.get_run_config_for_partition_key(partition_key)
        )


def partitioned_config(
    partitions_def: rs.PartitionsDefinition, takes_window: bool = False
) -> Callable[[Callable[..., Mapping[str, Any]]], PartitionedConfig]:
    """Goes on a function of the partition's key or, with `takes_window`, of its start and end."""
    return lambda function: PartitionedConfig(function, partitions_def, takes_window)
