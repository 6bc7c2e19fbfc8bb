"""One tree shape for both engines' conditions.

A tree records what was written, with presets expanded. What a node *means* depends on the engine that
evaluates it: `NEWLY_UPDATED` on a dep is a pulse in Dagster and a level in rivers.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from enum import StrEnum, auto
from typing import Any

from rivers_dagster.errors import RiversDagsterError

MAX_DEPTH = 100
MAX_NODES = 50_000
RIVERS_MAX_DEPTH = 62
"""rivers reads 128 levels of JSON, and a node takes up to two."""


class ConditionError(RiversDagsterError):
    """A condition cannot be built, read or translated."""


def check_depth(depth: int, limit: int = MAX_DEPTH) -> None:
    if depth > limit:
        raise ConditionError(
            f"The condition is nested more than {limit} levels deep. "
            "Join its parts with one flat chain of & or |."
        )


class Op(StrEnum):
    AND = auto()
    OR = auto()
    NOT = auto()
    NEWLY_TRUE = auto()
    SINCE = auto()
    """Children: the trigger, then the reset."""
    SINCE_LAST_HANDLED = auto()
    """rivers' operator without memory. Dagster's method of that name expands to `SINCE`."""
    ANY_DEPS = auto()
    ALL_DEPS = auto()
    ON_ASSETS = auto()
    """True if the child is true for any of `keys`."""
    ANY_DOWNSTREAM = auto()
    ANY_CHECKS = auto()
    ALL_CHECKS = auto()

    MISSING = auto()
    RUN_IN_PROGRESS = auto()
    BACKFILL_IN_PROGRESS = auto()
    EXECUTION_FAILED = auto()
    NEWLY_UPDATED = auto()
    NEWLY_REQUESTED = auto()
    WILL_BE_REQUESTED = auto()
    CODE_VERSION_CHANGED = auto()
    DATA_VERSION_CHANGED = auto()
    INITIAL_EVALUATION = auto()
    CRON_TICK_PASSED = auto()
    IN_LATEST_TIME_WINDOW = auto()
    RAN_WITH_ROOT = auto()
    LAST_RUN_HAS_TAGS = auto()
    ANY_NEW_RUN_HAS_TAGS = auto()
    ALL_NEW_RUNS_HAVE_TAGS = auto()
    CHECK_PASSED = auto()
    CHECK_FAILED = auto()
    FRESHNESS_PASSED = auto()
    FRESHNESS_WARNED = auto()
    FRESHNESS_FAILED = auto()
    OPAQUE = auto()
    """A node known only by `name`, such as a project's own subclass."""


DEP_OPS = frozenset({Op.ANY_DEPS, Op.ALL_DEPS})
CHECK_OPS = frozenset({Op.ANY_CHECKS, Op.ALL_CHECKS})
FRESHNESS_OPS = frozenset({Op.FRESHNESS_PASSED, Op.FRESHNESS_WARNED, Op.FRESHNESS_FAILED})
CHECK_AND_FRESHNESS_OPS = CHECK_OPS | FRESHNESS_OPS | {Op.CHECK_PASSED, Op.CHECK_FAILED}
TAG_OPS = frozenset({Op.LAST_RUN_HAS_TAGS, Op.ANY_NEW_RUN_HAS_TAGS, Op.ALL_NEW_RUNS_HAVE_TAGS})


@dataclass(frozen=True, slots=True)
class Pending:
    """The argument of an `allow` or `ignore` that only a graph can turn into keys."""

    allows: bool
    selection: object = field(hash=False)


class UserCode:
    """An instance of a project's own Dagster subclass. It is compared by identity, and is not pickled."""

    __slots__ = ("instance",)

    def __init__(self, instance: object) -> None:
        self.instance = instance

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserCode) and self.instance is other.instance

    def __hash__(self) -> int:
        return id(self.instance)

    def __reduce__(self) -> tuple[object, ...]:
        return UserCode, (None,)


@dataclass(frozen=True, slots=True)
class Condition:
    op: Op
    children: tuple["Condition", ...] = ()
    label: str | None = None
    cron: str | None = None
    timezone: str | None = None
    lookback: timedelta | None = None
    tag_keys: tuple[str, ...] = ()
    tag_values: tuple[tuple[str, str], ...] = ()
    keys: tuple[str, ...] = ()
    allow: frozenset[str] | None = None
    """The only deps or checks that the operator looks at; None for all. An asset stands for its checks."""
    ignore: frozenset[str] = frozenset()
    pending: tuple[Pending, ...] = ()
    through_virtual: bool = False
    """Dagster's `resolve_through_virtual`: a virtual dep stands for its own deps."""
    name: str | None = None
    """What an `OPAQUE` node is, or the legacy rule that this node stands for."""
    blocking_only: bool = False
    """For `ANY_CHECKS` and `ALL_CHECKS`."""
    user_code: UserCode | None = None
    """What evaluates an `OPAQUE` node."""
    arguments: tuple[tuple[str, Any], ...] | None = None
    """Set for a legacy rule, which Dagster's evaluator runs in place of the node's op and children."""
    depth: int = field(init=False, repr=False, compare=False)
    size: int = field(init=False, repr=False, compare=False)
    _hash: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        depth = 1 + max((child.depth for child in self.children), default=0)
        size = 1 + sum(child.size for child in self.children)
        check_depth(depth)
        if size > MAX_NODES:
            raise ConditionError(f"The condition has more than {MAX_NODES:,} nodes. Write a smaller one.")
        object.__setattr__(self, "depth", depth)
        object.__setattr__(self, "size", size)
        # Trees key many caches, so the hash must not walk them.
        arguments = (self.cron, self.lookback, self.keys, self.allow, self.ignore, self.name)
        object.__setattr__(self, "_hash", hash((self.op, self.children, self.label, *arguments)))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        # String hashes differ between processes, so the stored one must not travel.
        return Condition, tuple(getattr(self, name) for name in self.__match_args__)

    def __and__(self, other: "Condition") -> "Condition":
        return self._join(Op.AND, other)

    def __or__(self, other: "Condition") -> "Condition":
        return self._join(Op.OR, other)

    def __invert__(self) -> "Condition":
        return Condition(Op.NOT, (self,))

    def _join(self, op: Op, other: "Condition") -> "Condition":
        return Condition(op, (*self._operands(op), *other._operands(op)))

    def _operands(self, op: Op) -> tuple["Condition", ...]:
        return self.children if self.op is op and self.label is None and self.name is None else (self,)

    def since(self, reset: "Condition") -> "Condition":
        return Condition(Op.SINCE, (self, reset))

    def newly_true(self) -> "Condition":
        return Condition(Op.NEWLY_TRUE, (self,))

    def with_label(self, label: str | None) -> "Condition":
        return replace(self, label=label)

    def with_children(self, children: Iterable["Condition"]) -> "Condition":
        new = tuple(children)
        return self if new == self.children else replace(self, children=new)

    def walk(self) -> Iterator["Condition"]:
        """This node and all below it, parents first."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))


NEVER = Condition(Op.OR)
ALWAYS = Condition(Op.AND)
