"""One tree shape for both engines' conditions.

A tree records what was written, with presets expanded. What a node *means* depends on the engine that
evaluates it: `NEWLY_UPDATED` on a dep is a pulse in Dagster and a level in rivers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum, auto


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
    OPAQUE = auto()
    """A check, a freshness rule or a user's subclass, known only by `name`."""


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
    """The only deps that `ANY_DEPS` or `ALL_DEPS` looks at; None for all of them."""
    ignore: frozenset[str] = frozenset()
    name: str | None = None

    def __and__(self, other: "Condition") -> "Condition":
        return self._join(Op.AND, other)

    def __or__(self, other: "Condition") -> "Condition":
        return self._join(Op.OR, other)

    def __invert__(self) -> "Condition":
        return Condition(Op.NOT, (self,))

    def _join(self, op: Op, other: "Condition") -> "Condition":
        left = self.children if self.op is op and self.label is None else (self,)
        return Condition(op, (*left, other))

    def since(self, reset: "Condition") -> "Condition":
        return Condition(Op.SINCE, (self, reset))

    def newly_true(self) -> "Condition":
        return Condition(Op.NEWLY_TRUE, (self,))

    def with_label(self, label: str | None) -> "Condition":
        return replace(self, label=label)

    def walk(self) -> Iterator["Condition"]:
        """This node and all below it, parents first."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))
