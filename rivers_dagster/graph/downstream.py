"""The conditions that Dagster's `any_downstream_conditions()` stands for."""

from functools import cached_property

from rivers_dagster.conditions import NEVER, Condition, Op
from rivers_dagster.conditions.edit import all_of, any_of
from rivers_dagster.conditions.legacy import is_policy
from rivers_dagster.graph import Graph


class Downstream:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def __call__(self, key: str) -> tuple[Condition, ...]:
        return tuple(self._by_asset[key])

    @cached_property
    def _by_asset(self) -> dict[str, dict[Condition, None]]:
        found: dict[str, dict[Condition, None]] = {}
        for key in reversed(self.graph.order):
            found[key] = {}
            for child in self.graph.children[key]:
                condition = self.graph.assets[child].condition
                # Dagster passes over a legacy policy.
                if condition and not is_policy(condition):
                    found[key][_own_part(condition)] = None
                found[key].update(found[child])
        return found


def _own_part(node: Condition) -> Condition:
    """A descendant's `any_downstream_conditions()` adds nothing, as its descendants are this asset's too."""
    if node.op is Op.ANY_DOWNSTREAM:
        return NEVER
    lowered = node.with_children(map(_own_part, node.children))
    if lowered is node or node.op not in (Op.AND, Op.OR):
        return lowered
    return (all_of if node.op is Op.AND else any_of)(*lowered.children)
