"""The rules of Dagster's `AutoMaterializePolicy`, each as the nearest tree in Dagster's meaning.

A rule's node carries the rule's name, so that a translation can say that it is approximate.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from rivers_dagster.conditions.builder import tag_leaf
from rivers_dagster.conditions.tree import NEVER, Condition, Op

_MISSING = Condition(Op.MISSING)
_UPDATED = Condition(Op.NEWLY_UPDATED)
_WILL_RUN = Condition(Op.WILL_BE_REQUESTED)
_RUNNING = Condition(Op.RUN_IN_PROGRESS)
_LATEST = Condition(Op.IN_LATEST_TIME_WINDOW)
_HANDLED = (Condition(Op.NEWLY_REQUESTED) | _UPDATED).with_label("handled")
_UPDATED_ALONE = _UPDATED & ~Condition(Op.RAN_WITH_ROOT)

RATE_LIMIT = "discard_on_max_materializations_exceeded"


def _any_deps(operand: Condition) -> Condition:
    return Condition(Op.ANY_DEPS, (operand,))


def _tick(cron_schedule: str, timezone: str) -> Condition:
    return Condition(Op.CRON_TICK_PASSED, cron=cron_schedule, timezone=timezone)


def _on_parent_updated(updated_parent_filter: Any = None) -> Condition:
    tags: Mapping[str, str] | None = updated_parent_filter and updated_parent_filter.latest_run_required_tags
    updated = _UPDATED_ALONE & tag_leaf(Op.LAST_RUN_HAS_TAGS, (), tags.items()) if tags else _UPDATED_ALONE
    # An update outlives a request made just before it, which `handled` would swallow.
    return _any_deps(updated | _WILL_RUN).since(_HANDLED & ~_any_deps(updated))


def _on_cron(cron_schedule: str, timezone: str = "UTC", all_partitions: bool = False) -> Condition:
    tick = _tick(cron_schedule, timezone)
    due = tick.since(_HANDLED & ~tick)
    return due if all_partitions else _LATEST & due


def _not_all_updated_since_cron(cron_schedule: str, timezone: str = "UTC") -> Condition:
    return ~Condition(Op.ALL_DEPS, (_UPDATED.since(_tick(cron_schedule, timezone)) | _WILL_RUN,))


RULES: Mapping[str, Callable[..., Condition]] = {
    "materialize_on_missing": lambda: _MISSING.newly_true().since(_HANDLED),
    "materialize_on_parent_updated": _on_parent_updated,
    "materialize_on_cron": _on_cron,
    "materialize_on_required_for_freshness": lambda: NEVER,
    "skip_on_parent_missing": lambda: _any_deps(_MISSING & ~_WILL_RUN),
    "skip_on_parent_outdated": lambda: _any_deps(_RUNNING),
    "skip_on_not_all_parents_updated_since_cron": _not_all_updated_since_cron,
    "skip_on_required_but_nonexistent_parents": lambda: NEVER,
    "skip_on_backfill_in_progress": lambda all_partitions=False: Condition(Op.BACKFILL_IN_PROGRESS),
    "skip_on_run_in_progress": lambda: _RUNNING,
    RATE_LIMIT: lambda limit: ~_LATEST,
}
LAZY_RULES = (
    "materialize_on_required_for_freshness",
    "skip_on_parent_missing",
    "skip_on_parent_outdated",
    "skip_on_required_but_nonexistent_parents",
    "skip_on_backfill_in_progress",
)
EAGER_RULES = ("materialize_on_missing", "materialize_on_parent_updated", *LAZY_RULES)


def rule(name: str, **arguments: object) -> Condition:
    """A rule with no near tree is `OPAQUE`."""
    tree = RULES[name](**arguments) if name in RULES else Condition(Op.OPAQUE)
    return replace(tree, name=name, label=name)


@lru_cache(maxsize=4096)
def is_policy(tree: Condition) -> bool:
    return any(node.name in RULES for node in tree.walk())


def policy(rules: Iterable[str], limit: int | None) -> Condition:
    """A policy of rules that take no arguments."""
    nodes = {name: rule(name) for name in sorted(rules)}
    wanted = Condition(Op.OR, tuple(node for name, node in nodes.items() if name.startswith("materialize")))
    skipped = Condition(Op.OR, tuple(node for name, node in nodes.items() if name.startswith("skip")))
    return Condition(Op.AND, (wanted, ~skipped, *([~rule(RATE_LIMIT, limit=limit)] if limit else [])))
