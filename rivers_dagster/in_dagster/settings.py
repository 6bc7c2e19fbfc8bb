"""Settings of a repository that Dagster keeps outside the definitions, or not at all."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import rivers as rs

from rivers_dagster.engines.rivers.model import Repository
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Graph
from rivers_dagster.graph.partitions import time_dimension

NOT_APPLIED = Rule("setting-not-applied", Severity.WARNING, "A setting belongs to the Dagster deployment.")
LOCAL_CLOCK = Rule(
    "local-clock", Severity.WARNING, "Time windows open by UTC in Dagster, by local time in rivers."
)


def unapplied(repository: Repository, graph: Graph, has_run_queue: bool) -> Iterator[Finding]:
    """`has_run_queue` if the Dagster instance has been given `run_queue_settings`."""
    executors = [repository.executor, *(job.executor for job in repository.jobs.values())]
    on_kubernetes = repository.run_backend is not None and repository.run_backend.is_kubernetes()
    if on_kubernetes or any(isinstance(each, rs.Executor.Kubernetes) for each in executors):
        yield NOT_APPLIED.finding(
            "rivers' Kubernetes executor and run backend are not used. To keep steps in pods, give "
            "to_dagster the executor of dagster-k8s."
        )
    if repository.run_queue is not None and not has_run_queue:
        yield NOT_APPLIED.finding(
            "run_queue is a setting of the Dagster instance. Put this in dagster.yaml: "
            f"concurrency: {{'runs': {run_queue_settings(repository.run_queue)}}}"
        )
    yield from timeout_not_applied([*repository.schedules, *repository.sensors])
    windows = (time_dimension(asset.partitions) for asset in graph.assets.values())
    if (time.timezone or time.altzone) and any(each and each.end is None for each in windows):
        yield LOCAL_CLOCK.finding(
            f"This machine's zone is {time.tzname[0]}. The keys are the same, but a time window becomes a "
            "partition when it opens in UTC, where rivers goes by the local clock."
        )


def timeout_not_applied(triggers: Iterable[rs.Schedule | rs.Sensor]) -> Iterator[Finding]:
    if timed := [each.name for each in triggers if each.eval_timeout]:
        yield NOT_APPLIED.finding(
            f"eval_timeout of {', '.join(timed)} is not applied. Dagster allows every tick 60 seconds, or "
            "DAGSTER_SENSOR_GRPC_TIMEOUT_SECONDS and DAGSTER_SCHEDULE_GRPC_TIMEOUT_SECONDS."
        )


def run_queue_settings(queue: rs.RunQueueConfig) -> dict[str, Any]:
    """For `concurrency.runs` in dagster.yaml."""
    limits = []
    for each in queue.tag_concurrency_limits:
        value = (
            {"applyLimitPerUniqueValue": True} if each.per_unique_value and each.value is None else each.value
        )
        limits.append({"key": each.key, "limit": each.limit} | ({} if value is None else {"value": value}))
    return {"max_concurrent_runs": queue.max_concurrent_runs, "tag_concurrency_limits": limits}
