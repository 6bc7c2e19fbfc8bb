"""Validating a repository with rivers, checking each distinct partitioned edge only once.

rivers walks up to 1,024 ticks of a cron for each node (1.3 ms) and again for each edge (19 ms). So it is
shown two repositories. One is the user's, with those time windows emptied. The other has the real
definitions, in one example of each way that they are used: on a node, across an edge, in a job and in a
multi-asset.

A step's slice of a repository that has been accepted needs no check of its edges at all.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import Any, NamedTuple, cast

import rivers as rs

from rivers_dagster.engines.rivers.model import Node, Repository, Step, StepKind
from rivers_dagster.engines.rivers.partitions import read_mapping, read_partitions
from rivers_dagster.engines.rivers.rebuilding import with_partitions
from rivers_dagster.engines.rivers.reimport import record_of
from rivers_dagster.graph import MappingKind, PartitionMapping
from rivers_dagster.rivers_internals.recorder import records

_Definition = rs.PartitionsDefinition
_NAMING_KEYS = (MappingKind.STATIC, MappingKind.SPECIFIC, MappingKind.FOR_KEYS)


def is_surely_valid(repository: Repository) -> bool:
    """If not, or where no time would be saved, it is for `CodeRepository.validate` to say what is wrong."""
    inner = (task.definition for step in repository.steps for task in step.tasks.values())
    if any(record_of(task).arguments.get("partitions_def") for task in inner):
        return False
    shapes = _shapes(repository)
    if not any(shape.emptied for shape in shapes.values()):
        return False
    try:
        for repo in (_emptied(repository, shapes), _Examples(repository, shapes).repo()):
            del records[id(repo)]
            repo.validate()
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # A panic in rivers is no Exception.
        return False
    return True


def unchecked_mappings(
    repository: Repository, step: Step, key: rs.PartitionKey | None
) -> dict[str, rs.PartitionMapping]:
    """By dep, mappings that load for `key` what the step's own would, and for which rivers walks no cron."""
    if step.kind not in (StepKind.SINGLE, StepKind.MULTI, StepKind.TASK):
        return {}
    if not all(_has_cron(node.partitions) for node in step.outputs):
        return {}
    edges = [edge for node in step.outputs for edge in node.deps]
    found: dict[str, rs.PartitionMapping] = {}
    kept = {node.name for node in step.outputs}
    for edge in edges:
        theirs = repository.nodes[edge.name].partitions
        if theirs is None or edge.tasks:
            kept.add(edge.name)
        elif not edge.loads:
            found[edge.name] = rs.PartitionMapping.all_partitions()
        elif key is not None and _keeps_key(edge.mapping) and theirs.validate_partition_key(key):
            found[edge.name] = rs.PartitionMapping.subset()
        else:
            kept.add(edge.name)
    return {name: mapping for name, mapping in found.items() if name not in kept}


def _has_cron(definition: rs.PartitionsDefinition | None) -> bool:
    return definition is not None and any(each.cron_schedule for each in _windows(definition))


def _keeps_key(mapping: rs.PartitionMapping | None) -> bool:
    if isinstance(mapping, rs.PartitionMapping.TimeWindow):
        return not mapping.offset
    return mapping is None or isinstance(mapping, rs.PartitionMapping.Identity)


class _Shape(NamedTuple):
    """Equal definitions share one."""

    number: int
    real: rs.PartitionsDefinition
    emptied: rs.PartitionsDefinition | None
    """None if it has no cron."""
    grids: frozenset[object]
    family: int
    """The same for definitions that differ only in where their crons start and end."""


def _windows(definition: rs.PartitionsDefinition) -> Iterator[Any]:
    if isinstance(definition, _Definition.Multi):
        for _, part in definition.dimensions:
            yield from _windows(part)
    elif isinstance(definition, _Definition.TimeWindow):
        yield definition


def _empty(definition: rs.PartitionsDefinition, start: datetime) -> rs.PartitionsDefinition:
    if isinstance(definition, _Definition.Multi):
        return _Definition.multi({name: _empty(part, start) for name, part in definition.dimensions})
    if isinstance(definition, _Definition.TimeWindow) and definition.cron_schedule:
        end = start + timedelta(seconds=1)
        unchecked: Any = _Definition.TimeWindow  # The factory would refuse a format that does not fit.
        return cast(_Definition, unchecked(definition.cron_schedule, None, start, end, definition.fmt))
    return definition


