"""Rehearsing Dagster's definitions: those of a Dagster side, and the bridged ones of a port."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from types import FunctionType
from typing import Any, NamedTuple

import dagster as dg

from rivers_dagster.engines.dagster import private_definitions as private
from rivers_dagster.engines.importing import describe
from rivers_dagster.verification.rehearsal.facts import (
    backfill_policy,
    config_value,
    metadata_of,
    model_defaults,
    request_facts,
    resource_facts,
    schema_defaults,
    tags_of,
)
from rivers_dagster.verification.rehearsal.guard import FunctionReached, Guard, names_of
from rivers_dagster.verification.rehearsal.model import (
    MOST_LAUNCHES,
    TICKS,
    Aspect,
    Facts,
    Rehearsal,
    Subject,
)
from rivers_dagster.verification.values import UNREADABLE

ASSET_JOB = "__ASSET_JOB"


def rehearse(definitions: dg.Definitions, moments: Mapping[str, datetime]) -> Rehearsal:
    """`moments` has the time of each schedule's tick."""
    repository = definitions.get_repository_def()
    rehearsal = read(repository, definitions.jobs)
    plain = [each for each in repository.schedule_defs if each.name in moments and not functions_of(each)]
    for schedule in plain[:MOST_LAUNCHES]:  # a tick builds its job, which costs time in the size of the graph
        _tick(repository, schedule, moments[schedule.name], rehearsal)
    return rehearsal


def read(repository: dg.RepositoryDefinition, jobs: Iterable[Any] | None) -> Rehearsal:
    """`jobs` are as the definitions list them."""
    rehearsal, graph = Rehearsal(), repository.asset_graph
    by_definition: dict[int, Facts] = {}
    for node in graph.asset_nodes:
        subject, definition = Subject("asset", node.key.to_user_string()), node.assets_def
        checks = {key.name: graph.get_check_spec(key).blocking for key in node.check_keys}
        rehearsal.note(subject, {Aspect.CHECKS: checks})
        if node.is_materializable:
            if id(definition) not in by_definition:
                by_definition[id(definition)] = _step(definition, rehearsal)
            rehearsal.note(subject, {**_labels(node), **by_definition[id(definition)]})
            if kind := definition.node_def.tags.get("dagster/compute_kind"):
                rehearsal.compute_kinds[subject] = kind
    targets = [each.target for each in repository.schedule_defs]
    targets += (target for each in repository.sensor_defs for target in each.targets)
    for job in (*(each.job_def for each in targets if each.has_job_def), *(jobs or ())):
        facts = _job(job, rehearsal) if isinstance(job, dg.JobDefinition) else _unresolved_job(job)
        rehearsal.note(Subject("job", job.name), facts)
    for key, resource in repository.get_top_level_resources().items():
        rehearsal.note(Subject("resource", key), resource_facts(private.configurable_of(resource), True))
    for schedule in repository.schedule_defs:
        rehearsal.note(Subject("schedule", schedule.name), _trigger(schedule))
    for sensor in repository.sensor_defs:
        if not isinstance(sensor, dg.AutomationConditionSensorDefinition):
            rehearsal.note(Subject("sensor", sensor.name), {**_trigger(sensor), **_watches(sensor)})
    return rehearsal


def _labels(node: Any) -> Facts:
    policy = node.backfill_policy
    return {
        Aspect.GROUP: node.group_name or "default",
        Aspect.TAGS: tags_of(node.tags),
        Aspect.KINDS: sorted(node.kinds),
        Aspect.OWNERS: sorted(node.owners),
        Aspect.METADATA: metadata_of(node.metadata),
        Aspect.CODE_VERSION: node.code_version,
        Aspect.IO_MANAGER: node.io_manager_key,
    } | (
        {Aspect.BACKFILL: backfill_policy(bool(policy and policy.max_partitions_per_run is None))}
        if node.partitions_def
        else {}
    )


