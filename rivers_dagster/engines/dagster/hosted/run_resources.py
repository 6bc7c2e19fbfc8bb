"""The lifetime of Dagster's resources: a whole run under its in-process executor, and otherwise one op."""

import asyncio
from collections.abc import Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager, suppress

import dagster as dg
from dagster._core.definitions.job_base import IJob
from dagster._core.definitions.scoped_resources_builder import ScopedResourcesBuilder
from dagster._core.errors import DagsterUserCodeExecutionError
from dagster._core.execution.api import ExecuteRunWithPlanIterable
from dagster._core.execution.build_resources import get_mapped_resource_config
from dagster._core.execution.context.system import PlanExecutionContext, StepExecutionContext
from dagster._core.execution.context_creation_job import (
    PlanExecutionContextManager,
    initialize_console_manager,
)
from dagster._core.execution.plan.execute_plan import inner_plan_execution_iterator
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.plan.state import KnownExecutionState
from dagster._core.execution.plan.step import ExecutionStep
from dagster._core.execution.resources_init import (
    InitializedResource,
    get_required_resource_keys_for_step,
    get_transitive_required_resource_keys,
    resolve_resource_dependencies,
    single_resource_generation_manager,
)
from dagster._core.execution.retries import RetryMode
from dagster._core.system_config.objects import ResourceConfig
from dagster._core.utils import toposort
from dagster._utils import EventGenerationManager

from rivers_dagster.host.steps import run_resources
from rivers_dagster.host.steps.run_resources import RunResources


def execute_plan(
    plan: ExecutionPlan,
    job: IJob,
    run: dg.DagsterRun,
    instance: dg.DagsterInstance,
    run_config: Mapping[str, object],
) -> Iterator[dg.DagsterEvent]:
    """With the run's resources if it shares them, and otherwise with new ones for each attempt at an op."""
    shared = run_resources.of_run(run.run_id)
    of_run = shared and _of_run(shared)

    def steps(execution_plan: ExecutionPlan, job_context: PlanExecutionContext) -> Iterator[dg.DagsterEvent]:
        with ExitStack() as stack:
            if of_run:
                job_context._event_loop = of_run.loop  # an asynchronous resource is bound to it
            else:
                _set_up_for_each_step(job_context, execution_plan, stack)
            yield from inner_plan_execution_iterator(job_context, execution_plan)

    def no_resources(**_: object) -> EventGenerationManager[ScopedResourcesBuilder]:
        return EventGenerationManager((each for each in [ScopedResourcesBuilder()]), ScopedResourcesBuilder)

    resources = of_run.manager if of_run else no_resources
    manager = PlanExecutionContextManager(
        job, plan, run_config, run, instance, RetryMode.ENABLED, scoped_resources_builder_cm=resources
    )
    return iter(ExecuteRunWithPlanIterable(plan, steps, manager))


def _set_up_for_each_step(context: PlanExecutionContext, plan: ExecutionPlan, stack: ExitStack) -> None:
    """Dagster asks the context for each step's own, just before it executes the step."""
    job, loop = context.job_def, context.event_loop
    definitions, configs = job.get_required_resource_defs(), context.resolved_run_config.resources

    def for_step(step: ExecutionStep, known_state: KnownExecutionState | None = None) -> StepExecutionContext:
        stack.close()
        hooks = job.get_all_hooks_for_handle(step.node_handle)
        used = {key for hook in hooks for key in hook.required_resource_keys}
        used |= get_required_resource_keys_for_step(job, step, plan)
        keys = get_transitive_required_resource_keys(used, job.resource_defs)
        details = definitions, configs, context.log, context.dagster_run, context.instance
        builder = ScopedResourcesBuilder(_Resources(stack, loop).set_up(keys, *details))
        context._execution_data = context._execution_data._replace(scoped_resources_builder=builder)
        return PlanExecutionContext.for_step(context, step, known_state)

    context.for_step = for_step  # type: ignore[method-assign]


def _of_run(shared: RunResources) -> "_Resources":
    def new() -> _Resources:
        loop = asyncio.new_event_loop()
        shared.stack.callback(_close_loop, loop)
        return _Resources(shared.stack, loop)

    return shared.once("dagster", new)


def _close_loop(loop: asyncio.AbstractEventLoop) -> None:
    with suppress(RuntimeError):  # another loop is running
        loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


@contextmanager
def built_resources(
    definitions: Mapping[str, dg.ResourceDefinition],
    instance: dg.DagsterInstance,
    config: Mapping[str, object],
    run: dg.DagsterRun,
) -> Iterator[Mapping[str, object]]:
    """`dg.build_resources`, or the run's own if it shares them."""
    if (shared := run_resources.of_run(run.run_id)) is None:
        with dg.build_resources(definitions, instance, config, run) as made:
            yield made.original_resource_dict
        return
    configs, log = get_mapped_resource_config(definitions, config), initialize_console_manager(run)
    yield _of_run(shared).set_up(definitions.keys(), definitions, configs, log, run, instance)


class _Resources:
    """They are torn down when `stack` is closed."""

    def __init__(self, stack: ExitStack, loop: asyncio.AbstractEventLoop) -> None:
        self._stack, self.loop = stack, loop
        self._opened: dict[str, object] = {}

    def manager(
        self,
        resource_defs: Mapping[str, dg.ResourceDefinition],
        resource_configs: Mapping[str, ResourceConfig],
        log_manager: dg.DagsterLogManager,
        dagster_run: dg.DagsterRun,
        resource_keys_to_init: Set[str],
        instance: dg.DagsterInstance,
        **_: object,
    ) -> EventGenerationManager[ScopedResourcesBuilder]:
        """In the place of Dagster's `resource_initialization_manager`."""

        def events() -> Iterator[ScopedResourcesBuilder]:
            details = resource_defs, resource_configs, log_manager, dagster_run, instance
            yield ScopedResourcesBuilder(self.set_up(resource_keys_to_init, *details))

        return EventGenerationManager(events(), ScopedResourcesBuilder)

    def set_up(
        self,
        keys: Set[str],
        definitions: Mapping[str, dg.ResourceDefinition],
        configs: Mapping[str, ResourceConfig],
        log: dg.DagsterLogManager,
        run: dg.DagsterRun,
        instance: dg.DagsterInstance,
    ) -> dict[str, object]:
        """Sets up those that are not open yet, in Dagster's order."""
        if missing := keys - self._opened.keys():
            needs = resolve_resource_dependencies(definitions)
            for key in (key for level in toposort(needs) for key in level if key in missing):
                context = dg.InitResourceContext(
                    configs[key].config,
                    ScopedResourcesBuilder(self._opened).build(needs[key]),
                    resource_def=definitions[key],
                    all_resource_defs=definitions,
                    instance=instance,
                    dagster_run=run,
                    log_manager=log.with_tags(resource_name=key),
                    event_loop=self.loop,
                )
                manager = single_resource_generation_manager(context, key, definitions[key])
                list(manager.generate_setup_events())
                self._opened[key] = manager.get_object().resource
                self._stack.callback(_tear_down, key, manager, log)
        return {key: self._opened[key] for key in keys}


def _tear_down(
    key: str, manager: EventGenerationManager[InitializedResource], log: dg.DagsterLogManager
) -> None:
    """As in Dagster, an error here is logged and fails nothing."""
    try:
        list(manager.generate_teardown_events())
    except DagsterUserCodeExecutionError as error:
        log.error(f"The teardown of the resource {key} failed.", exc_info=error.original_exc_info)
