"""Dagster's resources, kept from one step of a run to the next, as its in-process executor keeps them."""

import asyncio
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from functools import partial

import dagster as dg
from dagster._core.definitions.job_base import IJob
from dagster._core.definitions.scoped_resources_builder import ScopedResourcesBuilder
from dagster._core.errors import DagsterUserCodeExecutionError
from dagster._core.execution.api import ExecuteRunWithPlanIterable, execute_plan_iterator
from dagster._core.execution.build_resources import get_mapped_resource_config
from dagster._core.execution.context.system import PlanExecutionContext
from dagster._core.execution.context_creation_job import (
    PlanExecutionContextManager,
    initialize_console_manager,
)
from dagster._core.execution.plan.execute_plan import inner_plan_execution_iterator
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.resources_init import (
    InitializedResource,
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
    if (shared := run_resources.of_run(run.run_id)) is None:
        return execute_plan_iterator(plan, job, run, instance, RetryMode.ENABLED, run_config)
    resources = shared.once("dagster", partial(_SharedResources, shared))

    def steps(execution_plan: ExecutionPlan, job_context: PlanExecutionContext) -> Iterator[dg.DagsterEvent]:
        job_context._event_loop = resources.loop  # an asynchronous resource is bound to it
        return inner_plan_execution_iterator(job_context, execution_plan)

    manager = PlanExecutionContextManager(
        job, plan, run_config, run, instance, RetryMode.ENABLED, scoped_resources_builder_cm=resources.manager
    )
    return iter(ExecuteRunWithPlanIterable(plan, steps, manager))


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
    resources = shared.once("dagster", partial(_SharedResources, shared))
    configs, log = get_mapped_resource_config(definitions, config), initialize_console_manager(run)
    yield resources.set_up(definitions.keys(), definitions, configs, log, run, instance)


class _SharedResources:
    def __init__(self, shared: RunResources) -> None:
        self._stack, self.loop = shared.stack, asyncio.new_event_loop()
        self._opened: dict[str, object] = {}
        self._stack.callback(self._close_loop)

    def _close_loop(self) -> None:
        with suppress(RuntimeError):  # another loop is running
            self.loop.run_until_complete(self.loop.shutdown_asyncgens())
        self.loop.close()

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
        """Those that no earlier step has set up, in Dagster's order."""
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
