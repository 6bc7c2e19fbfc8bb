"""Dagster definitions as a neutral graph."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any

import dagster as dg
from dagster._core.definitions.assets.graph.asset_graph import AssetNode
from dagster._core.definitions.assets.job.asset_job import is_reserved_asset_job_name
from dagster._core.definitions.partitions.partitioned_schedule import (
    UnresolvedPartitionedAssetScheduleDefinition,
)

from rivers_dagster.conditions import Condition, ConditionError
from rivers_dagster.conditions.tree import UserCode
from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster import conditions
from rivers_dagster.engines.dagster.partitions import UserMapping, read_mapping, read_partitions
from rivers_dagster.engines.importing import describe, is_user_file
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Location
from rivers_dagster.graph import (
    Asset,
    AssetKind,
    BackfillPolicy,
    Check,
    Dep,
    Freshness,
    Graph,
    Job,
    MappingKind,
    Partitions,
    Schedule,
    Sensor,
)
from rivers_dagster.graph.partitions import MultiKeys, PartitionMapping


@contextmanager
def refusals(kind: type[Exception] = dg.DagsterError) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise RiversDagsterError(f"Dagster refuses these definitions.\n{describe(error)}") from error


def repository(defs: dg.Definitions) -> dg.RepositoryDefinition:
    with refusals(Exception):
        return defs.get_repository_def()


def read(defs: dg.Definitions) -> Graph:
    with refusals():
        graph = _Reader(defs).graph()
    _ = graph.order  # Refuses a cycle.
    return graph


def _names(keys: Iterable[dg.AssetKey | dg.AssetCheckKey]) -> tuple[str, ...]:
    return tuple(sorted(key.to_user_string() for key in keys))


def _location(function: Callable[..., Any] | None) -> Location | None:
    code = getattr(inspect.unwrap(function), "__code__", None) if function else None
    return (
        Location(code.co_filename, code.co_firstlineno) if code and is_user_file(code.co_filename) else None
    )


def _node_location(node: dg.OpDefinition | dg.GraphDefinition | Any) -> Location | None:
    functions = (getattr(op.compute_fn, "decorated_fn", None) for op in node.iterate_op_defs())
    return next(filter(None, map(_location, functions)), None)


class _Reader:
    def __init__(self, defs: dg.Definitions) -> None:
        self.defs = defs
        self.repository = repository(defs)
        self.nodes = self.repository.asset_graph
        # Keyed by identity, as hashing a static definition walks all its keys.
        self.partitions: dict[int, Partitions] = {}
        self.conditions: dict[int, Condition] = {}
        self.default_conditions = {
            key: sensor.default_condition
            for sensor in self.repository.sensor_defs
            if isinstance(sensor, dg.AutomationConditionSensorDefinition) and sensor.default_condition
            for keys in (sensor.asset_selection.resolve, sensor.asset_selection.resolve_checks)
            for key in keys(self.nodes)
        }
        self.steps: dict[int, tuple[frozenset[str], frozenset[dg.AssetKey], Location | None]] = {}

    def graph(self) -> Graph:
        jobs = {job.name: job for job in self.jobs()}
        sensors = tuple(self.sensor(sensor, jobs) for sensor in self.repository.sensor_defs)
        evaluated = {
            key for each in sensors if each.evaluates_conditions and each.running for key in each.assets
        }
        assets = (self.asset(node, evaluated) for node in self.nodes.asset_nodes)
        schedules = tuple(self.schedule(schedule, jobs) for schedule in self.repository.schedule_defs)
        by_key = {asset.key: asset for asset in sorted(assets, key=lambda asset: asset.key)}
        named = tuple(job for job in jobs.values() if not is_reserved_asset_job_name(job.name))
        return Graph(Engine.DAGSTER, by_key, named, schedules, sensors)

    def selected(self, selection: dg.AssetSelection) -> tuple[str, ...]:
        return _names(selection.resolve(self.nodes))

    def asset(self, node: AssetNode, evaluated: set[str]) -> Asset:
        key = node.key.to_user_string()
        siblings, loaded, location = self.step(node.assets_def)
        if node.is_materializable:
            kind = AssetKind.MATERIALIZABLE
        else:
            kind = AssetKind.OBSERVABLE if node.is_observable else AssetKind.EXTERNAL
        try:
            condition = self.condition(node.automation_condition or self.default_conditions.get(node.key))
            checks = tuple(self.check(each, node) for each in sorted(node.check_keys))
        except ConditionError as error:
            place = f" ({location.file}:{location.line})" if location else ""
            raise ConditionError(f"The condition of {key}{place} cannot be read. {error}") from None
        policy = node.backfill_policy
        deps = (
            Dep(parent.to_user_string(), self.mapping(node, self.nodes.get(parent)), parent in loaded)
            for parent in node.parent_keys
        )
        return Asset(
            key,
            tuple(sorted(deps, key=lambda dep: dep.key)),
            kind,
            self.partitions_of(node),
            condition,
            evaluated=condition is None or key in evaluated,
            siblings=siblings,
            can_subset=node.assets_def.can_subset,
            code_version=node.code_version,
            group=node.group_name,
            location=location,
            backfill_policy=BackfillPolicy(policy.max_partitions_per_run) if policy else None,
            checks=checks,
            freshness=_freshness(getattr(node, "freshness_policy_or_from_metadata", None)),
            virtual=getattr(node, "is_virtual", False),
            observe_minutes=node.auto_observe_interval_minutes,
        )

    def check(self, key: dg.AssetCheckKey, asset: AssetNode) -> Check:
        node = self.nodes.get(key)
        return Check(
            key.name,
            node.blocking,
            self.condition(node.automation_condition or self.default_conditions.get(key)),
            in_asset_step=key in asset.assets_def.check_keys,
            additional_deps=_names(node.parent_entity_keys - {asset.key}),
            partitioned=node.partitions_def is not None,
        )

    def step(
        self, step: dg.AssetsDefinition
    ) -> tuple[frozenset[str], frozenset[dg.AssetKey], Location | None]:
        """What the outputs of one function share: their keys, the deps that it loads, and its place."""
        if id(step) not in self.steps:
            self.steps[id(step)] = (frozenset(), frozenset(), None)
            if step.is_executable:
                inputs = step.node_def.input_dict
                self.steps[id(step)] = (
                    frozenset(_names(step.keys) if len(step.keys) > 1 else ()),
                    frozenset(
                        key
                        for name, key in step.node_keys_by_input_name.items()
                        if name in inputs  # a dep that was replaced keeps its name here
                        and not inputs[name].dagster_type.is_nothing
                    ),
                    _node_location(step.node_def),
                )
        return self.steps[id(step)]

    def condition(self, source: dg.AutomationCondition[Any] | None) -> Condition | None:
        if source is not None and id(source) not in self.conditions:
            self.conditions[id(source)] = conditions.read(source, self.resolve_keys)
        return self.conditions.get(id(source))

    def resolve_keys(self, selection: dg.AssetSelection, checks: bool) -> frozenset[str]:
        resolve = selection.resolve_checks if checks else selection.resolve
        return frozenset(_names(resolve(self.nodes, allow_missing=True)))

    def partitions_of(self, node: AssetNode) -> Partitions | None:
        source = node.partitions_def
        if source is not None and id(source) not in self.partitions:
            self.partitions[id(source)] = read_partitions(source)
        return self.partitions.get(id(source))

    def mapping(self, node: AssetNode, parent: AssetNode) -> PartitionMapping | None:
        if parent.partitions_def is None:
            return None
        source = self.nodes.get_partition_mapping(node.key, parent.key)
        mapping = read_mapping(source)
        if mapping.kind is MappingKind.OPAQUE:
            return replace(
                mapping, user_code=UserCode(UserMapping(source, node.partitions_def, parent.partitions_def))
            )
        if mapping.kind is MappingKind.MULTI_TO_SINGLE and mapping.dimension is None:
            return replace(mapping, dimension=_shared_dimension(*map(self.partitions_of, (node, parent))))
        return mapping

    def jobs(self) -> list[Job]:
        """Selections are resolved here, as building each asset job costs time in the size of the graph."""
        declared = {job.name: job for job in self.defs.jobs or ()}
        targets = [schedule.target for schedule in self.repository.schedule_defs]
        targets += (target for sensor in self.repository.sensor_defs for target in sensor.targets)
        declared |= {each.job_name: each.job_def for each in targets if each.has_job_def}
        jobs = {name: self.job(declared[name]) for name in sorted(declared)}
        for node in getattr(self.nodes, "asset_job_nodes", ()):
            name, condition = node.key.job_name, self.condition(node.automation_condition)
            jobs[name] = replace(jobs[name], condition=condition, partitions=self.partitions_of(node))
        return list(jobs.values())

    def job(self, job: Any) -> Job:
        if not isinstance(job, dg.JobDefinition):
            return Job(job.name, self.selected(job.selection))
        if job.asset_layer.selected_asset_keys:
            return Job(job.name, _names(job.asset_layer.executable_asset_keys))
        return Job(job.name, location=_node_location(job.graph))

    def schedule(self, schedule: dg.ScheduleDefinition, jobs: dict[str, Job]) -> Schedule:
        crons = schedule.cron_schedule
        function: Any = getattr(schedule._execution_fn, "decorated_fn", schedule._execution_fn)
        from_partitions = getattr(function, "__module__", None) == _PARTITIONED_SCHEDULES
        location = _location(function)
        # Dagster wraps these arguments, all optional, in a function of its own.
        hooks = (getattr(schedule, name, None) for name in ("_tags_fn", "_should_execute", "_run_config_fn"))
        location = location or next(filter(None, map(_location, hooks)), None)
        job = jobs.get(schedule.job_name)
        return Schedule(
            schedule.name,
            (crons,) if isinstance(crons, str) else tuple(crons),
            schedule.job_name,
            job.assets if job else (),
            schedule.execution_timezone or "UTC",
            running=schedule.default_status is dg.DefaultScheduleStatus.RUNNING,
            has_function=location is not None,
            from_partitions=from_partitions,
            location=location,
        )

    def sensor(self, sensor: dg.SensorDefinition, jobs: dict[str, Job]) -> Sensor:
        assets = {
            key for each in sensor.targets if each.job_name in jobs for key in jobs[each.job_name].assets
        }
        if sensor.asset_selection is not None:
            assets.update(self.selected(sensor.asset_selection))
        read = Sensor(
            sensor.name,
            timedelta(seconds=sensor.minimum_interval_seconds or 30),
            tuple(sorted(assets)),
            running=sensor.default_status is dg.DefaultSensorStatus.RUNNING,
            location=_location(sensor._raw_fn),
        )
        if not isinstance(sensor, dg.AutomationConditionSensorDefinition):
            return read
        return replace(
            read,
            evaluates_conditions=True,
            checks=_names(sensor.asset_selection.resolve_checks(self.nodes)),
            run_tags=tuple(sorted(sensor.run_tags.items())),
            emit_backfills=sensor.emit_backfills,
            description=sensor.description,
            tags=tuple(sorted(sensor.tags.items())),
        )


def _freshness(policy: Any) -> Freshness | None:
    if hasattr(policy, "deadline_cron"):
        return Freshness(policy.lower_bound_delta, cron=policy.deadline_cron, timezone=policy.timezone)
    if hasattr(policy, "fail_window"):
        warn = policy.warn_window
        return Freshness(policy.fail_window.to_timedelta(), warn.to_timedelta() if warn else None)
    return None


_PARTITIONED_SCHEDULES = UnresolvedPartitionedAssetScheduleDefinition.__module__


def _shared_dimension(one: Partitions | None, other: Partitions | None) -> str | None:
    multi, single = (one, other) if isinstance(one, MultiKeys) else (other, one)
    dimensions = multi.dimensions if isinstance(multi, MultiKeys) else ()
    same = [name for name, part in dimensions if part == single]
    alike = [name for name, part in dimensions if type(part) is type(single)]
    return next(iter(same or alike), None)
