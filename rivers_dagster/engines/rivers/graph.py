"""A rivers repository as a neutral graph."""

from datetime import timedelta

import rivers as rs

from rivers_dagster.conditions import Condition, ConditionError
from rivers_dagster.engine import Engine
from rivers_dagster.engines.rivers.assembled import with_dagster_keys, with_planned_jobs
from rivers_dagster.engines.rivers.exact_conditions import with_dagster_meaning
from rivers_dagster.engines.rivers.model import Node, Repository, Step, StepKind
from rivers_dagster.engines.rivers.partitions import read_mapping, read_partitions
from rivers_dagster.engines.rivers.repository import describe, location
from rivers_dagster.engines.targets import Loaded
from rivers_dagster.graph import (
    Asset,
    AssetKind,
    BackfillPolicy,
    Dep,
    Graph,
    Job,
    Partitions,
    Schedule,
    Sensor,
)
from rivers_dagster.rivers_internals import conditions
from rivers_dagster.rivers_internals.durations import sensor_interval

_DEFAULT_INTERVAL = timedelta(seconds=30)


def read(loaded: Loaded) -> Graph:
    repository = describe(loaded.value)
    return with_dagster_meaning(with_dagster_keys(to_graph(repository), repository), repository)


def to_graph(repository: Repository) -> Graph:
    """A task outside any graph asset is an asset here, as assets can depend on it."""
    definitions = {id(node.partitions): node.partitions for node in repository.nodes.values()}
    partitions = {key: read_partitions(each) for key, each in definitions.items() if each is not None}
    assets = (
        _asset(repository, step, node, partitions) for step in repository.steps for node in step.outputs
    )
    graph = Graph(
        Engine.RIVERS,
        {asset.key: asset for asset in sorted(assets, key=lambda asset: asset.key)},
        tuple(
            Job(job.name, _materialized(repository, job.name), job.location)
            for _, job in sorted(repository.jobs.items())
        ),
        tuple(_schedule(repository, schedule) for schedule in repository.schedules),
        tuple(_sensor(repository, sensor) for sensor in repository.sensors),
    )
    return with_planned_jobs(graph, repository)


def _asset(repository: Repository, step: Step, node: Node, partitions: dict[int, Partitions]) -> Asset:
    kind = AssetKind.MATERIALIZABLE
    if step.kind is StepKind.EXTERNAL:
        kind = AssetKind.OBSERVABLE if step.function else AssetKind.EXTERNAL
    deps = (
        Dep(
            edge.name,
            read_mapping(edge.mapping, node.partitions) if repository.nodes[edge.name].partitions else None,
            edge.loads,
        )
        for edge in sorted(node.deps, key=lambda edge: edge.name)
    )
    several = len(step.outputs) > 1
    return Asset(
        node.name,
        tuple(deps),
        kind,
        partitions.get(id(node.partitions)),
        _condition(step),
        siblings=frozenset(output.name for output in step.outputs) if several else frozenset(),
        can_subset=several,
        code_version=node.code_version,
        group=node.group,
        location=step.location,
        backfill_policy=BackfillPolicy()
        if isinstance(step.backfill, rs.BackfillStrategy.SingleRun)
        else None,
    )


def _condition(step: Step) -> Condition | None:
    try:
        return None if step.condition is None else conditions.read(step.condition)
    except ConditionError as error:
        place = f"{step.location.file}:{step.location.line}: " if step.location else ""
        raise ConditionError(f"{place}{step.name}: {error}") from None


def _materialized(repository: Repository, job_name: str | None) -> tuple[str, ...]:
    job = repository.jobs.get(job_name or "")
    return tuple(sorted(job.nodes)) if job and job.action in (None, "observe") else ()


def _schedule(repository: Repository, schedule: rs.Schedule) -> Schedule:
    return Schedule(
        schedule.name,
        (schedule.cron_schedule,),
        schedule.job_name,
        _materialized(repository, schedule.job_name),
        schedule.timezone or "UTC",
        running=schedule.default_status == rs.ScheduleStatus.Running,
        has_function=schedule.evaluation_fn is not None,
        location=location(schedule, schedule.evaluation_fn),
    )


def _sensor(repository: Repository, sensor: rs.Sensor) -> Sensor:
    return Sensor(
        sensor.name,
        sensor_interval(sensor.name, sensor.minimum_interval),
        _materialized(repository, sensor.job_name) or tuple(sorted(sensor.asset_selection or ())),
        running=sensor.default_status == rs.SensorStatus.Running,
        location=location(sensor, sensor.evaluation_fn),
    )
