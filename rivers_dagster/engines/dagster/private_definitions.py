"""Accessors for the private attributes of Dagster's ops, hooks, resources and triggers."""

from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from unittest.mock import patch

import dagster as dg
from dagster._core.definitions.resource_annotation import get_resource_args
from dagster._core.definitions.utils import NoValueSentinel
from dagster._core.execution.plan import execute_step
from dagster._core.execution.resources_init import get_transitive_required_resource_keys
from pydantic import BaseModel

TickContext = TypeVar("TickContext", dg.ScheduleEvaluationContext, dg.SensorEvaluationContext)


def function_of(op: dg.OpDefinition) -> Callable[..., object] | None:
    return getattr(op.compute_fn, "decorated_fn", None)


def resource_parameters(function: Callable[..., object]) -> set[str]:
    return {parameter.name for parameter in get_resource_args(function)}


def io_keys(op: dg.OpDefinition) -> set[str]:
    """The keys of the IO managers of its outputs, which Dagster may count among its required resources."""
    return {output.io_manager_key for output in op.output_defs}


def config_class(op: dg.OpDefinition) -> type[BaseModel] | None:
    compute: Any = op.compute_fn
    return compute.get_config_arg().annotation if function_of(op) and compute.has_config_arg() else None


def schema_defaults(op: dg.OpDefinition) -> Mapping[str, object]:
    """Of the fields of a `config_schema` that hold no further fields."""
    fields = getattr(op.config_schema.config_type, "fields", {})
    return {
        name: field.default_value
        for name, field in fields.items()
        if field.default_provided and not hasattr(field.config_type, "fields")
    }


def hook_kind(hook: dg.HookDefinition) -> str:
    return "on success" if "success" in hook.hook_fn.__code__.co_name else "on failure"


def configurable_of(resource: dg.ResourceDefinition) -> object:
    """The `ConfigurableResource` that it was made from, if any."""
    bound = getattr(resource.resource_fn, "__self__", None)
    return bound if isinstance(bound, BaseModel) else None


def is_decorated(schedule: dg.ScheduleDefinition) -> bool:
    return hasattr(schedule._execution_fn, "decorated_fn")


def schedule_run_tags(schedule: dg.ScheduleDefinition) -> Mapping[str, str]:
    """`@schedule(tags=...)` tags the schedule's runs too."""
    return schedule.tags


def tick_functions(trigger: dg.SensorDefinition | dg.ScheduleDefinition) -> Iterator[object]:
    """What a tick calls. The project's own functions are these, or are in their closures."""
    if isinstance(trigger, dg.SensorDefinition):
        yield trigger._raw_fn
        return
    yield getattr(trigger._execution_fn, "wrapped_fn", trigger._execution_fn)
    for name in ("_run_config_fn", "_tags_fn", "_should_execute"):
        with suppress(AttributeError):
            yield getattr(trigger, name)


def needs_instance(partitions: object) -> bool:
    """Whether listing these partitions reads the instance."""
    if isinstance(partitions, dg.MultiPartitionsDefinition):
        return any(needs_instance(each.partitions_def) for each in partitions.partitions_defs)
    return isinstance(partitions, dg.DynamicPartitionsDefinition)


@contextmanager
def watching_outputs(on_output: Callable[[str, object], None]) -> Iterator[None]:
    """Calls `on_output` with an asset's key and value, just before Dagster hands that to the IO manager."""
    store = execute_step._store_output

    def watched(step_context: Any, handle: Any, output: Any, *rest: Any, **named: Any) -> Any:
        if key := step_context.step.step_output_named(handle.output_name).properties.asset_key:
            on_output(key.to_user_string(), None if output.value is NoValueSentinel else output.value)
        return store(step_context, handle, output, *rest, **named)

    with patch.object(execute_step, "_store_output", watched):
        yield


def with_instance(context: TickContext, instance: dg.DagsterInstance) -> TickContext:
    """Dagster uses a context's instance only if it has a reference too, which an ephemeral one lacks."""
    from rivers_dagster.engines.dagster.hosted.instance import instance_ref

    private: Any = context
    private._instance, private._instance_ref = instance, instance_ref()
    return context


def with_dependencies(
    keys: Set[str], resources: Mapping[str, dg.ResourceDefinition]
) -> dict[str, dg.ResourceDefinition]:
    return {key: resources[key] for key in get_transitive_required_resource_keys(keys, resources)}
