"""Choosing what to execute, and in which runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.graph import AssetKind, DynamicKeys, Graph, MultiKeys, Partitions
from rivers_dagster.verification.rehearsal.model import Subject

_GROUP = "group:"


@dataclass(frozen=True, slots=True)
class RunOptions:
    selections: Sequence[str]
    partition: str | None = None


@dataclass(frozen=True, slots=True)
class Stage:
    """The assets of one run."""

    assets: Sequence[str]
    partitions: Partitions | None


@dataclass(frozen=True, slots=True)
class RunPlan:
    triggers: Sequence[Subject]
    stages: Sequence[Stage]
    partition: str | None
    scratch: Path = Path()
    """Where the default IO manager keeps its values."""

    def __bool__(self) -> bool:
        return bool(self.triggers or self.stages)

    def lines(self) -> Iterator[str]:
        yield from (f"{each.kind} {each.name}" for each in self.triggers)
        for stage in self.stages:
            key = stage.partitions and partition_for(stage.partitions, self.partition, {})
            suffix = f" [{key or 'the last partition that a sensor adds'}]" if stage.partitions else ""
            yield from (f"asset {asset}{suffix}" for asset in stage.assets)


@dataclass
class Results:
    """Plain data for each asset and trigger that was executed, in the order of the plan."""

    outcomes: dict[Subject, dict[str, object]] = field(default_factory=dict)
    not_run: dict[Subject, str] = field(default_factory=dict)


def make_plans(graphs: Sequence[Graph], options: RunOptions) -> list[RunPlan]:
    """One for each code location of the original."""
    chosen = [{each: set(_matches(graph, each)) for each in options.selections} for graph in graphs]
    for selection in options.selections:
        if not any(found[selection] for found in chosen):
            names = {
                name
                for graph in graphs
                for subject, group in _runnable(graph)
                for name in (subject.name, group)
            }
            raise RiversDagsterError(
                f"--run {selection!r} selects no asset, group, schedule or sensor of the original."
                + did_you_mean(selection.removeprefix(_GROUP), sorted(filter(None, names)))
            )
    plans = [
        _plan(graph, set().union(*found.values()), options.partition)
        for graph, found in zip(graphs, chosen, strict=True)
    ]
    kinds = [stage.partitions for plan in plans for stage in plan.stages if stage.partitions]
    if options.partition and not any(_has_key(each, options.partition) for each in kinds):
        raise RiversDagsterError(f"None of the selected assets has the partition {options.partition!r}.")
    return plans


def _runnable(graph: Graph) -> Iterator[tuple[Subject, str | None]]:
    """Each with its group."""
    yield from ((Subject("schedule", each.name), None) for each in graph.schedules)
    yield from (
        (Subject("sensor", each.name), None) for each in graph.sensors if not each.evaluates_conditions
    )
    for key, asset in graph.assets.items():
        if asset.kind is AssetKind.MATERIALIZABLE:
            yield Subject("asset", key), asset.group or "default"


def _matches(graph: Graph, selection: str) -> list[Subject]:
    """A bare word is a group only if nothing has that name."""
    runnable = list(_runnable(graph))
    named = [each for each, _ in runnable if each.name == selection or fnmatchcase(each.name, selection)]
    pattern = selection.removeprefix(_GROUP)
    is_group = selection.startswith(_GROUP)
    grouped = (
        each
        for each, group in runnable
        if group and (group == pattern or (is_group and fnmatchcase(group, pattern)))
    )
    return named or list(grouped)


def _plan(graph: Graph, chosen: set[Subject], partition: str | None) -> RunPlan:
    keys = {each.name for each in chosen if each.kind == "asset"}
    keys.update(*(graph.assets[key].siblings for key in list(keys) if not graph.assets[key].can_subset))
    triggers = [each for each, _ in _runnable(graph) if each in chosen and each.kind != "asset"]
    return RunPlan(triggers, list(_stages(graph, keys)), partition)


def _stages(graph: Graph, keys: set[str]) -> Iterator[Stage]:
    """Assets with like partitions share a run, after the runs of their deps."""
    kinds: dict[Partitions | None, int] = {}
    places: dict[str, tuple[int, int]] = {}
    groups: dict[tuple[int, int], list[str]] = defaultdict(list)
    for key in filter(keys.__contains__, graph.order):
        kind = kinds.setdefault(graph.assets[key].partitions, len(kinds))
        above = (places[parent] for parent in graph.parents[key] if parent in places)
        places[key] = max((depth + (other != kind) for depth, other in above), default=0), kind
    for key, (depth, kind) in places.items():
        asset = graph.assets[key]
        together = () if asset.can_subset else (places[each][0] for each in asset.siblings if each in places)
        groups[max(together, default=depth), kind].append(key)
    for place in sorted(groups):
        yield Stage(groups[place], graph.assets[groups[place][0]].partitions)


def partition_for(
    partitions: Partitions, wanted: str | None, added: Mapping[str, Sequence[str]]
) -> str | None:
    """`wanted` if it is one of these, and else the last. `added` are the keys of dynamic partitions."""
    from rivers_dagster.host.partitions.definitions import last_partition_key

    if wanted and _has_key(partitions, wanted):
        return wanted
    key = last_partition_key(partitions, None, lambda name: sorted(added.get(name, ())))
    return key and str.__str__(key)


def dynamic_keys(partitions: Partitions, key: str) -> Iterator[tuple[str, str]]:
    """The dynamic partitions that `key` needs, each as the name of its set and its own key."""
    parts = (
        [each for _, each in sorted(partitions.dimensions)]
        if isinstance(partitions, MultiKeys)
        else [partitions]
    )
    for part, text in zip(parts, key.split("|", len(parts) - 1), strict=False):
        if isinstance(part, DynamicKeys):
            yield part.name, text


def _has_key(partitions: Partitions, key: str) -> bool:
    """Any key may be a dynamic partition."""
    from rivers_dagster.host.partitions.definitions import partition_keys

    dynamic = dict(dynamic_keys(partitions, key))
    return key in partition_keys(partitions, None, lambda name: [dynamic[name]] if name in dynamic else [])
