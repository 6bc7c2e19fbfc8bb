"""Conditions that keep Dagster's meaning on rivers.

What a condition becomes depends on the asset's partitions and on its deps, so ported code only records it.
The repository lowers them all when it is assembled.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, overload

import rivers as rs

from rivers_dagster.conditions import Condition, ConditionError, DagsterCondition, Op
from rivers_dagster.conditions.edit import resolve_selections, with_keys
from rivers_dagster.findings import Finding
from rivers_dagster.graph import Asset, Graph
from rivers_dagster.graph.calendars import is_calendar, with_calendars
from rivers_dagster.host.names import Names
from rivers_dagster.host.partitions.definitions import rivers_partitions
from rivers_dagster.host.partitions.mappings import edge_mapping
from rivers_dagster.lowering import Mode, lower_graph, summarize
from rivers_dagster.rivers_internals.conditions import read, write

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


Replacements = Mapping[str, rs.AutomationCondition] | None


class Choices(NamedTuple):
    mode: str = Mode.EXACT
    replacements: Replacements = None
    """From the label or name of a node to the rivers condition to put in its place."""
    stop_unsupported: bool = False

    def replacement_trees(self) -> dict[str, Condition]:
        given = self.replacements or {}
        if wrong := [name for name, each in given.items() if not isinstance(each, rs.AutomationCondition)]:
            raise ConditionError(f"The replacement for {wrong[0]!r} must be a rivers AutomationCondition.")
        return {name: read(each) for name, each in given.items()}


@dataclass(frozen=True)
class Conditions:
    by_asset: Mapping[str, rs.AutomationCondition]
    """For each asset that needs one."""
    findings: Sequence[Finding]
    """How they differ from Dagster's."""
    graph: Graph
    """With the calendars that they read."""
    stopped: frozenset[str] = frozenset()
    """The assets whose conditions rivers cannot evaluate."""

    def calendars(self) -> list[rs.Asset]:
        return [_calendar(asset) for key, asset in self.graph.assets.items() if is_calendar(key)]

    def calendar_deps(self, key: str) -> dict[str, rs.DepDef]:
        asset = self.graph.assets[key]
        return {
            dep.key: rs.AssetDef.dep(
                dep.key, edge_mapping(asset.partitions, self.graph.assets[dep.key].partitions, dep.mapping)
            )
            for dep in asset.deps
            if is_calendar(dep.key)
        }


def _calendar(asset: Asset) -> rs.Asset:
    assert asset.partitions
    return rs.Asset.external(
        name=asset.key,
        io_handler=rs.InMemoryIOHandler(),
        partitions_def=rivers_partitions(asset.partitions),
        group="rivers_dagster",
        metadata={"description": "Never runs. It shows the conditions below it which window is the latest."},
    )


def rivers_conditions(
    graph: Graph,
    resolve: Callable[[object], Iterable[str]] | None = None,
    choices: Choices | None = None,
    names: Names | None = None,
) -> Conditions:
    """`resolve` gives the keys of a pending selection."""
    if resolve is not None:
        written = {asset.condition for asset in graph.assets.values() if asset.condition}
        resolved = {tree: new for tree in written if (new := resolve_selections(tree, resolve)) != tree}
        assets = {
            key: replace(asset, condition=resolved[asset.condition]) if asset.condition in resolved else asset
            for key, asset in graph.assets.items()
        }
        graph = replace(graph, assets=assets)
    graph, choices = with_calendars(graph), choices or Choices()
    results = lower_graph(graph, Mode(choices.mode), choices.replacement_trees())
    errors = [f"{key}: {error}" for key, result in results.items() for error in result.errors]
    if errors and not choices.stop_unsupported:
        more = [f"and {len(errors) - _ERRORS_SHOWN} more"] if len(errors) > _ERRORS_SHOWN else []
        raise ConditionError(
            "\n".join(["These conditions cannot run on rivers.", *errors[:_ERRORS_SHOWN], *more])
        )
    name = (names or Names()).name
    trees = {key: write(with_keys(result.tree, name)) for key, result in results.items() if result.tree}
    return Conditions(trees, summarize(results), graph, frozenset(k for k in results if results[k].errors))
