"""A project's code locations: each set of definitions that no other takes in, with all that it reaches."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from rivers_codemods.to_rivers.analysis.reachability import closure, containers, contents
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.analysis.units import Unit


class Locations:
    def __init__(self, units: Iterable[Unit], outside: Collection[Unit]) -> None:
        self._units, self._outside = units, outside

    def beside(self, unit: Unit, others: list[Unit]) -> list[Unit]:
        """Those of `others` that share a location with the unit. If none is seen to, any may."""
        own = self._roots[unit]
        near = [one for one in others if not own.isdisjoint(self._roots[one])]
        return [*near, *(one for one in others if not self._roots[one])] if near else others

    @cached_property
    def _roots(self) -> dict[Unit, set[Unit]]:
        def takers(unit: Unit) -> list[Unit]:
            return [one for one in containers(unit) if one not in self._outside]

        making = (
            one for one in self._units if ValueKind.DEFINITIONS in one.makes and one not in self._outside
        )
        gathering = closure(making, takers)
        tops = [unit for unit in gathering if not takers(unit)]
        # Those that take one another in have no top, so each counts as one.
        roots: dict[Unit, set[Unit]] = defaultdict(set)
        for top in (*tops, *gathering - closure(tops, contents)):
            for unit in closure([top], contents):
                roots[unit].add(top)
        return roots
