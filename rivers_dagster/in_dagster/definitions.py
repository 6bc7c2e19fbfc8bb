"""`to_dagster`: building the Dagster `Definitions` of a rivers repository."""

import sys

import dagster as dg

from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.private_api import is_worker
from rivers_dagster.engines.rivers.exact_conditions import exact_graph
from rivers_dagster.engines.rivers.model import Repository
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.engines.targets import Target, load
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.in_dagster.assets import assets
from rivers_dagster.in_dagster.automation import (
    condition_sensors,
    declared_sensors,
    exact_conditions,
    mirror_sensors,
    needs_code_server,
)
from rivers_dagster.in_dagster.differences import report, with_differences
from rivers_dagster.in_dagster.io_manager import io_manager
from rivers_dagster.in_dagster.jobs import jobs
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.ported import unwrapped
from rivers_dagster.in_dagster.settings import unapplied
from rivers_dagster.in_dagster.specs import asset_specs
from rivers_dagster.in_dagster.translation import Translate
from rivers_dagster.in_dagster.triggers import triggers
from rivers_dagster.lowering import Mode, lower_graph, summarize

_SPARE_FRAMES = 500


def to_dagster(
    target: Target,
    *,
    translate: Translate | None = None,
    conditions: Mode | str = Mode.EXACT,
    executor: dg.ExecutorDefinition | None = None,
) -> dg.Definitions:
    """A rivers repository as Dagster definitions. No resource is set up until a step or a tick needs it.

    `translate` returns the `AssetSpec` to use for each `RiversAsset`. `conditions` is "exact" to keep the
    behaviour of rivers' automation conditions, or "native" for Dagster's presets of the same names.
    `executor` runs every job, in place of the like of its rivers executor.
    What will act otherwise than in rivers is a `DifferenceWarning`.
    """
    if conditions not in tuple(Mode):
        raise RiversDagsterError(f"conditions={conditions!r} is neither 'exact' nor 'native'.")
    repository = describe(load(target, expect=Engine.RIVERS).value, is_worker())
    return definitions(repository, Mode(conditions), translate, executor)


def definitions(
    repository: Repository,
    mode: Mode,
    translate: Translate | None = None,
    executor: dg.ExecutorDefinition | None = None,
    has_run_queue: bool = False,
    beside: dg.Definitions | None = None,
) -> dg.Definitions:
    """What is `beside` the repository takes the place of its assets, jobs and resources of the same names.

    It is then for the caller to add the sensors that evaluate conditions.
    """
    own = beside or dg.Definitions()
    layout = Layout(unwrapped(repository), executor)
    # Dagster walks a job's graph by recursion, and a walk may pass through every op.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), len(repository.steps) + _SPARE_FRAMES))
    lowered = lower_graph(layout.graph, mode)
    trees = {name: each.tree for name, each in lowered.items() if each.tree}
    exact = exact_graph(repository)
    written = exact_conditions(layout, exact)
    specs = asset_specs(layout, trees | written, translate)
    manager = io_manager(layout, is_ported=beside is not None)
    by_name = {job.name: job for job in (*jobs(layout, manager), *(own.jobs or ()))}
    automated = {name for name, spec in specs.items() if spec.automation_condition is not None}
    everything = [
        *triggers(layout, by_name),
        *(() if beside else condition_sensors(layout, automated - written.keys(), needs_code_server(specs))),
        *(() if beside else declared_sensors(layout, exact, written, needs_code_server(specs))),
        *mirror_sensors(layout),
        *(own.schedules or ()),
        *(own.sensors or ()),
    ]
    report(
        [*summarize(lowered), *layout.findings, *unapplied(layout.repository, layout.graph, has_run_queue)]
    )
    specs = with_differences(
        specs, [*layout.findings, *(one for each in lowered.values() for one in each.findings)]
    )
    replaced = {key for each in own.assets or () for key in getattr(each, "keys", None) or [each.key]}  # type: ignore[union-attr]
    steps = [step for step in layout.repository.steps if layout.keys[step.outputs[0].name] not in replaced]
    return dg.Definitions(
        assets=[*assets(layout, steps, specs, manager), *(own.assets or ())],
        jobs=list(by_name.values()),
        schedules=[each for each in everything if not isinstance(each, dg.SensorDefinition)],
        sensors=[each for each in everything if isinstance(each, dg.SensorDefinition)],
        resources={**layout.launchpad.resources(), **(own.resources or {})},
        executor=layout.executor(None),
    )
