"""Putting a project's assets, jobs and triggers together as one repository."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import rivers as rs

from rivers_dagster.compat.resources.lifecycle import ProjectResources
from rivers_dagster.engines.dagster.external_deps import with_external_deps
from rivers_dagster.engines.dagster.graph import read
from rivers_dagster.engines.dagster.hosted.declared import DeclaredJob, declared_jobs
from rivers_dagster.engines.dagster.hosted.executors import ExecutorSettings, execution
from rivers_dagster.engines.dagster.hosted.limits import run_settings
from rivers_dagster.engines.dagster.hosted.memory import keeps_values_in_memory
from rivers_dagster.engines.dagster.hosted.ticks import Ticker
from rivers_dagster.engines.dagster.hosted.user_conditions import UserConditions
from rivers_dagster.engines.dagster.partitions import read_partitions
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Severity
from rivers_dagster.graph import Asset, AssetKind, Graph
from rivers_dagster.host.assets.builder import AssetBuilder, StepDefinition
from rivers_dagster.host.assets.nodes import AssetEdge, AssetNode
from rivers_dagster.host.assets.splitting import split_into_steps
from rivers_dagster.host.automation.choices import Choices
from rivers_dagster.host.automation.plan import Conditions
from rivers_dagster.host.automation.switches import Switches
from rivers_dagster.host.repository import Automation
from rivers_dagster.host.runs.jobs import AssetJob, text_tags
from rivers_dagster.host.selection import Selection
from rivers_dagster.in_rivers import differences, triggers
from rivers_dagster.in_rivers.project import AdaptedProject
from rivers_dagster.in_rivers.step_definitions import DagsterSteps
from rivers_dagster.in_rivers.step_limits import with_limits


@dataclass
class PortedPart:
    """The part of a project that is rivers' already. Dagster's definitions hold a stand-in for each asset."""

    nodes: Mapping[str, AssetNode] = field(default_factory=dict)
    jobs: list[Any] = field(default_factory=list)
    schedules: list[Any] = field(default_factory=list)
    sensors: list[Any] = field(default_factory=list)

    def complete(self, graph: Graph, nodes: dict[str, AssetNode]) -> Graph:
        """The graph, with what the stand-ins leave out. Adds its checks to `nodes`."""
        return graph

    @property
    def resources(self) -> ProjectResources:
        return ProjectResources({})

    def build(
        self,
        project: AdaptedProject,
        automation: Automation,
        dagster: DagsterSteps,
        steps: list[StepDefinition],
    ) -> tuple[list[StepDefinition], list[rs.Asset], dict[str, Any]]:
        """Dagster's `steps` together with its own, the assets that need no step, and its resources."""
        return steps, [], {}


