"""The Dagster keys, names, partitions and executors of a rivers repository's definitions."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import dagster as dg

from rivers_dagster.engines.dagster.building import ALL_ASSETS_JOB
from rivers_dagster.engines.rivers.assembled import names_of
from rivers_dagster.engines.rivers.graph import to_graph
from rivers_dagster.engines.rivers.model import Job, Repository, StepKind
from rivers_dagster.engines.rivers.repository import variable_of
from rivers_dagster.findings import Finding
from rivers_dagster.in_dagster.partitions import Scheme, scheme_of
from rivers_dagster.launch.launchpad import Launchpad
from rivers_dagster.launch.names import dagster_names, lasting_names

# Dagster merges two Definitions only if their executors are the same object.
_executors: dict[str, dg.ExecutorDefinition] = {}


class Layout:
    def __init__(self, repository: Repository, executor: dg.ExecutorDefinition | None = None) -> None:
        self._executor = executor
        self.repository = repository
        self.graph = to_graph(repository)
        self.findings: list[Finding] = []
        key_of = names_of(repository).key
        self.keys = {name: dg.AssetKey(key_of(name).split("/")) for name in repository.nodes}
        """Each node's asset key, which a translation may replace."""

    @cached_property
    def names(self) -> Mapping[dg.AssetKey, str]:
        return {key: name for name, key in self.keys.items()}

    @cached_property
    def launchpad(self) -> Launchpad:
        keys = {name: key.to_user_string() for name, key in self.keys.items()}
        return Launchpad(self.repository, {name: key for name, key in keys.items() if key != name})

    def executor(self, job: Job | None) -> dg.ExecutorDefinition:
        defined = (job and job.executor) or self.repository.executor
        if repr(defined) not in _executors:
            _executors[repr(defined)] = self.launchpad.executor(defined)
        return self._executor or _executors[repr(defined)]

    def sensor_name(self, purpose: str) -> str:
        """Dagster keeps a sensor's state under its name, which must therefore outlast edits to the assets."""
        name = "_".join(["rivers", purpose, *variable_of(self.repository.source)])
        return dagster_names([name])[name]

    @cached_property
    def schemes(self) -> Mapping[str, Scheme]:
        """For each partitioned node. Equal definitions share one, as they must to run together."""
        by_identity: dict[int, Scheme] = {}
        by_value: dict[object, Scheme] = {}
        found = {}
        for name, node in self.repository.nodes.items():
            if node.partitions is None:
                continue
            if id(node.partitions) not in by_identity:
                neutral = self.graph.assets[name].partitions
                if neutral not in by_value:
                    by_value[neutral] = scheme_of(node.partitions)
                by_identity[id(node.partitions)] = by_value[neutral]
            found[name] = by_identity[id(node.partitions)]
        return found

    def schemes_of(self, names: Iterable[str]) -> list[Scheme]:
        found = (self.schemes.get(name) for name in names)
        return list({id(each): each for each in found if each}.values())

    def executed(self, job: Job) -> list[str]:
        """The nodes that a run of the job has a step for."""
        is_external = {name: self.repository.step_of(name).kind is StepKind.EXTERNAL for name in job.nodes}
        return [name for name in job.nodes if job.action or not is_external[name]]

    @cached_property
    def job_names(self) -> Mapping[str, str]:
        return lasting_names("jobs", self.repository.jobs, taken=[ALL_ASSETS_JOB])

    @cached_property
    def action_jobs(self) -> Mapping[str, Job]:
        """A job for each action of each asset, so that it can be launched. By Dagster's name for it."""
        actions = [(name, verb) for name, node in self.repository.nodes.items() for verb in node.actions]
        titles = {f"{verb} {name}": (name, verb) for name, verb in actions}
        names = dagster_names(titles, taken=self.job_names.values())
        return {names[title]: Job(title, (name,), action=verb) for title, (name, verb) in titles.items()}

    @cached_property
    def jobs(self) -> Mapping[str, Job]:
        """The repository's own jobs, by Dagster's name."""
        return {self.job_names[name]: job for name, job in self.repository.jobs.items()}

    @cached_property
    def trigger_names(self) -> Mapping[tuple[str, str], str]:
        """By ("schedule" or "sensor", name). In Dagster the two kinds share one namespace."""
        sensors = lasting_names("sensors", (each.name for each in self.repository.sensors))
        schedules = lasting_names(
            "schedules", (each.name for each in self.repository.schedules), sensors.values()
        )
        return {
            **{("sensor", name): mapped for name, mapped in sensors.items()},
            **{("schedule", name): mapped for name, mapped in schedules.items()},
        }
