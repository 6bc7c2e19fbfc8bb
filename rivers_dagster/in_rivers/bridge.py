"""One repository from a project that is part rivers and part Dagster.

A ported project's definitions module calls `repository` with both kinds. Deps and loaded values cross in
either direction, and a job, schedule, sensor or check of either kind may name assets of both.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.compat.definitions import repository as native
from rivers_dagster.compat.definitions.bundle import Bundle, is_dagster
from rivers_dagster.compat.definitions.graph import checks_of
from rivers_dagster.compat.definitions.request_config import RequestConfigCheck
from rivers_dagster.compat.definitions.step_definitions import PortedSteps
from rivers_dagster.compat.resources.lifecycle import ProjectResources
from rivers_dagster.engines.dagster.discovery import as_definitions
from rivers_dagster.graph import AssetKind, Graph
from rivers_dagster.host.assets.builder import StepDefinition
from rivers_dagster.host.assets.nodes import AssetNode
from rivers_dagster.host.automation.choices import Choices, Modes, Replacements
from rivers_dagster.host.automation.plan import with_sensors
from rivers_dagster.host.automation.sensor import ConditionSensor
from rivers_dagster.host.automation.switches import DEFAULT_SENSOR, Switches
from rivers_dagster.host.names import SEPARATOR
from rivers_dagster.host.repository import Automation
from rivers_dagster.host.selection import Catalog
from rivers_dagster.in_rivers import stand_ins
from rivers_dagster.in_rivers.assembly import Assembly, PortedPart
from rivers_dagster.in_rivers.convert import for_dagster, targeted_assets
from rivers_dagster.in_rivers.dagster_resources import DagsterResources
from rivers_dagster.in_rivers.job_hooks import job_hooks
from rivers_dagster.in_rivers.lent_context import for_rivers, lent_context
from rivers_dagster.in_rivers.project import AdaptedProject
from rivers_dagster.in_rivers.spec_decorators import asset_options
from rivers_dagster.in_rivers.step_definitions import DagsterSteps

__all__ = ["asset_options", "for_dagster", "for_rivers", "lent_context", "repository"]

_DAGSTER_OPTIONS = ("asset_checks", "executor", "loggers", "metadata")


def repository(
    *parts: Any,
    start: Collection[str] = (),
    stop: Collection[str] = (),
    conditions: Modes = "exact",
    replacements: Replacements = None,
    stop_unsupported: bool = False,
    separator: str = SEPARATOR,
    **definitions: Any,
) -> rs.CodeRepository:
    """Takes what `dagster.Definitions` or `compat.repository` takes, and the options of `from_dagster`.

    With `stop_unsupported`, a condition that cannot be evaluated is left off with a warning.
    """
    bundle = Bundle(*parts, **definitions)
    bundle.settle(targeted_assets([*bundle.schedules, *bundle.sensors]))
    options = {name: bundle.extra.pop(name) for name in _DAGSTER_OPTIONS if name in bundle.extra}
    left_over = [*map(as_definitions, bundle.parts), _left_over(bundle, options)]
    theirs = DagsterResources({key: one for each in left_over for key, one in (each.resources or {}).items()})
    own_keys = bundle.resources.keys() - theirs.definitions.keys()
    bundle.resources |= theirs.providers()
    ported = native.PortedProject(bundle)
    resources: dict[str, Any] = {key: stand_ins.resource(ported.resources, key) for key in sorted(own_keys)}
    resources[stand_ins.PORTED_VALUES] = stand_ins.ported_values(ported)
    standing_in = dg.Definitions(
        assets=list(stand_ins.assets(ported.nodes, theirs.manager_keys)), resources=resources
    )
    triggers = [
        [each for each in some if not is_dagster(each)]
        for some in (bundle.jobs, bundle.schedules, bundle.sensors)
    ]
    project = AdaptedProject(dg.Definitions.merge(*left_over, standing_in), has_ported_triggers=any(triggers))
    declared = {sensor.name for sensor in project.defs.sensors or ()}
    own = _Ported(ported.nodes, *triggers, project=ported, declared=declared, theirs=theirs)
    choices = Choices(conditions, replacements, Switches(start, stop), stop_unsupported)
    built = Assembly(project, choices.switches, own).repository(choices, separator, bundle.extra)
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
class _Ported(PortedPart):
    project: native.PortedProject
    theirs: DagsterResources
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
        assets = {**graph.assets}
        for key, own in self.project.graph().assets.items():
            seen = assets[key]
            assets[key] = replace(own, location=seen.location, checks=(*own.checks, *seen.checks))
        for one in foreign:
            assets[one.key] = replace(assets[one.key], checks=(*assets[one.key].checks, *checks_of(one)))
        # Dagster's own default sensor saw only its side of the project.
        sensors = (
            each for each in graph.sensors if each.name != DEFAULT_SENSOR or each.name in self.declared
        )
        observed = {key for key, asset in assets.items() if asset.kind is AssetKind.OBSERVABLE}
        return with_sensors(
            replace(graph, assets=assets, sensors=tuple(sensors)),
            (each for each in self.sensors if isinstance(each, ConditionSensor)),
            Catalog({**nodes, **self.nodes}, observed),
        )

    @property
    def resources(self) -> ProjectResources:
        return self.project.resources

    def build(
        self,
        project: AdaptedProject,
        automation: Automation,
        dagster: DagsterSteps,
        steps: list[StepDefinition],
    ) -> tuple[list[StepDefinition], list[rs.Asset], dict[str, Any]]:
        """Each side's checks of the other's assets run in those assets' steps."""
        automation.host.check_config = RequestConfigCheck(
            self.project.declared, self.resources, is_bridged=True
        )
        self.theirs.project, self.theirs.runtime = project, automation.runtime
        own, resources = self.project, self.project.rivers_resources
        ported = PortedSteps(
            own.declared, own.store(dagster.loader), resources.keys(), automation, job_hooks(project)
        )

        def with_dagster(step: StepDefinition) -> StepDefinition:
            is_checked = any(node.key in project.checks for node in step.nodes)
            bodies = [*(step.bodies or [ported.body]), dagster.checks] if is_checked else step.bodies
            return replace(step, bodies=bodies)

        def with_ported(step: StepDefinition) -> StepDefinition:
            is_checked = any(own.foreign[node.key].checks for node in step.nodes)
            return replace(step, bodies=[*step.bodies, ported.body]) if is_checked else step

        return (
            [*map(with_dagster, ported.definitions()), *map(with_ported, steps)],
            ported.plain_assets(),
            resources,
        )
