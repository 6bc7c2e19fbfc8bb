"""A rivers repository as a neutral graph."""

import re
from datetime import timedelta

import rivers as rs

from rivers_dagster.engine import Engine
from rivers_dagster.engines.rivers import conditions
from rivers_dagster.engines.rivers.model import Node, Repository, Step, StepKind
from rivers_dagster.engines.rivers.partitions import read_mapping, read_partitions
from rivers_dagster.engines.rivers.repository import describe, location
from rivers_dagster.engines.targets import Loaded
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Asset, AssetKind, Dep, Graph, Job, Partitions, Schedule, Sensor

_DEFAULT_INTERVAL = timedelta(seconds=30)
_SECONDS_IN = {
    unit: seconds
    for units, seconds in {
        "ns nsec nanos": 1e-9,
        "us µs usec": 1e-6,
        "ms msec millis": 1e-3,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
        "w wk wks week weeks": 604800,
        "M month months": 2630016,
        "y yr yrs year years": 31557600,
    }.items()
    for unit in units.split()
}


def read(loaded: Loaded) -> Graph:
    return to_graph(describe(loaded.value))


def to_graph(repository: Repository) -> Graph:
    """A task outside any graph asset is an asset here, as assets can depend on it."""
    shared: dict[Partitions, Partitions] = {}
    assets = (_asset(repository, step, node, shared) for step in repository.steps for node in step.outputs)
    return Graph(
        Engine.RIVERS,
        {asset.key: asset for asset in sorted(assets, key=lambda asset: asset.key)},
        tuple(
            Job(job.name, _materialized(repository, job.name), job.location)
            for _, job in sorted(repository.jobs.items())
        ),
        tuple(_schedule(repository, schedule) for schedule in repository.schedules),
        tuple(_sensor(repository, sensor) for sensor in repository.sensors),
    )


def interval(sensor: rs.Sensor) -> timedelta:
    """rivers reads durations such as `1h 30m`."""
    if sensor.minimum_interval is None:
        return _DEFAULT_INTERVAL
    parts = re.findall(r"([\d.]+)\s*([^\d\s]*)", sensor.minimum_interval)
    if not parts or any(unit not in _SECONDS_IN for _, unit in parts):
        raise RiversDagsterError(
            f"Sensor {sensor.name!r} has minimum_interval={sensor.minimum_interval!r}. Write it as in '30s'."
        )
    return timedelta(seconds=sum(float(number) * _SECONDS_IN[unit] for number, unit in parts))


def _asset(repository: Repository, step: Step, node: Node, shared: dict[Partitions, Partitions]) -> Asset:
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
    partitions = None if node.partitions is None else read_partitions(node.partitions)
    several = len(step.outputs) > 1
    return Asset(
        node.name,
        tuple(deps),
        kind,
        partitions and shared.setdefault(partitions, partitions),
        None if step.condition is None else conditions.read(step.condition),
        siblings=frozenset(output.name for output in step.outputs) if several else frozenset(),
        can_subset=several,
        code_version=node.code_version,
        group=node.group,
        location=step.location,
    )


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
        interval(sensor),
        _materialized(repository, sensor.job_name) or tuple(sorted(sensor.asset_selection or ())),
        running=sensor.default_status == rs.SensorStatus.Running,
        location=location(sensor, sensor.evaluation_fn),
    )
