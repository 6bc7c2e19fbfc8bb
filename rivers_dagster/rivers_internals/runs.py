"""Private rivers APIs for queueing runs and writing run records."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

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


def record_unstarted_run(
    storage: rs.Storage,
    run_id: str,
    status: Literal["Failure", "Canceled"],
    job_name: str | None,
    selection: Sequence[str],
    tags: Mapping[str, str],
    config: Mapping[str, object],
) -> None:
    """Store a run that ended before any of its steps could start."""
    storage._create_run(
        run_id,
        job_name or "",
        status,
        time.time_ns(),
        tags=list(tags.items()),
        node_names=list(selection),
        config=dict(config),
    )


def free_pool_slots(storage: rs.Storage, run_id: str) -> None:
    storage._free_concurrency_slots_for_run(run_id)


def claim_slots(storage: rs.Storage, pools: Collection[str], run_id: str, step: str, seconds: int) -> bool:
    """One slot in each pool, or none in any."""
    wanted = [(pool, 1) for pool in sorted(pools)]
    return storage._claim_concurrency_slots(wanted, run_id, step, lease_duration=f"{seconds}s").is_claimed


def renew_slots(storage: rs.Storage, run_id: str, step: str, seconds: int) -> None:
    storage._renew_slot_lease(run_id, step, f"{seconds}s")


def free_slots(storage: rs.Storage, run_id: str, step: str) -> None:
    storage._free_concurrency_slots(run_id, step)


def free_step_slots(
    storage: rs.Storage, run_id: str, step_names: Collection[str]
) -> dict[str, list[tuple[str, int]]]:
    """Give up the pool slots of a step that goes by one of these names. Returns what each name held."""
    held: dict[str, list[tuple[str, int]]] = {}
    for pool in (each.pool_key for each in storage.get_all_pool_infos() if each.claimed_count):
        for holder in storage.get_pool_slot_holders(pool):
            if holder.run_id == run_id and holder.step_key in step_names:
                held.setdefault(holder.step_key, []).append((pool, holder.slots_consumed))
    for step in held:
        free_slots(storage, run_id, step)
    return held


@contextmanager
def pool_slots_released(storage: rs.Storage, run_id: str, step_names: Collection[str]) -> Iterator[None]:
    """On leaving the block, wait until the step has its slots again."""
    held = free_step_slots(storage, run_id, step_names)
    yield
    for step, pools in held.items():
        while not storage._claim_concurrency_slots(pools, run_id, step).is_claimed:
            time.sleep(0.5)
