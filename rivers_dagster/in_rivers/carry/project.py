"""The rivers repository that state is carried for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from operator import call

import rivers as rs

from rivers_dagster.engine import Engine
from rivers_dagster.engines.rivers.assembled import host_of, names_of
from rivers_dagster.engines.rivers.exact_conditions import exact_graph
from rivers_dagster.engines.rivers.model import Node, StepKind
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.engines.targets import Target, load
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import DynamicKeys, Graph, MultiKeys, Partitions, StaticKeys, TimeWindows
from rivers_dagster.host.automation import scope
from rivers_dagster.host.automation.sensor import AutomationSensor
from rivers_dagster.host.names import Names
from rivers_dagster.host.partitions.definitions import describe as describe_partitions
from rivers_dagster.host.partitions.definitions import rivers_text


@dataclass(frozen=True)
class Project:
    nodes: Mapping[str, Node]
    """Every asset by its key, parents first."""
    parents: Mapping[str, tuple[str, ...]]
    external: frozenset[str]
    """Those that an observation can update."""
    sensors: Mapping[str, bool]
    """Whether each starts by itself, as for `schedules`."""
    schedules: Mapping[str, bool]
    has_conditions: bool
    """Whether it has any of rivers' own."""
    conditions: Graph | None
    """With the conditions that its `automation_sensors` evaluate."""
    automation_sensors: Sequence[AutomationSensor]
    names: Names
    hosted: frozenset[tuple[str, str]] = frozenset()
    """The kinds and names of the ported or adapted triggers."""
    checks: Sequence[tuple[str, str]] = ()
    """The asset and the name of each."""

    def hosts(self, trigger: str) -> bool:
        return any(name == trigger for _, name in self.hosted)

    @property
    def dynamic_names(self) -> list[str]:
        defined = {id(node.partitions): node.partitions for node in self.nodes.values() if node.partitions}
        return sorted({name for each in defined.values() for name in dynamic_names(each)})


def read_project(target: Target) -> Project:
    loaded = load(target)
    repo = loaded.value
    if loaded.engine is Engine.DAGSTER:
        from rivers_dagster.in_rivers import from_dagster

        repo = from_dagster(loaded)
    repository = describe(repo)
    steps = [step for step in repository.steps if step.kind not in (StepKind.TASK, StepKind.BASH)]
    names, exact, host = names_of(repository), exact_graph(repository), host_of(repository)
    nodes = {names.key(node.name): node for step in steps for node in step.outputs}
    parents = {
        name: tuple(sorted(({names.key(dep.name) for dep in nodes[name].deps} & nodes.keys()) - {name}))
        for name in sorted(nodes)
    }
    return Project(
        {name: nodes[name] for name in TopologicalSorter(parents).static_order()},
        parents,
        frozenset(
            name
            for name in nodes
            if not parents[name] or repository.step_of(nodes[name].name).kind is StepKind.EXTERNAL
        ),
        {each.name: each.default_status == rs.SensorStatus.Running for each in repository.sensors},
        {each.name: each.default_status == rs.ScheduleStatus.Running for each in repository.schedules},
        any(step.condition is not None for step in steps),
        exact,
        host.conditions.sensors if exact else (),
        names,
        frozenset(getattr(host, "triggers", ())),
        [(key, name) for key, node in host.catalog.nodes.items() for name in node.check_names]
        if host
        else (),
    )


def dynamic_names(definition: rs.PartitionsDefinition) -> list[str]:
    return scope.dynamic_names(describe_partitions(definition))


def key_test(definition: rs.PartitionsDefinition, dynamic: Mapping[str, list[str]]) -> Callable[[str], bool]:
    """Whether `definition` has the partition that Dagster calls so. Dagster keeps events of old ones."""
    partitions = describe_partitions(definition)
    if not isinstance(partitions, MultiKeys):
        return _dimension_test(partitions, definition, dynamic)
    assert isinstance(definition, rs.PartitionsDefinition.Multi)
    parts = dict(definition.dimensions)
    tests = [cache(_dimension_test(part, parts[name], dynamic)) for name, part in partitions.dimensions]
    return lambda key: key.count("|") + 1 == len(tests) and all(map(call, tests, key.split("|")))


def _dimension_test(
    partitions: Partitions, definition: rs.PartitionsDefinition, dynamic: Mapping[str, list[str]]
) -> Callable[[str], bool]:
    if isinstance(partitions, StaticKeys | DynamicKeys):
        return set(
            partitions.keys if isinstance(partitions, StaticKeys) else dynamic[partitions.name]
        ).__contains__
    assert isinstance(partitions, TimeWindows)

    def is_window(key: str) -> bool:
        try:
            return definition.validate_partition_key(rs.PartitionKey.single(rivers_text(partitions, key)))
        except (RiversDagsterError, ValueError, rs.exceptions.PartitionValidationError):
            return False

    return is_window