def _shapes(repository: Repository) -> dict[str, _Shape]:
    """For each partitioned node."""
    nodes = {name: node.partitions for name, node in repository.nodes.items() if node.partitions is not None}
    definitions = {id(each): each for each in nodes.values()}
    # All begin together, so that those in one job still overlap.
    starts = (part.start for each in definitions.values() for part in _windows(each) if part.cron_schedule)
    start = max(starts, default=None)
    if start is None:
        return {}
    by_identity: dict[int, _Shape] = {}
    by_value: dict[object, _Shape] = {}
    families: dict[object, int] = {}
    for identity, real in definitions.items():
        if (value := read_partitions(real)) not in by_value:
            windows, emptied = list(_windows(real)), _empty(real, start)
            by_value[value] = _Shape(
                len(by_value),
                real,
                emptied if _has_cron(real) else None,
                frozenset(
                    (each.cron_schedule or each.start, each.interval_seconds, each.fmt) for each in windows
                ),
                families.setdefault(read_partitions(emptied), len(families)),
            )
        by_identity[identity] = by_value[value]
    return {name: by_identity[id(each)] for name, each in nodes.items()}


def _names_keys(mapping: PartitionMapping) -> bool:
    return mapping.kind in _NAMING_KEYS or any(_names_keys(each) for *_, each in mapping.dimensions)


def _kept(repository: Repository) -> set[str]:
    """The nodes whose real keys matter, and those next to the inner tasks of a graph asset."""
    kept = set()
    for step in repository.steps:
        for node in step.outputs:
            if step.kind is StepKind.GRAPH:
                kept |= {node.name, *(edge.name for edge in node.deps)}
            for edge in node.deps:
                if edge.tasks or (edge.mapping and _names_keys(read_mapping(edge.mapping, None))):
                    kept |= {node.name, edge.name}
    return kept


def _emptied(repository: Repository, shapes: dict[str, _Shape]) -> rs.CodeRepository:
    kept, given = _kept(repository), record_of(repository.source).arguments
    emptied = {name: shape.emptied for name, shape in shapes.items() if shape.emptied and name not in kept}
    assets, tasks = [], {task.name: task for task in given.get("tasks") or ()}
    for step in repository.steps:
        definition = step.definition
        if any(node.name in emptied for node in step.outputs):
            partitions = {node.name: emptied.get(node.name, node.partitions) for node in step.outputs}
            definition = with_partitions(step, partitions)
        if step.kind in (StepKind.TASK, StepKind.BASH):
            tasks[step.name] = definition
        else:
            assets.append(definition)
    # Validating a job stores a plan in it.
    jobs = [rs.Job(**record_of(job).arguments) for job in given.get("jobs") or ()]
    return rs.CodeRepository(**{**given, "assets": assets, "tasks": list(tasks.values()), "jobs": jobs})


def _nothing() -> None: ...


class _Examples:
    def __init__(self, repository: Repository, shapes: dict[str, _Shape]) -> None:
        self.repository = repository
        self.shapes = shapes
        self.names = map("example_{}".format, count())
        self.sources = {shape.number: self.asset(shape) for shape in self.distinct(shapes)}

    def repo(self) -> rs.CodeRepository:
        repository = self.repository
        jobs = [
            rs.Job(next(self.names), [self.sources[shape.number] for shape in group])
            for group in self.groups(job.nodes for job in repository.jobs.values())
        ]
        multis = [
            rs.Asset.from_multi(
                _nothing, [rs.AssetDef(next(self.names), partitions_def=shape.real) for shape in group]
            )
            for group in self.groups([node.name for node in step.outputs] for step in repository.steps)
        ]
        edges = self.edges(repository.nodes.values())
        return rs.CodeRepository([*self.sources.values(), *multis, *edges], jobs=jobs)

    def asset(self, shape: _Shape, *deps: rs.DepDef) -> Any:
        return rs.Asset(name=next(self.names), partitions_def=shape.real, deps=list(deps))(_nothing)

    def distinct(self, names: Iterable[str]) -> list[_Shape]:
        return list(
            {self.shapes[name].number: self.shapes[name] for name in names if name in self.shapes}.values()
        )

    def groups(self, members: Iterable[Iterable[str]]) -> Iterable[list[_Shape]]:
        groups = (group for group in map(self.distinct, members) if len(group) > 1)
        return {frozenset(shape.number for shape in group): group for group in groups}.values()

    def edges(self, nodes: Iterable[Node]) -> Iterator[Any]:
        seen = set()
        for node in nodes:
            for edge in node.deps:
                own, theirs = self.shapes.get(node.name), self.shapes.get(edge.name)
                if not (own and theirs and (own.emptied or theirs.emptied)):
                    continue
                # On one grid, rivers does not compare where the two start and end.
                is_one_grid = len(own.grids | theirs.grids) == 1
                ends = (own.family, theirs.family) if is_one_grid else (own.number, theirs.number)
                if (case := (is_one_grid, ends, read_mapping(edge.mapping, None))) not in seen:
                    seen.add(case)
                    yield self.asset(own, rs.AssetDef.dep(self.sources[theirs.number].name, edge.mapping))
