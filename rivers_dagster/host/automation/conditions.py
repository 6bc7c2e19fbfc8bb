"""How ported source attaches a Dagster condition to a rivers asset.

`rs.Asset` takes only rivers' own conditions, so `defer` gives it a placeholder. The repository takes that off
again when it is assembled.
"""

from functools import cache
from typing import overload

import rivers as rs

from rivers_dagster.conditions import Condition, ConditionError, DagsterCondition, Op
from rivers_dagster.host.annotations import ByToken
from rivers_dagster.rivers_internals.conditions import read, write

__all__ = ["DagsterCondition", "defer", "deferred"]

_TAG = "rivers_dagster/deferred"
_conditions = ByToken[DagsterCondition]()
_token_of = cache(_conditions.token)


@overload
def defer(condition: None) -> None: ...
@overload
def defer(condition: DagsterCondition | rs.AutomationCondition) -> rs.AutomationCondition: ...
def defer(condition: DagsterCondition | rs.AutomationCondition | None) -> rs.AutomationCondition | None:
    """A stand-in that `rs.Asset` accepts, for `compat.repository` to replace. rivers' own pass through."""
    if not isinstance(condition, DagsterCondition):
        return condition
    holder = Condition(Op.LAST_RUN_HAS_TAGS, tag_values=((_TAG, _token_of(condition)),))
    return write(holder.with_label("not yet assembled by compat.repository"))


def deferred(condition: rs.AutomationCondition | None) -> DagsterCondition | None:
    """The condition that `defer` was given. None for any other."""
    if condition is None:
        return None
    tree = read(condition)
    if not any(_TAG in dict(node.tag_values) for node in tree.walk()):
        return None
    if tree.children:
        raise ConditionError(
            "defer() must wrap the whole condition. Combine the parts first, then defer them."
        )
    return _conditions.get(dict(tree.tag_values)[_TAG])
