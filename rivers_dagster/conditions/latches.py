"""Two habits of Dagster's latches: ties go by timestamp, and look-alike nodes share a memory."""

from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache
from itertools import count

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.edit import unlabelled
from rivers_dagster.conditions.names import dagster_name
from rivers_dagster.conditions.tree import CHECK_OPS, DEP_OPS

LATCHES = frozenset({Op.SINCE, Op.NEWLY_TRUE})
_STAMPED = frozenset({Op.NEWLY_UPDATED, Op.NEWLY_REQUESTED, Op.CRON_TICK_PASSED})
_PASSES_STAMP = frozenset({Op.SINCE, Op.ANY_DEPS, Op.ON_ASSETS})
_ALL_OF_HISTORY = timedelta(days=36500)


def stamp(node: Condition) -> Op | None:
    """The leaf whose timestamp Dagster gives this node, if any."""
    while node.op in _PASSES_STAMP:
        node = node.children[0]
    return node.op if node.op in _STAMPED else None


def stamped_now(node: Condition) -> Condition:
    """True where `node` has a timestamp on this tick. A latch has one only while its trigger fires."""
    if node.op is Op.SINCE:
        return stamped_now(node.children[0])
    return node.with_children(map(stamped_now, node.children))


def _signature(node: Condition) -> object:
    """What Dagster's id for a node is made of. A latch's covers its children's names, and no more."""
    return (node.op, *map(_signature, node.children)) if node.op in LATCHES else dagster_name(node)


def _latches(node: Condition, depth: int = 0) -> Iterator[tuple[tuple[bool, object], Condition]]:
    """Each latch under its id. Any two nodes below dep operators may meet on one asset."""
    if node.op in LATCHES:
        yield (depth > 0, _signature(node)), unlabelled(node)
    for child in node.children:
        yield from _latches(child, depth + (node.op in DEP_OPS | CHECK_OPS or node.op is Op.ON_ASSETS))


@lru_cache(maxsize=4096)
def shares_memory(tree: Condition) -> bool:
    first: dict[object, Condition] = {}
    return any(first.setdefault(key, latch) != latch for key, latch in _latches(tree))


def separated(tree: Condition) -> Condition:
    """The same tree, with a Dagster id of its own for each latch."""
    numbers = count(1)

    def visit(node: Condition) -> Condition:
        children = [visit(child) for child in node.children]
        if node.op in LATCHES:
            # The window is always true, so this latch equals the child. The lookback is part of its name.
            always = Condition(
                Op.IN_LATEST_TIME_WINDOW, lookback=_ALL_OF_HISTORY + timedelta(0, next(numbers))
            )
            children[0] = always.since(~children[0])
        return node.with_children(children)

    return visit(tree) if shares_memory(tree) else tree
