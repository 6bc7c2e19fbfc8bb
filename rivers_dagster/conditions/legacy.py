"""The rules of Dagster's `AutoMaterializePolicy`, as nodes of a condition.

A rule's node carries the rule's name and arguments, by which Dagster's evaluator runs it. Its op and children
are the nearest condition, which only a translation to rivers' own conditions uses.
"""

import inspect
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
_OPAQUE = Condition(Op.OPAQUE)
_HANDLED = (Condition(Op.NEWLY_REQUESTED) | _UPDATED).with_label("handled")
_UPDATED_ALONE = _UPDATED & ~Condition(Op.RAN_WITH_ROOT)

RATE_LIMIT = "discard_on_max_materializations_exceeded"
AUTO_OBSERVE = "auto_observe"
"""No rule in Dagster, but evaluated like one: an observable asset's `auto_observe_interval_minutes`."""


def _any_deps(operand: Condition) -> Condition:
    return Condition(Op.ANY_DEPS, (operand,))


def _tick(cron_schedule: str, timezone: str) -> Condition:
    return Condition(Op.CRON_TICK_PASSED, cron=cron_schedule, timezone=timezone)


def _on_parent_updated(updated_parent_filter: Iterable[tuple[str, str]] | None = None) -> Condition:
    tags = updated_parent_filter
    updated = _UPDATED_ALONE & tag_leaf(Op.LAST_RUN_HAS_TAGS, (), tags) if tags else _UPDATED_ALONE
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
    "skip_on_not_all_parents_updated": lambda require_update_for_all_parent_partitions=False: _OPAQUE,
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


def rule(name: str, **given: Any) -> Condition:
    """A rule with no near tree is `OPAQUE`. One that is not known has no arguments either."""
    if name not in RULES:
        return replace(_OPAQUE, name=name, label=name)
    if wanted := given.get("updated_parent_filter"):
        given["updated_parent_filter"] = (
            tuple(sorted((wanted.latest_run_required_tags or {}).items())) or None
        )
    bound = inspect.signature(RULES[name]).bind(**given)
    bound.apply_defaults()
    return replace(RULES[name](**given), name=name, label=name, arguments=tuple(bound.arguments.items()))


def auto_observe(minutes: float) -> Condition:
    label = f"auto_observe_interval_minutes={minutes:g}"
    return replace(_OPAQUE, name=AUTO_OBSERVE, label=label, arguments=(("minutes", minutes),))


def spelled(tree: Condition) -> str:
    """A policy as source, or as its rules where it is no preset."""
    if tree.name == AUTO_OBSERVE:
        return str(tree.label)
    rules = [node for node in tree.walk() if node.arguments is not None]
    limit = next((dict(node.arguments or ())["limit"] for node in rules if node.name == RATE_LIMIT), None)
    options = [] if limit == 1 else [f"max_materializations_per_minute={limit}"]
    for preset, names in (("eager", EAGER_RULES), ("lazy", LAZY_RULES)):
        if tree == policy(names, limit):
            return f"AutoMaterializePolicy.{preset}({''.join(options)})"
    calls = (
        f"{node.name}({', '.join(f'{name}={value!r}' for name, value in node.arguments or () if value)})"
        for node in rules
        if node.name != RATE_LIMIT
    )
    return f"AutoMaterializePolicy({', '.join(['{' + ', '.join(calls) + '}', *options])})"


@lru_cache(maxsize=4096)
def is_policy(tree: Condition) -> bool:
    return any(node.name in RULES or node.arguments is not None for node in tree.walk())


def policy(rules: Iterable[str], limit: int | None) -> Condition:
    """A policy of rules that take no arguments."""
    nodes = {name: rule(name) for name in sorted(rules)}
    wanted = Condition(Op.OR, tuple(node for name, node in nodes.items() if name.startswith("materialize")))
    skipped = Condition(Op.OR, tuple(node for name, node in nodes.items() if name.startswith("skip")))
    return Condition(Op.AND, (wanted, ~skipped, *([~rule(RATE_LIMIT, limit=limit)] if limit else [])))
