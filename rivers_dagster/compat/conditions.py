"""Conditions that keep Dagster's meaning on rivers.

What a condition becomes depends on the asset's partitions and on its deps, so ported code only records it.
The repository lowers them all when it is assembled.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import overload

import rivers as rs

from rivers_dagster.conditions import Condition, ConditionError, DagsterCondition, Op
from rivers_dagster.conditions.edit import resolve_selections
from rivers_dagster.engines.rivers.conditions import read, write
from rivers_dagster.findings import Finding
from rivers_dagster.graph import Graph
from rivers_dagster.lowering import Mode, lower_graph, summarize

__all__ = ["DagsterCondition", "defer", "deferred", "rivers_conditions"]

_TAG = "rivers_dagster/deferred"
_ERRORS_SHOWN = 10
_numbers: dict[DagsterCondition, int] = {}
_conditions: list[DagsterCondition] = []


@overload
def defer(condition: None) -> None: ...
@overload
def defer(condition: DagsterCondition | rs.AutomationCondition) -> rs.AutomationCondition: ...
def defer(condition: DagsterCondition | rs.AutomationCondition | None) -> rs.AutomationCondition | None:
    """A stand-in that `rs.Asset` accepts, for `compat.repository` to replace. rivers' own pass through."""
    if not isinstance(condition, DagsterCondition):
        return condition
    if condition not in _numbers:
        _numbers[condition] = len(_conditions)
        _conditions.append(condition)
    holder = Condition(Op.LAST_RUN_HAS_TAGS, tag_values=((_TAG, str(_numbers[condition])),))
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
    return _conditions[int(dict(tree.tag_values)[_TAG])]


def rivers_conditions(
    graph: Graph, resolve: Callable[[object], Iterable[str]] | None = None, mode: Mode | str = Mode.EXACT
) -> tuple[dict[str, rs.AutomationCondition], list[Finding]]:
    """The condition for each asset that needs one, and how they differ from Dagster's.

    `resolve` gives the keys of a pending selection.
    """
    if resolve is not None:
        written = {asset.condition for asset in graph.assets.values() if asset.condition}
        resolved = {tree: new for tree in written if (new := resolve_selections(tree, resolve)) != tree}
        assets = {
            key: replace(asset, condition=resolved[asset.condition]) if asset.condition in resolved else asset
            for key, asset in graph.assets.items()
        }
        graph = replace(graph, assets=assets)
    results = lower_graph(graph, Mode(mode))
    errors = [f"{key}: {error}" for key, result in results.items() for error in result.errors]
    if errors:
        more = [f"and {len(errors) - _ERRORS_SHOWN} more"] if len(errors) > _ERRORS_SHOWN else []
        raise ConditionError(
            "\n".join(["These conditions cannot run on rivers.", *errors[:_ERRORS_SHOWN], *more])
        )
    return {key: write(result.tree) for key, result in results.items() if result.tree}, summarize(results)