def _step(definition: dg.AssetsDefinition, rehearsal: Rehearsal) -> Facts:
    hooks, op = {Aspect.HOOKS: _hooks(definition.hook_defs)}, definition.node_def
    if not isinstance(op, dg.OpDefinition):
        return {**hooks, **_graph(op, rehearsal)}
    facts = {**hooks, **_op(op), Aspect.POOLS: [op.pool] if op.pool else []}
    rehearsal.step_defaults[op.name] = facts[Aspect.DEFAULTS]
    if function := private.function_of(op):
        resources = private.resource_parameters(function)
        taken = {name: f"the resource {name}" for name in resources}
        for name, key in definition.node_keys_by_input_name.items():
            if name in op.input_dict and not op.input_dict[name].dagster_type.is_nothing:
                taken[name] = f"the asset {key.to_user_string()}"
        facts[Aspect.PARAMETERS] = taken
        facts[Aspect.RESOURCES] = sorted(op.required_resource_keys - resources - private.io_keys(op))
    return facts


def _op(op: dg.OpDefinition) -> Facts:
    model = private.config_class(op)
    defaults = model_defaults(model) if model else schema_defaults(private.schema_defaults(op))
    return {Aspect.DEFAULTS: defaults, **_retries(op.retry_policy)}


def _graph(graph: Any, rehearsal: Rehearsal) -> Facts:
    """Each call, with the calls whose values it takes."""
    for op in graph.iterate_op_defs():
        rehearsal.note(Subject("op", op.name), _op(op))
    above = graph.dependency_structure.input_to_upstream_outputs_for_node
    return {
        Aspect.OPS: {
            node.name: sorted({each.node_name for outputs in above(node.name).values() for each in outputs})
            for node in graph.nodes
        }
    }


def _retries(policy: dg.RetryPolicy | None) -> Facts:
    if policy and policy.jitter:
        return {Aspect.RETRIES: policy.max_retries}
    waits = [round(policy.calculate_delay(n + 1), 3) for n in range(policy.max_retries)] if policy else []
    return {Aspect.RETRIES: len(waits), Aspect.RETRY_WAITS: config_value(waits)}


def _hooks(hooks: Collection[dg.HookDefinition]) -> list[str]:
    return sorted(
        f"{private.hook_kind(each)} {names_of([each.decorated_fn or each.hook_fn])[0]}" for each in hooks
    )


def _unresolved_job(job: Any) -> Facts:
    """What `define_asset_job` returns."""
    tags = job.tags if job.run_tags is None else job.run_tags
    facts = {
        Aspect.RUN_TAGS: tags_of(tags),
        Aspect.HOOKS: _hooks(job.hooks or ()),
        **_retries(job.op_retry_policy),
    }
    config = job.config.to_config_dict() if isinstance(job.config, dg.RunConfig) else job.config or {}
    return facts | ({Aspect.RUN_CONFIG: config_value(config)} if isinstance(config, Mapping) else {})


def _job(job: dg.JobDefinition, rehearsal: Rehearsal) -> Facts:
    facts: dict[Aspect, object] = {
        Aspect.RUN_TAGS: tags_of(job.run_tags),
        Aspect.HOOKS: _hooks(job.hook_defs),
    }
    facts |= _retries(job.op_retry_policy)
    if job.run_config is not None or not (job.config_mapping or job.partitioned_config):
        facts[Aspect.RUN_CONFIG] = config_value(job.run_config or {})
    return facts if job.is_asset_job else {**facts, **_graph(job.graph, rehearsal)}


def functions_of(trigger: dg.SensorDefinition | dg.ScheduleDefinition) -> list[FunctionType]:
    return Guard().functions_behind(private.tick_functions(trigger))


