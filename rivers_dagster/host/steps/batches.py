"""Splitting the partitions of one rivers step into the ranges that Dagster would run."""

from collections.abc import Iterator, Sequence

from rivers_dagster.graph import MultiKeys, Partitions
from rivers_dagster.host.partitions.definitions import DynamicLookup, partition_keys


def batches(
    partitions: Partitions | None, keys: Sequence[str], size: int | None, dynamic_keys: DynamicLookup
) -> Iterator[Sequence[str]]:
    """Runs of adjacent keys in the definition's order, each of at most `size`."""
    if partitions is None or len(keys) < 2:
        yield keys
        return
    if isinstance(partitions, MultiKeys):
        yield from ([key] for key in keys)
        return
    places = {key: place for place, key in enumerate(partition_keys(partitions, dynamic_keys=dynamic_keys))}
    batch: list[str] = []
    for key in sorted(places.keys() & keys, key=places.__getitem__):
        if batch and (len(batch) == size or places[key] != places[batch[-1]] + 1):
            yield batch
            batch = []
        batch.append(key)
    if batch:
        yield batch
    yield from ([key] for key in keys if key not in places)  # the body refuses each of these
