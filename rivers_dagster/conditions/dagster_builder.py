"""Dagster's `AutomationCondition` methods, as builders of the neutral tree."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Self

from rivers_dagster import cron
from rivers_dagster.conditions import legacy
from rivers_dagster.conditions.builder import Builder
from rivers_dagster.conditions.edit import edit_dep_operators, filtered, takes_filters
from rivers_dagster.conditions.names import dagster_name
from rivers_dagster.conditions.tree import (
    CHECK_OPS,
    DEP_OPS,
    FRESHNESS_OPS,
    TAG_OPS,
    Condition,
    ConditionError,
    Op,
)
from rivers_dagster.engine import Engine

Tags = Mapping[str, str] | None

ANY_JOB_ROOTS = "ANY_JOB_ROOT_ASSETS_MATCH"
ALL_JOB_ROOTS = "ALL_JOB_ROOT_ASSETS_MATCH"


class DagsterCondition(Builder):
    """An automation condition that means what it means in Dagster."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<DagsterCondition {self.label or dagster_name(self.tree)}>"

    @classmethod
    def eager(cls) -> Self:
        return (
            cls.in_latest_time_window()
            & (cls.newly_missing() | cls.any_deps_updated()).since_last_handled()
            & ~cls.any_deps_missing()
            & ~cls.any_deps_in_progress()
            & ~cls.in_progress()
        ).with_label("eager")

    @classmethod
    def on_cron(cls, cron_schedule: str, cron_timezone: str = "UTC") -> Self:
        return (
            cls.in_latest_time_window()
            & cls.cron_tick_passed(cron_schedule, cron_timezone).since_last_handled()
            & cls.all_deps_updated_since_cron(cron_schedule, cron_timezone)
        ).with_label(f"on_cron({cron_schedule}, {cron_timezone})")

    @classmethod
    def on_missing(cls) -> Self:
        return (
            cls.in_latest_time_window()
            & cls.missing().newly_true().since_last_handled().with_label("missing_since_last_handled")
            & ~cls.any_deps_missing()
        ).with_label("on_missing")

    @classmethod
    def legacy_eager(cls, max_materializations_per_minute: int | None = 1) -> Self:
        """Dagster's `AutoMaterializePolicy.eager()`."""
        return cls(legacy.policy(legacy.EAGER_RULES, max_materializations_per_minute))

    @classmethod
    def legacy_lazy(cls, max_materializations_per_minute: int | None = 1) -> Self:
        """Dagster's `AutoMaterializePolicy.lazy()`."""
        return cls(legacy.policy(legacy.LAZY_RULES, max_materializations_per_minute))

    @classmethod
    def newly_missing(cls) -> Self:
        return cls.missing().newly_true().with_label("newly_missing")

    @classmethod
    def in_progress(cls) -> Self:
        return (cls.run_in_progress() | cls.backfill_in_progress()).with_label("in_progress")

    @classmethod
    def any_deps_updated(cls) -> Self:
        alone = (cls.newly_updated() & ~cls.executed_with_root_target()).with_label(
            "newly_updated_without_root"
        )
        return cls.any_deps_match(alone | cls.will_be_requested()).with_label("any_deps_updated")

    @classmethod
    def any_deps_in_progress(cls) -> Self:
        return cls.any_deps_match(cls.in_progress()).with_label("any_deps_in_progress")

    @classmethod
    def all_deps_updated_since_cron(cls, cron_schedule: str, cron_timezone: str = "UTC") -> Self:
        updated = cls.newly_updated().since(cls.cron_tick_passed(cron_schedule, cron_timezone))
        label = f"all_deps_updated_since_cron({cron_schedule}, {cron_timezone})"
        return cls.all_deps_match(updated | cls.will_be_requested()).with_label(label)

    @classmethod
    def asset_matches(cls, key: str | Sequence[str], condition: Self) -> Self:
        name = key if isinstance(key, str) else "/".join(key)
        return cls(Condition(Op.ON_ASSETS, (cls._tree_of(condition),), keys=(name,)))

    @classmethod
    def any_downstream_conditions(cls) -> Self:
        return cls(Condition(Op.ANY_DOWNSTREAM))

    @classmethod
    def run_in_progress(cls) -> Self:
        return cls(Condition(Op.RUN_IN_PROGRESS))

    @classmethod
    def executed_with_root_target(cls) -> Self:
        return cls(Condition(Op.RAN_WITH_ROOT))

    @classmethod
    def cron_tick_passed(cls, cron_schedule: str, cron_timezone: str = "UTC") -> Self:
        cron.parse(cron_schedule, Engine.DAGSTER)
        return cls(Condition(Op.CRON_TICK_PASSED, cron=cron_schedule, timezone=cron_timezone))

    @classmethod
    def in_latest_time_window(cls, lookback_delta: timedelta | None = None) -> Self:
        return cls(Condition(Op.IN_LATEST_TIME_WINDOW, lookback=lookback_delta or None))

    @classmethod
    def executed_with_tags(cls, *, tag_keys: Iterable[str] | None = None, tag_values: Tags = None) -> Self:
        return cls._tags(Op.LAST_RUN_HAS_TAGS, tag_keys, (tag_values or {}).items())

    @classmethod
    def any_new_update_has_run_tags(
        cls, *, tag_keys: Iterable[str] | None = None, tag_values: Tags = None
    ) -> Self:
        return cls._tags(Op.ANY_NEW_RUN_HAS_TAGS, tag_keys, (tag_values or {}).items())

    @classmethod
    def all_new_updates_have_run_tags(
        cls, *, tag_keys: Iterable[str] | None = None, tag_values: Tags = None
    ) -> Self:
        return cls._tags(Op.ALL_NEW_RUNS_HAVE_TAGS, tag_keys, (tag_values or {}).items())

    @classmethod
    def check_passed(cls) -> Self:
        return cls(Condition(Op.CHECK_PASSED))

    @classmethod
    def check_failed(cls) -> Self:
        return cls(Condition(Op.CHECK_FAILED))

    @classmethod
    def any_checks_match(cls, condition: Self, blocking_only: bool = False) -> Self:
        return cls(Condition(Op.ANY_CHECKS, (cls._tree_of(condition),), blocking_only=blocking_only))

    @classmethod
    def all_checks_match(cls, condition: Self, blocking_only: bool = False) -> Self:
        return cls(Condition(Op.ALL_CHECKS, (cls._tree_of(condition),), blocking_only=blocking_only))

    @classmethod
    def all_deps_blocking_checks_passed(cls) -> Self:
        passed = cls.all_checks_match(cls.check_passed() | cls.will_be_requested(), blocking_only=True)
        labelled = passed.with_label("all_blocking_checks_passed")
        return cls.all_deps_match(labelled).with_label("all_deps_blocking_checks_passed")

    @classmethod
    def freshness_passed(cls) -> Self:
        return cls(Condition(Op.FRESHNESS_PASSED, label="freshness_passed"))

    @classmethod
    def freshness_warned(cls) -> Self:
        return cls(Condition(Op.FRESHNESS_WARNED, label="freshness_warned"))

    @classmethod
    def freshness_failed(cls) -> Self:
        return cls(Condition(Op.FRESHNESS_FAILED, label="freshness_failed"))

    @classmethod
    def _on_job_roots(cls, name: str, condition: Self) -> Self:
        label = f"{name.lower()}({condition.label or dagster_name(condition.tree)})"
        return cls(Condition(Op.OPAQUE, (condition.tree,), label, name=name))

    @classmethod
    def any_job_root_assets_match(cls, condition: Self) -> Self:
        return cls._on_job_roots(ANY_JOB_ROOTS, condition)

    @classmethod
    def all_job_root_assets_match(cls, condition: Self) -> Self:
        return cls._on_job_roots(ALL_JOB_ROOTS, condition)

    def since_last_handled(self) -> Self:
        handled = self.newly_requested() | self.newly_updated() | self.initial_evaluation()
        return self.since(handled.with_label("handled"))

    def get_label(self) -> str | None:
        return self.label

    def allow(self, selection: object) -> Self:
        """Look only at these deps: keys, or a selection that is resolved once the graph is known."""
        return self._edit_deps("allow", lambda operator: filtered(operator, selection, allows=True))

    def ignore(self, selection: object) -> Self:
        return self._edit_deps("ignore", lambda operator: filtered(operator, selection, allows=False))

    def resolve_through_virtual(self, value: bool = True) -> Self:
        return self._edit_deps(
            "resolve_through_virtual",
            lambda node: replace(node, through_virtual=value and node.op in DEP_OPS),
        )

    def _edit_deps(self, method: str, edit: Callable[[Condition], Condition]) -> Self:
        if not takes_filters(self.tree):
            raise ConditionError(
                f"{dagster_name(self.tree)} has no {method}(). Call it on the condition that looks at deps."
            )
        return type(self)(edit_dep_operators(self.tree, edit))

    def without(self, condition: Self) -> Self:
        unwanted = _as_compared(self._tree_of(condition))
        kept = [child for child in self.tree.children if _as_compared(child) != unwanted]
        if self.tree.op is not Op.AND or len(kept) == len(self.tree.children):
            raise ConditionError(f"without(): {condition!r} is not an operand of {self!r}.")
        if len(kept) < 2:
            raise ConditionError("without() must leave two operands. Write the remaining one by itself.")
        return type(self)(self.tree.with_children(kept))

    def replace(self, old: Self | str, new: Self) -> Self:
        wanted = old if isinstance(old, str) else _as_compared(self._tree_of(old))
        substitute = self._tree_of(new)

        def visit(node: Condition) -> Condition:
            if wanted in (_as_compared(node), node.label, dagster_name(node)):
                return substitute
            is_closed = node.op is Op.NEWLY_TRUE or node.op in CHECK_OPS
            return node if is_closed else node.with_children(map(visit, node.children))

        return type(self)(visit(self.tree))


_SAME_FIELDS = {
    Op.OR: Op.AND,
    Op.NEWLY_TRUE: Op.NOT,
    Op.ALL_DEPS: Op.ANY_DEPS,
    Op.ALL_CHECKS: Op.ANY_CHECKS,
} | dict.fromkeys(TAG_OPS, Op.LAST_RUN_HAS_TAGS)
_OWN_FIELDS = {Op.AND, Op.CRON_TICK_PASSED, Op.IN_LATEST_TIME_WINDOW, Op.OPAQUE}
_OWN_FIELDS |= {Op.CHECK_PASSED, Op.CHECK_FAILED, *FRESHNESS_OPS}


def _as_compared(node: Condition) -> Condition:
    """What Dagster's `==` sees: a node's fields, and not its class.

    So `replace(missing(), x)` replaces every leaf that has no arguments, and ported code must do the same.
    """
    op = _SAME_FIELDS.get(node.op, node.op if node.children or node.op in _OWN_FIELDS else Op.MISSING)
    return replace(node, op=op, children=tuple(map(_as_compared, node.children)))
