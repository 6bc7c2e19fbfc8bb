"""Incremental evaluation of a dep operator: only the deps whose value may have changed are visited."""

from collections.abc import Callable, Collection, Sequence
from typing import Generic

from rivers_dagster.evaluation.records import R
from rivers_dagster.evaluation.scope import Scope
from rivers_dagster.partitions.links import Link

MANY = 4
"""With fewer deps than this, visiting them all is faster."""

Visit = Callable[[R, R, Link, int], int]
"""The operand's value on one dep. Takes the asset, the dep, their link, and the partitions in question."""


class FanIn(Generic[R]):
    """The cached operand values of one dep operator of one asset."""

    def __init__(
        self, asset: R, deps: Sequence[tuple[R, Link]], visit: Visit[R], scope: Scope[R], *, opaque: bool
    ) -> None:
        """An `opaque` operand may read the asset's own state without setting `scope.reads_root`."""
        self._asset, self._links, self._visit, self._scope = asset, dict(deps), visit, scope
        self._opaque = opaque
        self._values = dict.fromkeys(self._links, 0)
        self._counts = {0: len(self._links)}
        """How many deps have each value."""
        self._unsettled: list[R] = []
        self._reading_root: set[R] = set()
        self._as_of = -1
        self._context: tuple[int, int, bool] | None = None
        for dep in self._links:
            dep.followers.add(asset)

    def values(self, among: int) -> Collection[int]:
        """The distinct values of the operand."""
        asset, scope, counts = self._asset, self._scope, self._counts
        context = among, asset.space.listed, asset.initial
        is_void = context != self._context or asset.invalidated_at > self._as_of
        was_unsettled, due = scope.unsettled, self._links if is_void else self._changed()
        self._unsettled, self._as_of, self._context = [], scope.change, context
        for dep in due:
            scope.unsettled, scope.reads_root = False, self._opaque
            old, new = self._values[dep], self._visit(asset, dep, self._links[dep], among)
            if new != old:
                self._values[dep], counts[new] = new, counts.get(new, 0) + 1
                counts[old] -= 1
                if not counts[old]:
                    del counts[old]
            if scope.unsettled:
                self._unsettled.append(dep)
            if scope.reads_root:
                self._reading_root.add(dep)
        scope.unsettled = was_unsettled or bool(self._unsettled)
        return counts

    def _changed(self) -> set[R]:
        due = set(self._unsettled)
        if self._asset.changed_at > self._as_of:
            due, self._reading_root = due | self._reading_root, set()
        for dep in reversed(self._asset.changed_deps):
            if dep.changed_at <= self._as_of:
                break
            if dep in self._links:
                due.add(dep)
        return due
