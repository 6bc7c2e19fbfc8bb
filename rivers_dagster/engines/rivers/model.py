"""Data classes for the steps, nodes and jobs of a rivers repository."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from typing import Any

import rivers as rs

from rivers_dagster.findings import Location

Function = Callable[..., Any]


class StepKind(StrEnum):
    SINGLE = auto()
    MULTI = auto()
    GRAPH = auto()
    EXTERNAL = auto()
    TASK = auto()
    BASH = auto()


@dataclass(frozen=True, slots=True)
class Edge:
    name: str
    loads: bool
    mapping: rs.PartitionMapping | None = None
    """As written. Between two partitioned nodes, None means the same key."""
    tasks: tuple[str, ...] = ()
    """The inner tasks of the graph asset `name` that the dep was written on."""


@dataclass(frozen=True, slots=True)
class Action:
    definition: rs.AssetAction
    function: Function
    ordering: rs.ActionOrdering
    resources: frozenset[str]


@dataclass(frozen=True, slots=True)
class Node:
    """An asset, one output of a multi-asset, or a task outside any graph asset."""

    name: str
    deps: tuple[Edge, ...] = ()
    partitions: rs.PartitionsDefinition | None = None
    io_handler: Any = None
    """None for rivers' default, which keeps values in memory."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    group: str | None = None
    code_version: str | None = None
    pools: tuple[tuple[str, int], ...] = ()
    """Each pool's name, and the slots claimed from it."""
    actions: Mapping[str, Action] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class InnerTask:
    definition: rs.Task | rs.BashTask
    function: Function | None


@dataclass(frozen=True, slots=True)
class Step:
    """What rivers runs as a whole: one function with all its outputs, or a graph with all its tasks."""

    name: str
    kind: StepKind
    definition: Any
    """The user's own object. An asset in class form has been turned into its decorator form."""
    function: Function | None
    outputs: tuple[Node, ...]
    resources: frozenset[str] = frozenset()
    """Those that its functions take, and the IO handlers that it names by key."""
    tasks: Mapping[str, InnerTask] = field(default_factory=dict)
    """By `graph/task`."""
    condition: rs.AutomationCondition | None = None
    backfill: rs.BackfillStrategy | None = None
    location: Location | None = None


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    nodes: tuple[str, ...]
    executor: rs.Executor | None = None
    retry: rs.RetryPolicy | str | None = None
    action: str | None = None
    location: Location | None = None


@dataclass(frozen=True)
class Repository:
    source: rs.CodeRepository
    """The user's own object, which must never be resolved."""
    steps: tuple[Step, ...]
    jobs: Mapping[str, Job]
    schedules: tuple[rs.Schedule, ...]
    sensors: tuple[rs.Sensor, ...]
    resources: Mapping[str, Any]
    executor: rs.Executor | None
    partition_defs: Mapping[str, rs.PartitionsDefinition]
    retries: Mapping[str, rs.RetryPolicy]
    default_retry: rs.RetryPolicy | str | None
    pool_limits: Mapping[str, int]
    run_queue: rs.RunQueueConfig | None
    run_backend: rs.RunBackendConfig | None

    @cached_property
    def nodes(self) -> Mapping[str, Node]:
        return {node.name: node for step in self.steps for node in step.outputs}

    @cached_property
    def _steps(self) -> Mapping[str, Step]:
        return {node.name: step for step in self.steps for node in step.outputs}

    def step_of(self, name: str) -> Step:
        return self._steps[name]
