"""Read a condition's intent: its cron slots, and the parents that it waits for or follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

from rivers_dagster.conditions import Condition, Op

_UPDATES = (Op.NEWLY_UPDATED, Op.DATA_VERSION_CHANGED)
_PASS_THROUGH = (Op.SINCE, Op.SINCE_LAST_HANDLED, Op.NEWLY_TRUE)


class Slot(NamedTuple):
    cron: str
    timezone: str


@dataclass(frozen=True, slots=True)
class Intent:
    slots: tuple[Slot, ...] = ()
    """The crons without which the condition is never true. Empty if it has another way to be."""
    awaits: tuple[Condition, ...] = ()
    """Dep operators that need an update of every dep."""
    watches: tuple[Condition, ...] = ()
    """Dep operators that need an update of any dep."""
    fills_missing: bool = False
    latest_only: bool = False
    follows_code: bool = False
    builds_once: bool = False
    """It requests only what is missing."""


@lru_cache(maxsize=8192)
def intent_of(condition: Condition | None) -> Intent:
    if condition is None:
        return Intent()
    condition = without_retries(condition)
    triggers = list(_triggers(condition))
    on_updates = [node for node in triggers if any(inner.op in _UPDATES for inner in node.walk())]
    return Intent(
        slots=tuple(dict.fromkeys(slots_of(condition))),
        awaits=tuple(node for node in on_updates if node.op is Op.ALL_DEPS),
        watches=tuple(node for node in on_updates if node.op is Op.ANY_DEPS),
        fills_missing=any(node.op is Op.MISSING for node in triggers),
        latest_only=any(node.op is Op.IN_LATEST_TIME_WINDOW for node in operands(condition)),
        follows_code=any(node.op is Op.CODE_VERSION_CHANGED for node in triggers),
        builds_once=_requires_missing(condition),
    )


def without_retries(condition: Condition) -> Condition:
    """Drop the `|` branches that only repeat a failed run, which say nothing of the usual cadence."""
    branches = operands(condition, Op.OR)
    usual = [each for each in branches if all(term.op is not Op.EXECUTION_FAILED for term in operands(each))]
    return reduce(or_, usual) if 0 < len(usual) < len(branches) else condition


def _requires_missing(node: Condition) -> bool:
    if node.op in (Op.AND, Op.OR):
        return (any if node.op is Op.AND else all)(map(_requires_missing, node.children))
    return _requires_missing(node.children[0]) if node.op in _PASS_THROUGH else node.op is Op.MISSING


def operands(node: Condition, op: Op = Op.AND) -> list[Condition]:
    """The terms that `op` joins, however they are bracketed."""
    return [term for child in node.children for term in operands(child, op)] if node.op is op else [node]


def slots_of(node: Condition) -> list[Slot]:
    if node.op is Op.CRON_TICK_PASSED and node.cron:
        return [Slot(node.cron, node.timezone or "UTC")]
    if node.op is Op.SINCE and any(reset.cron for reset in _triggers(node.children[1])):
        return []  # From one cron until another: opening hours, not a slot.
    if node.op is Op.SINCE and node.children[1].op is Op.INITIAL_EVALUATION:
        return []  # Any time after the first tick.
    if node.op in _PASS_THROUGH:
        return slots_of(node.children[0])
    if node.op not in (Op.AND, Op.OR):
        return []
    found = [slots_of(child) for child in node.children]
    return [slot for slots in found for slot in slots] if node.op is Op.AND or all(found) else []


def _triggers(node: Condition) -> Iterator[Condition]:
    """The leaves and dep operators that help to make `node` true, as opposed to guards and resets."""
    if node.op in (Op.AND, Op.OR):
        for child in node.children:
            yield from _triggers(child)
    elif node.op in _PASS_THROUGH:
        yield from _triggers(node.children[0])
    elif node.op is not Op.NOT:
        yield node


def watched_parents(operators: Sequence[Condition], parents: Sequence[str]) -> list[str]:
    """The parents that pass the `allow` and `ignore` of any of these dep operators."""
    return [
        parent
        for parent in parents
        if any(
            parent not in each.ignore and (each.allow is None or parent in each.allow) for each in operators
        )
    ]


def retimed(node: Condition, old: str, new: str) -> Condition:
    children = tuple(retimed(child, old, new) for child in node.children)
    return replace(node, children=children, cron=new if node.cron == old else node.cron)
