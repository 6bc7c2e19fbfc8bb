"""Private rivers APIs for queueing runs and writing run records."""

import time
from collections.abc import Mapping, Sequence

import rivers as rs


def submit_run(
    repository: rs.CodeRepository,
    selection: Sequence[str] | None,
    partition_key: rs.PartitionKey | None,
    job_name: str | None,
    config: Mapping[str, object],
) -> str:
    """Put a run in the queue and return its id. With no selection, it runs the whole job."""
    assets = None if selection is None else list(selection)
    return repository._submit_run(assets, partition_key, job_name, dict(config)).run_id


def record_failed_run(
    storage: rs.Storage,
    run_id: str,
    job_name: str | None,
    selection: Sequence[str],
    tags: Mapping[str, str],
    config: Mapping[str, object],
) -> None:
    """Store a run that failed before any of its steps could start."""
    storage._create_run(
        run_id,
        job_name or "",
        "Failure",
        time.time_ns(),
        tags=list(tags.items()),
        node_names=list(selection),
        config=dict(config),
    )


def free_pool_slots(storage: rs.Storage, run_id: str) -> None:
    storage._free_concurrency_slots_for_run(run_id)
