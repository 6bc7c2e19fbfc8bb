"""Recording a step's outputs by runs of their own, where rivers would not record them right.

rivers gives every partition of a run the same event, and records none for a single asset that fails.
"""

import threading
from collections import defaultdict
from collections.abc import Mapping

import rivers as rs

from rivers_dagster.graph import MultiKeys
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import describe, rivers_key, rivers_text
from rivers_dagster.host.steps.model import Output
from rivers_dagster.host.steps.progress import is_step_pod
from rivers_dagster.host.storage import key_values, stub_repository
from rivers_dagster.host.storage.run_records import PARENT_TAG

PartitionOutputs = Mapping[str | None, Output]
"""What one asset came to, by partition, or under None if it has no partitions."""

_listing = threading.Lock()


def can_record(host: Host) -> bool:
    """Not where Dagster runs the repository, nor in a pod, whose runs are not its own."""
    return isinstance(host.repository, rs.CodeRepository) and not is_step_pod()


def record(host: Host, run_id: str, key: str, outputs: PartitionOutputs) -> None:
    """One run for each group of partitions with the same result."""
    groups: dict[str, list[str | None]] = defaultdict(list)
    partitions = host.catalog.nodes[key].partitions
    described = describe(partitions) if partitions else None
    for partition, output in outputs.items():
        groups[str(partition) if isinstance(described, MultiKeys) else repr(output)].append(partition)
    results = (outputs[group[0]] for group in groups.values())

    def materialize() -> rs.Materialization:
        output = next(results)
        tags = list(output.tags) if output.tags else None
        return rs.Materialization(metadata=dict(output.metadata), data_version=output.data_version, tags=tags)

    stubs, run, made = stub_repository.with_function(host, key, materialize), host.run(run_id), []
    tags = [*run.tags.items(), (PARENT_TAG, run.id)]
    for group in groups.values():
        keys, named = list(filter(None, group)), None
        if described and len(keys) == 1:
            named = rivers_key(described, keys[0])
        elif described and keys:
            named = rs.PartitionKey.single([rivers_text(described, each) for each in keys])
        made.append(stubs.materialize(host.names.names([key]), named, tags).run_id)
    with _listing:
        key_values.write(host.storage, f"part-runs/{run.id}", [*recorded_for(host, run.id), *made])


def recorded_for(host: Host, run_id: str) -> list[str]:
    """The ids of the runs that `record` has made for this one."""
    return list(key_values.read(host.storage, f"part-runs/{run_id}", []))
