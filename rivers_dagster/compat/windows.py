"""The path by which stored pickles name `TimeWindow`."""

from rivers_dagster.host.partitions.windows import TimeWindow

__all__ = ["TimeWindow"]
