"""What it takes to turn a tree into nested functions, for either engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from operator import attrgetter
from typing import Generic, NamedTuple

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.tree import CHECK_OPS, DEP_OPS
from rivers_dagster.evaluation.fan_in import MANY, FanIn, Visit
from rivers_dagster.evaluation.records import R, Record, Tags
from rivers_dagster.evaluation.scope import Surroundings
from rivers_dagster.partitions.links import Link

Evaluate = Callable[[R, int], int]
"""Takes the asset that a node is evaluated on, and the partitions in question. Returns the true ones."""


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
        self.hops = 0
        """How many dep operators and selections are above the node being compiled."""
        self.may_skip_deps = notes is None

    def compile(self, node: Condition) -> Evaluate[R]:
        evaluate, notes = self._build(node), self.notes
        if notes is None:
            return evaluate

        def noting(asset: R, among: int) -> int:
            first_child = len(notes)
            value = evaluate(asset, among)
            notes[first_child:] = [Noted(node, asset, self._shown(asset, value, among), notes[first_child:])]
            return value

        return noting

    def _build(self, node: Condition) -> Evaluate[R]:
        match node.op:
            case Op.AND:
                return self._conjunction(node)
            case Op.OR | Op.ANY_DOWNSTREAM:
                return self._disjunction(node)
            case Op.NOT:
                operand = self.compile(node.children[0])
                return lambda asset, among: among ^ (among & operand(asset, among))
            case Op.NEWLY_TRUE:
                return self._newly_true(node)
            case Op.SINCE:
                return self._since(node)
        return self._over_assets(node) if node.op in HOPS else self._other(node)

    @abstractmethod
    def _conjunction(self, node: Condition) -> Evaluate[R]: ...

    @abstractmethod
    def _disjunction(self, node: Condition) -> Evaluate[R]: ...

    @abstractmethod
    def _newly_true(self, node: Condition) -> Evaluate[R]: ...

    @abstractmethod
    def _since(self, node: Condition) -> Evaluate[R]: ...

    @abstractmethod
    def _over_assets(self, node: Condition) -> Evaluate[R]: ...

    @abstractmethod
    def _other(self, node: Condition) -> Evaluate[R]:
        """A leaf, or an operator that only this engine has."""

    def _shown(self, asset: R, value: int, among: int) -> int:
        return value & among

    def is_needed(self, node: Condition) -> bool:
        """Whether a node must be evaluated even when its value cannot matter."""
        return self.notes is not None or holds(node, _REMEMBERING)

    def below_hop(self, node: Condition) -> Evaluate[R]:
        self.hops += 1
        operand = self.compile(node.children[0])
        self.hops -= 1
        return operand

    def fold(self, node: Condition, visit: Visit[R]) -> Evaluate[R]:
        """The intersection or the union of the values on the assets that `node` looks at."""
        targets, wants_all = self.targets(node), node.op in (Op.ALL_DEPS, Op.ALL_CHECKS)
        may_skip = self.may_skip_deps and not self.hops and not holds(node.children[0], HOPS)
        fan_ins: dict[R, FanIn[R]] = {}

        def evaluate(asset: R, among: int) -> int:
            value, deps = -wants_all, targets(asset)
            if len(deps) < MANY or not may_skip:
                for dep, link in deps:
                    found = visit(asset, dep, link, among)
                    value = value & found if wants_all else value | found
                return value
            if asset not in fan_ins:
                fan_ins[asset] = FanIn(asset, deps, visit, self.scope, opaque=holds(node, _OPAQUE))
            for found in fan_ins[asset].values(among):
                value = value & found if wants_all else value | found
            return value

        return evaluate

    def targets(self, node: Condition) -> Callable[[R], Sequence[tuple[R, Link]]]:
        """The assets or checks that an operator looks at."""
        if node.op in DEP_OPS and node.allow is None and not node.ignore and not node.through_virtual:
            return attrgetter("deps")
        return cache(lambda asset: self.surroundings.targets(node, asset))


_REMEMBERING = frozenset({Op.NEWLY_TRUE, Op.SINCE, Op.CODE_VERSION_CHANGED, Op.OPAQUE})
_OPAQUE = frozenset({Op.OPAQUE})
HOPS = DEP_OPS | CHECK_OPS | {Op.ON_ASSETS}
"""The operators that evaluate their operand on other assets, or on checks."""


@lru_cache(maxsize=4096)
def holds(node: Condition, ops: frozenset[Op]) -> bool:
    return node.op in ops or any(holds(child, ops) for child in node.children)


def passes_filters(operator: Condition, *keys: str) -> bool:
    """Whether `allow` and `ignore` let the operator look at what goes by these keys."""
    return operator.ignore.isdisjoint(keys) and (
        operator.allow is None or not operator.allow.isdisjoint(keys)
    )


def tag_filter(node: Condition) -> Callable[[Tags], bool]:
    keys, pairs = set(node.tag_keys), set(node.tag_values)
    return cache(lambda tags: keys <= dict(tags).keys() and pairs <= set(tags))
