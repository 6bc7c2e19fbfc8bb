"""What both daemons keep about assets and runs."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, Generic, Self, TypeVar

from rivers_dagster.graph import Asset, Graph
from rivers_dagster.simulation.partitions.links import Link
from rivers_dagster.simulation.partitions.spaces import Space

Tags = tuple[tuple[str, str], ...]
Latches = dict[Hashable, Any]


class Record:
    """One asset. Every set of partitions here is an integer in the terms of `space`."""

    def __init__(self, asset: Asset, space: Space) -> None:
        self.key = asset.key
        self.asset = asset
        self.space = space
        self.rank = 0
        """Its place in the order of evaluation."""
        self.step_rank = 0
        """The same for its step, which in a multi-asset waits for the deps of every output."""
        self.deps: list[tuple[Self, Link]] = []
        self.watchers: list[Self] = []
        """The assets whose conditions look at this one."""
        self.followers: set[Self] = set()
        """Those of them that look again only at deps that have changed."""
        self.changed_deps: dict[Self, None] = {}
        """Of a follower, the latest last."""
        self.changed_at = 0
        self.condition: Callable[[Self, int], int] | None = None
        self.latches: Latches = {}
        self.initial = True
        self.requested = 0
        """By the tick that is under way."""
        self.previously_requested = 0
        """By its last evaluation."""
        self.built = 0
        self.in_backfill = 0


R = TypeVar("R", bound=Record)


@dataclass(eq=False, slots=True)
class Flight(Generic[R]):
    """A run, or a run for each of several partitions, all in step."""

    parts: Mapping[R, int]
    tags: Tags = ()
    landed: set[R] = field(default_factory=set)
    ended: bool = False
    failed: bool = False


def step_order(graph: Graph) -> Iterable[str]:
    """Parents first, where each output of a multi-asset comes after the parents of them all."""
    steps = {key: min(asset.siblings) if asset.siblings else key for key, asset in graph.assets.items()}
    before: dict[str, set[str]] = {step: set() for step in steps.values()}
    for key, step in steps.items():
        before[step].update(steps[parent] for parent in graph.parents[key] if steps[parent] != step)
    try:
        ranks = {step: rank for rank, step in enumerate(TopologicalSorter(before).static_order())}
    except CycleError:  # Dagster runs such a multi-asset as several steps
        return graph.order
    return sorted(graph.order, key=lambda key: ranks[steps[key]])


def upstream_within(record: R, run: Collection[R], outputs: Mapping[str, R]) -> Iterable[R]:
    """The assets of `run` that must finish before the step of `record` starts."""
    siblings = record.asset.siblings
    step = [outputs[key] for key in siblings] if siblings else [record]
    return (dep for each in step if each in run for dep, _ in each.deps if dep in run and dep not in step)


def levels(run: Collection[R], outputs: Mapping[str, R]) -> dict[R, int]:
    """How many steps of `run` come before each, on the longest path. Parents are listed first."""
    found: dict[R, int] = {}
    for record in sorted(run, key=lambda each: each.step_rank):
        found[record] = max(
            (found.get(dep, 0) + 1 for dep in upstream_within(record, run, outputs)), default=0
        )
    return found