def _trigger(trigger: dg.SensorDefinition | dg.ScheduleDefinition) -> Facts:
    functions = functions_of(trigger)
    targets = trigger.targets if isinstance(trigger, dg.SensorDefinition) else [trigger.target]
    jobs = sorted(each.job_name for each in targets)
    # A port has to give a name to the job that Dagster makes for a selection.
    facts: dict[Aspect, object] = {} if any(name.startswith("__") for name in jobs) else {Aspect.TARGET: jobs}
    if any(each.__globals__.get("__name__", "").startswith("dagster_") for each in functions):
        return facts  # an integration's, whose counterpart is built otherwise
    facts[Aspect.FUNCTIONS] = names_of(functions)
    if len(functions) == 1:
        resources = private.resource_parameters(functions[0])
        facts[Aspect.PARAMETERS] = {name: f"the resource {name}" for name in resources}
    if isinstance(trigger, dg.ScheduleDefinition) and functions and private.is_decorated(trigger):
        facts[Aspect.RUN_TAGS] = tags_of(private.schedule_run_tags(trigger))
    return facts


def _watches(sensor: dg.SensorDefinition) -> Facts:
    if isinstance(sensor, dg.AssetSensorDefinition):
        return {Aspect.WATCHES: [sensor.asset_key.to_user_string()]}
    if isinstance(sensor, dg.RunStatusSensorDefinition):
        from rivers_dagster.engines.dagster.hosted.run_status import RunWatcher

        watcher = RunWatcher(sensor)
        return {Aspect.WATCHES: {"status": watcher.status.name, "jobs": watcher.watched.described}}
    return {} if isinstance(sensor, dg.MultiAssetSensorDefinition) else {Aspect.WATCHES: None}


def _tick(
    repository: dg.RepositoryDefinition,
    schedule: dg.ScheduleDefinition,
    moment: datetime,
    rehearsal: Rehearsal,
) -> None:
    subject, target = Subject("schedule", schedule.name), schedule.target
    job = _launched(
        repository, target.job_def if target.has_job_def else repository.get_job(schedule.job_name)
    )
    if schedule.required_resource_keys or any(map(private.needs_instance, job.partitions)):
        return
    context = dg.ScheduleEvaluationContext(
        None, moment, schedule_name=schedule.name, repository_def=repository
    )
    try:
        with Guard().stopping_at(()), context:
            requests = schedule.evaluate_tick(context).run_requests or ()
    except FunctionReached:  # a function gives the job's config, or its partitions
        return
    except Exception as error:
        rehearsal.failures[subject] = describe(error)
        return
    rehearsal.done[TICKS] += 1
    rehearsal.note(subject, {Aspect.REQUESTS: [_described(job, each) for each in requests]})


class _LaunchedJob(NamedTuple):
    name: str
    assets: Collection[dg.AssetKey]
    partitions: Collection[object]
    tags: Mapping[str, object]
    config: object


def _launched(repository: dg.RepositoryDefinition, job: Any) -> _LaunchedJob:
    """An asset job is not built if that can be helped, as Dagster takes time in the square of its depth."""
    graph = repository.asset_graph
    if isinstance(job, dg.JobDefinition) or not isinstance(job.config, Mapping | None):
        job = repository.get_job(job.name)
        keys = job.asset_layer.executable_asset_keys if job.is_asset_job else ()
        return _LaunchedJob(job.name, keys, [job.partitions_def], job.run_tags, job.run_config)
    nodes = [node for node in map(graph.get, job.selection.resolve(graph)) if node.is_executable]
    tags = (job.tags if job.run_tags is None else job.run_tags) or {}
    partitions = [job.partitions_def, *(node.partitions_def for node in nodes)]
    return _LaunchedJob(job.name, [node.key for node in nodes], partitions, tags, job.config)


def _described(job: _LaunchedJob, request: dg.RunRequest) -> dict[str, object]:
    return request_facts(
        UNREADABLE if job.name.startswith("__") else job.name,
        sorted(key.to_user_string() for key in request.asset_selection or job.assets),
        request.partition_key,
        request.run_key,
        {**job.tags, **request.tags},
        request.run_config or job.config,
    )


def described_requests(
    repository: dg.RepositoryDefinition, requests: Collection[dg.RunRequest], target: str | None
) -> Iterator[dict[str, object]]:
    """`target` is the job of those that name none."""
    for request in requests:
        yield _described(
            _launched(repository, repository.get_job(request.job_name or target or ASSET_JOB)), request
        )
