"""One repository from a project that is part rivers and part Dagster.

A ported project's definitions module calls `repository` with both kinds. Deps and loaded values cross in
either direction, and a job, schedule, sensor or check of either kind may name assets of both.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.compat.definitions import repository as native
from rivers_dagster.compat.definitions.bundle import Bundle, is_dagster
from rivers_dagster.compat.definitions.nodes import Node
from rivers_dagster.engines.dagster.discovery import as_definitions
from rivers_dagster.graph import Asset, AssetKind, Dep, Graph, Sensor
from rivers_dagster.graph.mappings import mapping_in_force
from rivers_dagster.host.automation.conditions import Choices, Replacements
from rivers_dagster.host.names import SEPARATOR
from rivers_dagster.host.repository import ConditionSensor
from rivers_dagster.host.resources import Pool
from rivers_dagster.host.selection import Catalog, Selection
from rivers_dagster.in_rivers import stand_ins
from rivers_dagster.in_rivers.assembly import Assembly, Ported
from rivers_dagster.in_rivers.assets import AssetBuilder
from rivers_dagster.in_rivers.checks import await_stored
from rivers_dagster.in_rivers.convert import for_dagster, targeted_assets
from rivers_dagster.in_rivers.functions import Runner
from rivers_dagster.in_rivers.job_hooks import job_hooks
from rivers_dagster.in_rivers.model import Call, Kind, Step, StepFailed
from rivers_dagster.in_rivers.project import Project
from rivers_dagster.in_rivers.switches import Switches
from rivers_dagster.in_rivers.values import Loader

__all__ = ["for_dagster", "repository"]

_DEFAULT_SENSOR = "default_automation_condition_sensor"
_INTERVAL = timedelta(seconds=30)
_DAGSTER_OPTIONS = ("asset_checks", "executor", "loggers", "metadata")


def repository(
    *parts: Any,
    start: Collection[str] = (),
    stop: Collection[str] = (),
    conditions: str = "exact",
    replacements: Replacements = None,
    stop_unsupported: bool = False,
    separator: str = SEPARATOR,
    **definitions: Any,
) -> rs.CodeRepository:
    """Takes what `dagster.Definitions` or `compat.repository` takes, and the options of `from_dagster`.

    With `stop_unsupported`, a condition that rivers cannot evaluate is left off with a warning.
    """
    bundle = Bundle(*parts, **definitions)
    bundle.settle(targeted_assets([*bundle.schedules, *bundle.sensors]))
    options = {name: bundle.extra.pop(name) for name in _DAGSTER_OPTIONS if name in bundle.extra}
    left_over = [*map(as_definitions, bundle.parts), _left_over(bundle, options)]
    theirs = {key for each in left_over for key in each.resources or ()}
    ported = native.Project(bundle, theirs)
    resources: dict[str, Any] = {
        key: stand_ins.resource(ported.resources, key) for key in bundle.resources if key not in theirs
    }
    resources[stand_ins.PORTED_VALUES] = stand_ins.ported_values(ported)
    standing_in = dg.Definitions(assets=list(stand_ins.assets(ported.nodes)), resources=resources)
    triggers = [
        [each for each in some if not is_dagster(each)]
        for some in (bundle.jobs, bundle.schedules, bundle.sensors)
    ]
    project = Project(dg.Definitions.merge(*left_over, standing_in), has_ported_triggers=any(triggers))
    declared = {sensor.name for sensor in project.defs.sensors or ()}
    own = _Ported(ported.nodes, *triggers, project=ported, declared=declared)
    assembly = Assembly(project, Switches(start, stop), own)
    built = assembly.repository(Choices(conditions, replacements, stop_unsupported), separator, bundle.extra)
    project.roots.append(built)
    return built


def _left_over(bundle: Bundle, options: Mapping[str, Any]) -> dg.Definitions:
    lists: dict[str, Any] = {
        name: list(filter(is_dagster, getattr(bundle, name)))
        for name in ("assets", "jobs", "schedules", "sensors")
    }
    resources = {key: value for key, value in bundle.resources.items() if is_dagster(value)}
    return dg.Definitions(**lists, resources=resources, **options)


@dataclass(kw_only=True)
class _Ported(Ported):
    project: native.Project
    declared: Collection[str]
    """The names of the Dagster sensors that the project defines."""

    def complete(self, graph: Graph, nodes: Mapping[str, Node]) -> Graph:
        self.project.resolve(nodes)
        self.nodes = self.project.nodes
        completed = {key: _completed(graph.assets[key], node, graph) for key, node in self.nodes.items()}
        graph = replace(graph, assets={**graph.assets, **completed})
        observed = {key for key, asset in graph.assets.items() if asset.kind is AssetKind.OBSERVABLE}
        return replace(graph, sensors=tuple(self._sensors(graph, Catalog({**nodes, **self.nodes}, observed))))

    def _sensors(self, graph: Graph, catalog: Catalog) -> list[Sensor]:
        """Dagster's default sensor takes the conditions that no other has, and it saw only its own side."""
        sensors = [
            each for each in graph.sensors if each.name != _DEFAULT_SENSOR or each.name in self.declared
        ]
        for each in self.sensors:
            if isinstance(each, ConditionSensor):
                keys = tuple(Selection.of(each.target).resolve(catalog))
                sensors.append(Sensor(each.name, _INTERVAL, keys, each.running, evaluates_conditions=True))
        taken = {key for each in sensors if each.evaluates_conditions for key in each.assets}
        rest = tuple(key for key, asset in graph.assets.items() if asset.condition and key not in taken)
        return [*sensors, Sensor(_DEFAULT_SENSOR, _INTERVAL, rest, evaluates_conditions=True)]

    @property
    def resources(self) -> Pool:
        return self.project.resources

    def build(self, builder: AssetBuilder) -> tuple[list[Any], dict[str, Any]]:
        load = Loader(builder.project, builder.automation.runtime)
        of_jobs = job_hooks(builder.project, builder.automation.host, self.project.declared)
        assets = self.project.build(
            builder.automation.names,
            builder.conditions,
            builder.actions,
            load,
            lambda key: [*_checks(builder, key), *of_jobs[key]],
        )
        return assets, self.project.rivers_resources


def _completed(asset: Asset, node: Node, graph: Graph) -> Asset:
    deps = []
    for edge in node.deps:
        partitions = graph.assets[edge.key].partitions
        mapping = mapping_in_force(node.partitions, partitions, edge.dagster_mapping) if partitions else None
        deps.append(Dep(edge.key, mapping, edge.loads))
    return replace(
        asset,
        deps=tuple(deps),
        condition=node.condition,
        siblings=frozenset(node.siblings),
        can_subset=node.can_subset,
        code_version=node.code_version,
    )


def _checks(builder: AssetBuilder, key: str) -> list[rs.Hook]:
    """Dagster's checks on a ported asset run once it has succeeded."""
    if key not in builder.project.checks:
        return []
    runtime, partitions = builder.automation.runtime, builder.graph.assets[key].partitions
    runner = Runner(Step(Kind.ELSEWHERE, (key,), partitions), builder.project, runtime)

    def dagster_checks(context: rs.HookContext) -> None:  # type: ignore[type-arg]
        if context.asset_name == builder.automation.names.name(key):
            await_stored(runtime.host, context.run_id, key)
            partition = partitions and runtime.host.run(context.run_id).tags.get("dagster/partition")
            call = Call(context.run_id, [key], [partition] if partition else ())
            if errors := runner.perform(call).errors:
                raise StepFailed("\n".join(errors))

    return [rs.Hook.success(dagster_checks)]
