"""The partitions of a Dagster run, which it takes as tags."""

from collections.abc import Mapping, Sequence
from typing import Any

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Partitions
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.host.partitions.definitions import require_keys
from rivers_dagster.host.triggers.requests import RANGE_TAGS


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
