"""rivers' `AutomationCondition` methods, as builders of the neutral tree."""

import math
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Self

from rivers_dagster import cron
from rivers_dagster.conditions.builder import Builder
from rivers_dagster.conditions.names import rivers_description, rivers_name
from rivers_dagster.conditions.tree import DEP_OPS, Condition, ConditionError, Op
from rivers_dagster.engine import Engine

Keys = Iterable[str] | None
Pairs = Iterable[tuple[str, str]] | None

_KEPT_LABELS = {"any_deps_missing", "any_deps_in_progress", "any_deps_updated", "all_deps_updated_since_cron"}


class RiversCondition(Builder):
    """An automation condition that means what it means in rivers."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<RiversCondition {self.label or self.description}>"

    @property
    def description(self) -> str:
        return rivers_description(_inner(self.tree))

    @classmethod
    def _over(cls, operator: Condition) -> Self:
        return cls(operator.with_children(map(_inner, operator.children)))

    @classmethod
    def eager(cls) -> Self:
        return (
            (cls.missing().newly_true() | cls.any_deps_updated()).since_last_handled()
            & ~cls.any_deps_missing()
            & ~cls.any_deps_in_progress()
            & ~cls.in_flight()
            & ~cls.execution_failed()
        ).with_label("eager")

    @classmethod
    def on_cron(cls, cron_schedule: str, timezone: str | None = None) -> Self:
        tick = cls.cron_tick_passed(cron_schedule, timezone)
        zone = f", tz='{timezone}'" if timezone else ""
        return (
            tick.since((cls.newly_requested() | cls.newly_updated()) & ~tick)
            & cls.all_deps_updated_since_cron(cron_schedule, timezone)
            & ~cls.in_flight()
        ).with_label(f"on_cron('{cron_schedule}'{zone})")

    @classmethod
    def on_missing(cls) -> Self:
        newly_missing = cls.missing().newly_true().since_last_handled()
        return (newly_missing & ~cls.any_deps_missing() & ~cls.execution_failed()).with_label("on_missing")

    @classmethod
    def in_flight(cls) -> Self:
        return (cls.in_progress() | cls.backfill_in_progress()).with_label("in_flight")

    @classmethod
    def any_deps_updated(cls) -> Self:
        updated = (cls.newly_updated() & ~cls.last_run_includes_target()) | cls.will_be_requested()
        return cls.any_deps_match(updated).with_label("any_deps_updated")

    @classmethod
    def any_deps_in_progress(cls) -> Self:
        return cls.any_deps_match(cls.in_progress()).with_label("any_deps_in_progress")

    @classmethod
    def all_deps_updated_since_cron(cls, cron_schedule: str, timezone: str | None = None) -> Self:
        updated = cls.newly_updated().since(cls.cron_tick_passed(cron_schedule, timezone))
        return cls.all_deps_match(updated | cls.will_be_requested()).with_label("all_deps_updated_since_cron")

    @classmethod
    def in_progress(cls) -> Self:
        return cls(Condition(Op.RUN_IN_PROGRESS))

    @classmethod
    def last_run_includes_target(cls) -> Self:
        return cls(Condition(Op.RAN_WITH_ROOT))

    @classmethod
    def cron_tick_passed(cls, cron_schedule: str, timezone: str | None = None) -> Self:
        cron.parse(cron_schedule, Engine.RIVERS)
        cron.zone(timezone)
        return cls(Condition(Op.CRON_TICK_PASSED, cron=cron_schedule, timezone=timezone))

    @classmethod
    def in_latest_time_window(cls, lookback_delta: float | None = None) -> Self:
        if lookback_delta is not None and not 0 < lookback_delta < math.inf:
            raise ConditionError(
                f"lookback_delta must be a positive number of seconds, not {lookback_delta}."
            )
        lookback = timedelta(seconds=lookback_delta) if lookback_delta else None
        return cls(Condition(Op.IN_LATEST_TIME_WINDOW, lookback=lookback))

    @classmethod
    def _tags(cls, op: Op, keys: Keys, values: Pairs) -> Self:
        if not keys and not values:
            raise ConditionError("A tag condition needs at least one of tag_keys and tag_values.")
        return super()._tags(op, keys, values)

    @classmethod
    def last_executed_with_tags(cls, *, tag_keys: Keys = None, tag_values: Pairs = None) -> Self:
        return cls._tags(Op.LAST_RUN_HAS_TAGS, tag_keys, tag_values)

    @classmethod
    def has_run_with_tags(cls, *, tag_keys: Keys = None, tag_values: Pairs = None) -> Self:
        return cls._tags(Op.ANY_NEW_RUN_HAS_TAGS, tag_keys, tag_values)

    @classmethod
    def all_runs_have_tags(cls, *, tag_keys: Keys = None, tag_values: Pairs = None) -> Self:
        return cls._tags(Op.ALL_NEW_RUNS_HAVE_TAGS, tag_keys, tag_values)

    def since_last_handled(self) -> Self:
        return self._over(Condition(Op.SINCE_LAST_HANDLED, (self.tree,)))

    def on_selected(self, keys: str | Iterable[str]) -> Self:
        names = (keys,) if isinstance(keys, str) else tuple(keys)
        if not names:
            raise ConditionError("on_selected() needs at least one asset key.")
        return self._over(Condition(Op.ON_ASSETS, (self.tree,), keys=names))

    def without(self, condition: Self | str) -> Self:
        """As in rivers, this does nothing if no operand matches."""
        if self.tree.op is not Op.AND:
            return self
        matches = self._matcher(condition)
        kept = [child for child in self.tree.children if not matches(child)]
        if not kept:
            raise ConditionError("without() removed every operand, which would fire on every tick.")
        return type(self)(self.tree.with_children(kept))

    def replace(self, old: Self | str, new: Self) -> Self:
        matches, substitute = self._matcher(old), _inner(self._tree_of(new))

        def visit(node: Condition) -> Condition:
            return substitute if matches(node) else node.with_children(map(visit, node.children))

        replaced = visit(_inner(self.tree))
        return type(self)(replaced.with_label(self.label or replaced.label))

    def _matcher(self, wanted: Self | str) -> Callable[[Condition], bool]:
        if isinstance(wanted, str):
            return lambda node: wanted in (rivers_description(node), rivers_name(node))
        tree = _inner(self._tree_of(wanted))
        return lambda node: node == tree


def _inner(tree: Condition) -> Condition:
    """rivers forgets an operand's label, but for those of its own dep presets."""
    if tree.label is None or (tree.op in DEP_OPS and tree.label in _KEPT_LABELS):
        return tree
    return tree.with_label(None)
