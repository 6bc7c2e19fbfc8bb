"""How the partitions of one rivers step become Dagster runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import MultiKeys, Partitions
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import partition_keys, require_keys
from rivers_dagster.host.triggers.requests import RANGE_TAGS


def batches(
    partitions: Partitions | None, keys: Sequence[str], policy: dg.BackfillPolicy | None, host: Host
) -> Iterator[Sequence[str]]:
    """Dagster gives an asset several partitions only if its backfill policy allows, and then as a range."""
    size = (policy.max_partitions_per_run or len(keys)) if policy else 1
    if partitions is None or len(keys) < 2:
        yield keys
    elif size == 1 or isinstance(partitions, MultiKeys):
        yield from ([key] for key in keys)
    else:
        every = partition_keys(partitions, dynamic_keys=host.get_dynamic_partitions)
        places = {key: place for place, key in enumerate(every)}
        yield from ([key] for key in keys if key not in places)
        batch: list[str] = []
        for key in sorted(places.keys() & keys, key=places.__getitem__):
            if batch and (len(batch) == size or places[key] != places[batch[-1]] + 1):
                yield batch
                batch = []
            batch.append(key)
        if batch:
            yield batch


def require_listed(partitions: Partitions, definition: Any, batch: Sequence[str]) -> None:
    require_keys(partitions, batch)
    windows = time_dimension(partitions)
    if windows and windows.exclusions and not all(map(definition.has_partition_key, batch)):
        raise RiversDagsterError(f"The partitions leave out {', '.join(batch)} with `exclusions`.")


def with_partition_tags(tags: Mapping[str, str], definition: Any, batch: Sequence[str]) -> dict[str, str]:
    if not batch:
        return dict(tags)
    others = {name: value for name, value in tags.items() if name.split("/")[:2] != ["dagster", "partition"]}
    if len(batch) > 1 or RANGE_TAGS[0] in tags:
        return others | dict(zip(RANGE_TAGS, (batch[0], batch[-1]), strict=True))
    return others | dict(definition.get_tags_for_partition_key(str(batch[0])))
