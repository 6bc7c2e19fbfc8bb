"""Asset jobs, and the runs that rivers cannot launch as one.

A rivers run is partitioned or not as a whole, and a trigger can launch only a whole job with a plain key.
For all else the run executes the `launch` action, which does the work as one or more runs of its own.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Partitions
from rivers_dagster.host.instance import PARENT_TAG, Configure, Host, JobPlan
from rivers_dagster.host.partitions.definitions import AnyPartitions, describe
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.selection import Catalog, Selection, reach

ANY_JOB = "rivers_dagster_requests"
"""The job of a sensor that has no single target, which rivers insists on."""


@dataclass(frozen=True)
class AssetJob:
    name: str
    selection: Selection
    tags: Mapping[str, str] = field(default_factory=dict)
    config: Mapping[str, Any] | None = None
    executor: rs.Executor | None = None
    retry: rs.RetryPolicy | None = None
    configure: Configure | None = None

    def plan(self, catalog: Catalog) -> JobPlan:
        keys = sorted(key for key in self.selection.resolve(catalog) if not catalog.nodes[key].external)
        return JobPlan(tuple(keys), self.tags, self.config, self.retry, self.configure, self._execution())

    def _execution(self) -> dict[str, Any] | None:
        if isinstance(self.executor, rs.Executor.Parallel):
            return {"executor": "parallel", "max_workers": self.executor.max_workers}
        return {"executor": "in_process"} if isinstance(self.executor, rs.Executor.InProcess) else None


def asset_job(
    name: str,
    selection: object = None,
    config: Mapping[str, Any] | None = None,
    description: str | None = None,
    tags: Mapping[str, Any] | None = None,
    run_tags: Mapping[str, Any] | None = None,
    partitions_def: AnyPartitions | None = None,
    op_retry_policy: rs.RetryPolicy | None = None,
    executor: rs.Executor | None = None,
) -> AssetJob:
    """Dagster's `define_asset_job`. A rivers job has no description, and its assets give its partitions."""
    launched_with = text_tags(tags if run_tags is None else run_tags)
    return AssetJob(name, Selection.of(selection), launched_with, config, executor, op_retry_policy)


def text_tags(tags: Mapping[str, Any] | None) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else json.dumps(value) for key, value in (tags or {}).items()
    }


def partitions_of(catalog: Catalog, keys: Iterable[str]) -> list[Partitions | None]:
    """The distinct partitions of these assets, with None, for those that have none, last."""
    definitions = {id(each): each for each in (catalog.nodes[key].partitions for key in keys)}
    found = dict.fromkeys(None if each is None else describe(each) for each in definitions.values())
    return sorted(found, key=lambda each: each is None)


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


def _launch(context: rs.ActionContext, rivers_dagster: Runtime) -> None:  # type: ignore[type-arg]
    host = rivers_dagster.host
    record = host.storage.get_run(context.run_id)
    assert record is not None
    order, job_name = host.order(record), host.run(context.run_id).job_name
    key = rs.PartitionKey.from_json(order.partition_key) if order and order.partition_key else None
    key = key or record.partition_key
    tags = [*host.run(context.run_id).tags.items(), (PARENT_TAG, context.run_id)]
    plan = host.jobs.get(job_name or "")
    launched = {part: given for part, given in (record.config or {}).items() if part != "assets"}
    config = ({"execution": plan.execution} if plan and plan.execution else {}) | launched or None
    assets: Sequence[str] | None = plan.assets if plan else None
    if order and order.assets is not None:
        assets = order.assets
    if assets is not None:
        run = partial(
            host.repository.materialize,
            tags=tags,
            raise_on_error=False,
            config=config,
            retry=plan.retry if plan else None,
        )
        failures = _run_stages(host, context.run_id, assets, key, run)
    elif job_name and job_name != ANY_JOB:
        failures = dict(host.repository.get_job(job_name).execute(key, tags, config, False).failed_assets)
    else:
        raise RiversDagsterError(
            "`launch` does what a sensor or a job asks for. Run the assets or their job."
        )
    if failures:
        raise RiversDagsterError("\n".join(f"{name}: {error}" for name, error in failures.items()))


def _run_stages(
    host: Host,
    run_id: str,
    assets: Iterable[str],
    key: rs.PartitionKey | None,
    run: Callable[..., rs.RunResult],
) -> dict[str, str]:
    chosen = set(assets)
    children = {name: chosen.intersection(host.catalog.children[name]) for name in chosen}
    failures: dict[str, str] = {}
    for stage in stages(host.catalog, sorted(chosen)):
        if host.storage.is_cancelled(run_id):
            break
        blocked = reach(children, chosen.intersection(failures)).intersection(stage)
        failures |= dict.fromkeys(sorted(blocked), "Skipped: upstream dependency failed")
        if not (ready := [name for name in stage if name not in blocked]):
            continue
        partitioned = host.catalog.nodes[ready[0]].partitions is not None
        if partitioned and key is None:
            failures |= dict.fromkeys(ready, "The asset is partitioned, and the run has no partition key.")
            continue
        result = run(host.names.names(ready), key if partitioned else None)
        failures |= {host.names.key(name): error for name, error in result.failed_assets}
    return failures


LAUNCH = rs.AssetAction(
    name="launch",
    outcome=rs.Outcome.Unchanged,
    partitioning=rs.ActionPartitioning.Optional,
    description="Used by jobs and sensors, for work that takes more than one plain run.",
)(_launch)
