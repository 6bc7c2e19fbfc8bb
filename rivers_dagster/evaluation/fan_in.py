"""A dep operator over many deps, which evaluates its operand again only on those that have changed."""

from collections.abc import Callable, Sequence
from typing import Generic

from rivers_dagster.evaluation.records import R
from rivers_dagster.evaluation.scope import Scope
from rivers_dagster.partitions.links import Link

MANY = 4

Visit = Callable[[R, R, Link, int], int]
"""The operand's value on one dep. Takes the asset, the dep, their link, and the partitions in question."""


class FanIn(Generic[R]):
    """One operator of one asset's tree."""

    __slots__ = ("_among", "_as_of", "_asset", "_links", "_scope", "_unsettled", "_values", "_visit")

    def __init__(self, asset: R, deps: Sequence[tuple[R, Link]], visit: Visit[R], scope: Scope[R]) -> None:
        self._asset, self._links, self._visit, self._scope = asset, dict(deps), visit, scope
        self._values: dict[R, int] = {}
        self._unsettled: list[R] = []
        self._as_of = -1
        self._among = 0
        for dep in self._links:
            dep.followers.add(asset)

    def values(self, among: int) -> set[int]:
        asset, scope, links = self._asset, self._scope, self._links
        was_unsettled, due = scope.unsettled, self._due(among)
        self._unsettled, self._as_of, self._among = [], scope.change, among
        for dep in due:
            scope.unsettled = False
            self._values[dep] = self._visit(asset, dep, links[dep], among)
            if scope.unsettled:
                self._unsettled.append(dep)
        scope.unsettled = was_unsettled or bool(self._unsettled)
        return set(self._values.values())

    def _due(self, among: int) -> dict[R, Link] | set[R]:
        if self._asset.changed_at > self._as_of or among != self._among:
            return self._links
        due = set(self._unsettled)
        for dep in reversed(self._asset.changed_deps):
            if dep.changed_at <= self._as_of:
                break
            if dep in self._links:
                due.add(dep)
        return due
