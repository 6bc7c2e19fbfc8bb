"""The partitions of ported code. Pickles that 0.1.0 stored name `MultiPartitionKey` by this path."""

from rivers_dagster.host.partitions.definitions import MultiPartitionKey

__all__ = ["MultiPartitionKey"]
