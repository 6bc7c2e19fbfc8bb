"""The path by which stored pickles name `MultiPartitionKey`."""

from rivers_dagster.host.partitions.definitions import MultiPartitionKey

__all__ = ["MultiPartitionKey"]
