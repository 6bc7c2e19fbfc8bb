"""Pickles that 0.1.0 stored name `TimeWindow` by this path."""

from rivers_dagster.host.partitions.windows import TimeWindow

__all__ = ["TimeWindow"]
