"""What it takes to turn a tree into nested functions, for either engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import Generic, NamedTuple, Protocol

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.simulation.model.alarms import Alarm
from rivers_dagster.simulation.model.records import Latches, R, Record, Tags
from rivers_dagster.simulation.partitions.links import Link

Evaluate = Callable[[R, int], int]
"""Takes the asset that a node is evaluated on, and the partitions in question. Returns the true ones."""


class Scope(Generic[R]):
    """The evaluation that is under way."""

    __slots__ = ("new", "now", "old", "root", "unsettled")
    now: float
    root: R
    old: Latches
    new: Latches
    unsettled: bool
    """Something was true that will not be on the next tick, so that one cannot be passed over."""


class Surroundings(Protocol[R]):
    scope: Scope[R]
    last_tick: float

    def alarm(self, node: Condition) -> Alarm: ...

    def selected(self, asset: R, keys: Sequence[str]) -> list[tuple[R, Link]]: ...


class Noted(NamedTuple):
    """The value that a node had."""

    condition: Condition
    asset: Record
    bits: int
    children: Sequence["Noted"]


class Compiler(ABC, Generic[R]):
    """Compiles one tree. Every asset that has the tree shares the result."""

    def __init__(self, surroundings: Surroundings[R], notes: list[Noted] | None) -> None:
        """Given `notes`, no node is skipped, and each evaluation appends the root's value."""
        self.surroundings = surroundings
        self.scope = surroundings.scope
        self.notes = notes

    def compile(self, node: Condition) -> Evaluate[R]:
        evaluate, notes = self.build(node), self.notes
        if notes is None:
            return evaluate

        def noting(asset: R, among: int) -> int:
            first_child = len(notes)
            value = evaluate(asset, among)
            notes[first_child:] = [Noted(node, asset, self.shown(asset, value, among), notes[first_child:])]
            return value

        return noting

    @abstractmethod
    def build(self, node: Condition) -> Evaluate[R]: ...

    def shown(self, asset: R, value: int, among: int) -> int:
        return value & among

    def is_needed(self, node: Condition) -> bool:
        """Whether a node must be evaluated even when its value cannot matter."""
        return self.notes is not None or any(each.op in _REMEMBERING for each in node.walk())

    def targets(self, node: Condition) -> Callable[[R], Sequence[tuple[R, Link]]]:
        """The assets that a dep operator or a selection looks at."""
        if node.op is Op.ON_ASSETS:
            return cache(lambda asset: self.surroundings.selected(asset, node.keys))
        return cache(lambda asset: [dep for dep in asset.deps if heeds(node, dep[0].key)])


_REMEMBERING = frozenset({Op.NEWLY_TRUE, Op.SINCE, Op.CODE_VERSION_CHANGED})


def heeds(operator: Condition, key: str) -> bool:
    return key not in operator.ignore and (operator.allow is None or key in operator.allow)


def tag_filter(node: Condition) -> Callable[[Tags], bool]:
    keys, pairs = set(node.tag_keys), set(node.tag_values)
    return cache(lambda tags: keys <= dict(tags).keys() and pairs <= set(tags))
