"""A leaf that keeps rivers' meaning inside a Dagster tree. A custom Dagster condition evaluates it."""

from rivers_dagster.conditions.names import RIVERS_METHODS
from rivers_dagster.conditions.tree import Condition, Op

_PREFIX = "rivers."


def borrow(leaf: Condition) -> Condition:
    """A childless `SINCE_LAST_HANDLED` is true unless the root was requested on the previous tick."""
    return Condition(Op.OPAQUE, (leaf.with_label(None),), name=_PREFIX + RIVERS_METHODS[leaf.op])


def borrowed_leaf(node: Condition) -> Condition | None:
    is_borrowed = node.op is Op.OPAQUE and node.children and (node.name or "").startswith(_PREFIX)
    return node.children[0] if is_borrowed else None
