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
from rivers_dagster.compat.definitions.step_definitions import PortedSteps
from rivers_dagster.engines.dagster.discovery import as_definitions
from rivers_dagster.graph import Asset, AssetKind, Dep, Graph, Sensor
from rivers_dagster.graph.mappings import mapping_in_force
from rivers_dagster.host.assets.builder import StepDefinition
from rivers_dagster.host.assets.nodes import AssetNode
from rivers_dagster.host.automation.conditions import Choices, Replacements
from rivers_dagster.host.names import SEPARATOR
from rivers_dagster.host.repository import Automation, ConditionSensor
from rivers_dagster.host.resources import Pool
from rivers_dagster.host.selection import Catalog, Selection
from rivers_dagster.in_rivers import stand_ins
from rivers_dagster.in_rivers.assembly import Assembly, Ported
from rivers_dagster.in_rivers.convert import for_dagster, targeted_assets
from rivers_dagster.in_rivers.job_hooks import job_hooks
from rivers_dagster.in_rivers.project import Project
from rivers_dagster.in_rivers.step_definitions import DagsterSteps
from rivers_dagster.in_rivers.switches import Switches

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

    def complete(self, graph: Graph, nodes: dict[str, AssetNode]) -> Graph:
        self.project.resolve(nodes)
        self.nodes = {
            key: replace(node, check_names=(*node.check_names, *nodes[key].check_names))
            for key, node in self.project.nodes.items()
        }
        foreign = self.project.foreign.values()
        nodes |= {
            one.key: replace(nodes[one.key], check_names=one.check_names) for one in foreign if one.checks
        }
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

    def build(
        self, project: Project, automation: Automation, dagster: DagsterSteps, steps: list[StepDefinition]
    ) -> tuple[list[StepDefinition], list[rs.Asset], dict[str, Any]]:
        """Each side's checks of the other's assets run in those assets' steps."""
        own, resources = self.project, self.project.rivers_resources
        ported = PortedSteps(own.declared, own.store(dagster.loader), resources.keys(), automation.names)
        hooks = job_hooks(project, automation.host, own.declared)

        def with_dagster(step: StepDefinition) -> StepDefinition:
            is_checked = any(node.key in project.checks for node in step.nodes)
            bodies = [*(step.bodies or [ported.body]), dagster.checks] if is_checked else step.bodies
            return replace(step, bodies=bodies, hooks=[*step.hooks, *hooks.get(step.nodes[0].key, ())])

        def with_ported(step: StepDefinition) -> StepDefinition:
            is_checked = any(own.foreign[node.key].checks for node in step.nodes)
            return replace(step, bodies=[*step.bodies, ported.body]) if is_checked else step

        return (
            [*map(with_dagster, ported.definitions()), *map(with_ported, steps)],
            ported.plain_assets(),
            resources,
        )


def _completed(asset: Asset, node: AssetNode, graph: Graph) -> Asset:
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
