"""Rewrites of a tree that are the same for both engines."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from rivers_dagster.conditions.tree import ALWAYS, CHECK_OPS, DEP_OPS, NEVER, Condition, Op, Pending

# Dagster hands `allow` and `ignore` down through these, and not through `newly_true` or a dep operator.
_PASSES_FILTERS = frozenset({Op.AND, Op.OR, Op.NOT, Op.SINCE})


@lru_cache(maxsize=4096)
def unlabelled(tree: Condition) -> Condition:
    """The tree's structure, for comparisons. rivers' absent timezone is UTC."""
    timezone = (tree.timezone or "UTC") if tree.op is Op.CRON_TICK_PASSED else None
    return replace(tree, label=None, timezone=timezone, children=tuple(map(unlabelled, tree.children)))


def takes_filters(tree: Condition) -> bool:
    return tree.op in _PASSES_FILTERS or tree.op in DEP_OPS | CHECK_OPS


def edit_dep_operators(tree: Condition, edit: Callable[[Condition], Condition]) -> Condition:
    """Apply `edit` to the dep and check operators that Dagster's `allow` and `ignore` reach."""
    if tree.op in DEP_OPS or tree.op in CHECK_OPS:
        return edit(tree)
    if tree.op in _PASSES_FILTERS:
        return tree.with_children(edit_dep_operators(child, edit) for child in tree.children)
    return tree


def filtered(operator: Condition, selection: object, *, allows: bool) -> Condition:
    """Add to a dep operator's `allow` or `ignore`. Anything but plain keys is kept for later."""
    keys: Any = [selection] if isinstance(selection, str) else selection
    # By exact type, as Dagster's selections are tuples.
    if type(keys) not in (list, tuple, set, frozenset) or not all(isinstance(key, str) for key in keys):
        return replace(operator, pending=(*operator.pending, Pending(allows, selection)))
    if allows:
        return replace(operator, allow=(operator.allow or frozenset()).union(keys))
    return replace(operator, ignore=operator.ignore.union(keys))


def resolve_selections(tree: Condition, resolve: Callable[[object], Iterable[str]]) -> Condition:
    """Turn each pending selection into keys."""
    resolved = tree.with_children(resolve_selections(child, resolve) for child in tree.children)
    if not tree.pending:
        return resolved
    resolved = replace(resolved, pending=())
    for pending in tree.pending:
        resolved = filtered(resolved, frozenset(resolve(pending.selection)), allows=pending.allows)
    return resolved


def with_keys(tree: Condition, rename: Callable[[str], str]) -> Condition:
    """The tree with each asset that it names renamed."""
    return replace(
        tree,
        children=tuple(with_keys(child, rename) for child in tree.children),
        keys=tuple(map(rename, tree.keys)),
        allow=None if tree.allow is None else frozenset(map(rename, tree.allow)),
        ignore=frozenset(map(rename, tree.ignore)),
    )


def all_of(*operands: Condition) -> Condition:
    return _junction(operands, neutral=ALWAYS, deciding=NEVER)


def any_of(*operands: Condition) -> Condition:
    return _junction(operands, neutral=NEVER, deciding=ALWAYS)


def negated(operand: Condition) -> Condition:
    return NEVER if operand == ALWAYS else ALWAYS if operand == NEVER else ~operand


def _junction(operands: Iterable[Condition], neutral: Condition, deciding: Condition) -> Condition:
    kept = tuple(dict.fromkeys(operand for operand in operands if operand != neutral))
    if deciding in kept:
        return deciding
    return kept[0] if len(kept) == 1 else Condition(neutral.op, kept)
