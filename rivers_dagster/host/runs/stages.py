"""Runs of both partitioned and unpartitioned assets.

rivers fails each unpartitioned step of a run that has a partition key. So such a run executes an action on
its partitioned assets, and the action does the work in stages: a child run for each group of like assets.
"""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Partitions
from rivers_dagster.host.runs.jobs import partitions_of
from rivers_dagster.host.selection import Catalog, reach
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.run_records import PARENT_TAG
from rivers_dagster.rivers_internals.runs import free_step_slots

if TYPE_CHECKING:
    from rivers_dagster.host.instance import Host
    from rivers_dagster.host.runtime import Runtime

ACTION_NAME = "materialize_in_stages"

_turns: "WeakValueDictionary[str, threading.Semaphore]" = WeakValueDictionary()
_taking_turn = threading.Lock()


def needs_stages(catalog: Catalog, keys: Iterable[str]) -> bool:
    return len(partitions_of(catalog, (key for key in keys if key in catalog.nodes))) > 1


def listed(catalog: Catalog, keys: Sequence[str]) -> list[str]:
    """The assets that the action runs on: those with the first kind of partitions."""
    first = partitions_of(catalog, keys)[:1]
    return [key for key in keys if partitions_of(catalog, [key]) == first and key not in catalog.observed]


def stages(catalog: Catalog, keys: Iterable[str]) -> list[list[str]]:
    """The assets in groups that can each be one run, parents first."""
    chosen = dict.fromkeys(keys)
    parents = {key: [parent for parent in catalog.parents[key] if parent in chosen] for key in chosen}
    kinds: dict[Partitions | None, int] = {}
    places: dict[str, tuple[int, int]] = {}
    groups: dict[tuple[int, int], list[str]] = defaultdict(list)
    for key in TopologicalSorter(parents).static_order():
        kind = kinds.setdefault(partitions_of(catalog, [key])[0], len(kinds))
        after = (places[parent][0] + (places[parent][1] != kind) for parent in parents[key])
        places[key] = (max(after, default=0), kind)
        groups[places[key]].append(key)
    return [groups[place] for place in sorted(groups)]


def _run_stages(host: "Host", record: rs.RunRecord) -> dict[str, str]:
    """The error of each asset that failed."""
    run = host.run(record.run_id)
    plan, chosen = host.jobs.get(run.job_name or ""), set(run.assets)
    tags = [*run.tags.items(), (PARENT_TAG, run.id)]
    config = ({"execution": plan.execution} if plan and plan.execution else {}) | (record.config or {})
    children = {key: chosen.intersection(host.catalog.children[key]) for key in chosen}
    failures: dict[str, str] = {}
    for stage in stages(host.catalog, sorted(chosen)):
        if host.storage.is_cancelled(run.id):
            break
        blocked = reach(children, chosen.intersection(failures)).intersection(stage)
        failures |= dict.fromkeys(sorted(blocked), "Skipped: upstream dependency failed")
        if not (ready := [key for key in stage if key not in blocked]):
            continue
        partitioned = host.catalog.nodes[ready[0]].partitions is not None
        if partitioned and record.partition_key is None:
            failures |= dict.fromkeys(ready, "The asset is partitioned, and the run has no partition key.")
            continue
        result = host.repository.materialize(
            host.names.names(ready),
            record.partition_key if partitioned else None,
            tags,
            raise_on_error=False,
            config={part: given for part, given in config.items() if part != "assets"} or None,
        )
        failures |= {host.names.key(name): error for name, error in result.failed_assets}
    return failures


def _errors_of_step(host: "Host", run_id: str, name: str) -> list[str]:
    """The first step to come does the work. The first asset listed also reports those that are not listed."""
    host.start_step(run_id, [name])
    free_step_slots(host.repository.storage, run_id, [name])  # the child runs need them
    record, key = host.storage.get_run(run_id), host.names.key(name)
    assert record is not None
    with _taking_turn:
        turn = _turns.setdefault(run_id, threading.Semaphore())
    with turn:
        if (failures := key_values.read(host.storage, f"stages/{run_id}")) is None:
            key_values.write(host.storage, f"stages/{run_id}", failures := _run_stages(host, record))
    steps = record.node_names
    own = (each for each in failures if each == key or (each not in steps and key == steps[0]))
    return [f"{each}: {failures[each]}" for each in own]


def _step(context: rs.ActionContext, rivers_dagster: "Runtime") -> None:  # type: ignore[type-arg]
    if errors := rivers_dagster.host.ask(_errors_of_step, context.run_id, context.asset_name):
        raise RiversDagsterError("\n".join(errors))


ACTION = rs.AssetAction(
    name=ACTION_NAME,
    outcome=rs.Outcome.Unchanged,
    partitioning=rs.ActionPartitioning.Optional,
    description=(
        "Added by rivers-dagster, for runs of both partitioned and unpartitioned assets. It materializes "
        "the job's assets, or else the selected ones, in a child run for each stage."
    ),
)(_step)