class Assembly:
    def __init__(self, project: AdaptedProject, switches: Switches, ported: PortedPart | None = None) -> None:
        self.project, self.switches, self.ported = project, switches, ported or PortedPart()
        graph = with_external_deps(read(project.defs), project.defs)
        self.execution = execution(project.defs.executor, {})
        self.jobs = list(declared_jobs(project.defs, project.repository))
        self.nodes = {key: self._node(asset) for key, asset in graph.assets.items()}
        self.graph = self._switched(self.ported.complete(graph, self.nodes))
        self.nodes |= self.ported.nodes
        self.job_steps = {job.name: step for job in self.jobs if (step := self._job_step(job))}
        self.nodes |= {node.key: node for node in self.job_steps.values()}

    def _node(self, asset: Asset) -> AssetNode:
        node = self.project.node(asset.key)
        return AssetNode(
            asset.key,
            tuple(AssetEdge(dep.key) for dep in asset.deps),
            asset.partitions,
            group=asset.group,
            tags=node.tags,
            kinds=node.kinds,
            owners=node.owners,
            metadata=node.metadata,
            code_version=asset.code_version,
            siblings=asset.siblings,
            can_subset=asset.can_subset,
            external=asset.kind is AssetKind.EXTERNAL,
            check_names=tuple(sorted(check.name for check in node.check_keys)),
            op_name=node.assets_def.node_def.name if node.assets_def.is_executable else None,
        )

    def _switched(self, graph: Graph) -> Graph:
        names = [each.name for each in graph.schedules] + [each.name for each in graph.sensors]
        self.switches.require_known([*names, *graph.assets])
        is_on = self.switches.is_on
        return replace(
            graph,
            schedules=tuple(
                replace(each, running=is_on(each.name, each.running)) for each in graph.schedules
            ),
            sensors=tuple(
                each if each.evaluates_conditions else replace(each, running=is_on(each.name, each.running))
                for each in graph.sensors
            ),
        )

    def _job_step(self, job: DeclaredJob) -> AssetNode | None:
        """A rivers job holds only assets, so one asset stands for the work of a job that is none's."""
        if job.ops:
            name = job.name
            while name in self.graph.assets:
                name += "_job"
            partitions = read_partitions(job.ops.partitions_def) if job.ops.partitions_def else None
            return AssetNode(name, partitions=partitions)
        if checks := [check for check in job.checks if check.asset_key not in job.assets]:
            graph = self.project.repository.asset_graph
            read = {dep.asset_key for check in checks for dep in graph.get_check_spec(check).additional_deps}
            deps = sorted(key.to_user_string() for key in read & job.assets)
            return AssetNode(f"{job.name}_checks", tuple(map(AssetEdge, deps)))
        return None

    def repository(self, choices: Choices, separator: str, options: Mapping[str, Any]) -> rs.CodeRepository:
        if fixed := sorted(options.keys() & {"assets", "jobs", "resources", "schedules", "sensors"}):
            raise RiversDagsterError(f"`{fixed[0]}` come from the Dagster definitions. Change them there.")
        automation = self._automation(separator)
        automation.host.switches = self.switches
        conditions = Conditions(
            self.graph,
            automation,
            choices,
            as_steps=partial(split_into_steps, fixed=self.ported.nodes.keys()),
            user_code=partial(UserConditions, self.project.repository),
        )
        dagster = DagsterSteps(self.project, conditions.steps, automation)
        steps, plain, resources = self.ported.build(
            self.project, automation, dagster, list(dagster.definitions(self.ported.nodes))
        )
        steps += (
            dagster.job(self.job_steps[job.name], job) for job in self.jobs if job.name in self.job_steps
        )
        executor = options.get("default_executor") or self._executor(self.execution)
        steps = list(with_limits(steps, self.project, self.execution, self.jobs))
        builder = AssetBuilder(steps, automation, conditions, executor)
        assets = [*builder.assets(), *plain]
        conditions.attach()
        differences.warn(self._differences())
        differences.warn(each for each in conditions.findings if each.severity is not Severity.INFO)
        settings = {
            "default_executor": executor,
            "run_settings": options.get("run_settings") or run_settings(),
            **options,
        }
        return automation.repository(assets, self.project.dialog.resources() | resources, **settings)

    def _automation(self, separator: str) -> Automation:
        ticker, graph, ported = Ticker(self.project.repository), self.graph, self.ported
        taken = {each.name for each in graph.schedules} | {each.name for each in graph.sensors}
        schedules = [
            each for schedule in graph.schedules for each in triggers.schedules(ticker, schedule, taken)
        ]
        sensors = [
            triggers.sensor(ticker, each, [key for key in each.assets if not self.nodes[key].external])
            for each in graph.sensors
            if not each.evaluates_conditions
        ]
        is_active = bool(sensors or ported.sensors or self.job_steps)
        return Automation(
            self.nodes,
            [*map(self._job, self.jobs), *ported.jobs],
            [*schedules, *ported.schedules],
            [*sensors, *ported.sensors],
            ported.resources.open,
            actionless={key for key, asset in graph.assets.items() if self._is_external(asset, is_active)},
            separator=separator,
        )

    def _is_external(self, asset: Asset, is_active: bool) -> bool:
        """rivers' external assets take no reported events, deps or checks, so many must be ordinary ones."""
        if asset.kind is AssetKind.OBSERVABLE:
            return not asset.deps and getattr(self.ported.nodes.get(asset.key), "is_observed", True)
        if asset.key in self.ported.nodes or asset.kind is AssetKind.MATERIALIZABLE:
            return False
        is_checked = asset.key in self.project.checks or self.nodes[asset.key].check_names
        is_read = any(self.graph.assets[child].condition for child in self.graph.children[asset.key])
        return not (is_active or is_read or asset.deps or asset.condition or is_checked)

    def _job(self, job: DeclaredJob) -> AssetJob:
        keys = [key.to_user_string() for key in job.assets]
        keys += [self.job_steps[job.name].key] if job.name in self.job_steps else ()
        executor = self._executor(job.execution) if job.execution else None

        def configure(requested: Mapping[str, Any], partition: str | None) -> Mapping[str, Any]:
            return self.project.jobs.setting(job.name).run_config(requested, partition)

        tags = text_tags(job.tags)
        return AssetJob(job.name, Selection.assets(*keys), tags, executor=executor, configure=configure)

    def _executor(self, chosen: ExecutorSettings) -> rs.Executor | None:
        workers = chosen.workers
        if chosen.is_in_process or keeps_values_in_memory(self.project.defs):
            return rs.Executor.in_process()
        return rs.Executor.parallel(workers) if workers else None

    def _differences(self) -> Iterator[Finding]:
        yield from differences.unevaluated(self.project.repository, self.graph)
        yield from differences.executors(
            [self.execution, *filter(None, (job.execution for job in self.jobs))]
        )
