"""The partitions of every definition that an evaluator meets, kept in step with its clock."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from math import inf
from typing import cast

from rivers_dagster.engine import Engine
from rivers_dagster.graph import DynamicKeys, MultiKeys, PartitionMapping, Partitions, StaticKeys, TimeWindows
from rivers_dagster.graph.partitions import KeyMapping
from rivers_dagster.partitions.links import Link, link, link_by_user_code
from rivers_dagster.partitions.spaces import Keys, Product, Space, check_growth
from rivers_dagster.partitions.windows import Windows


class Catalog:
    def __init__(
        self,
        engine: Engine,
        start: float,
        end: float,
        dynamic: Mapping[str, Sequence[str]],
        is_live: bool = False,
    ) -> None:
        """`dynamic` has every key that each dynamic definition will ever be given.

        A live catalog may grow without limit, and calls the project's own mapping classes.
        """
        self._engine, self._now, self._end, self._dynamic = engine, start, end, dynamic
        self._is_live = is_live
        self._spaces: dict[Partitions | None, Space] = {None: Space()}
        self._by_identity: dict[int, tuple[Partitions | None, Space]] = {}
        self._links: dict[tuple[PartitionMapping | None, Space, Space], Link] = {}
        self._changed: set[Space] = set()
        self.due = inf
        """When `advance` next has work to do."""

    def space(self, partitions: Partitions | None) -> Space:
        # Hashing a static definition walks all its keys, and assets mostly share one object.
        if id(partitions) not in self._by_identity:
            if partitions not in self._spaces:
                self._spaces[partitions] = self._build(partitions)
                self._refresh(self._spaces[partitions])
            self._by_identity[id(partitions)] = partitions, self._spaces[partitions]
        return self._by_identity[id(partitions)][1]

    def _build(self, partitions: Partitions | None) -> Space:
        match partitions:
            case TimeWindows():
                windows = Windows(partitions, self._engine, self._now, self._end)
                check_growth(0 if self._is_live else windows.growth)
                return windows
            case StaticKeys(keys):
                return Keys(keys, dynamic=False)
            case DynamicKeys(name):
                check_growth(0 if self._is_live else len(self._dynamic.get(name, ())))
                return Keys(self._dynamic.get(name, ()), dynamic=True)
        assert isinstance(partitions, MultiKeys)
        # With time first, recent partitions have low bits here too.
        ordered = sorted(partitions.dimensions, key=lambda each: not isinstance(each[1], TimeWindows))
        return Product([(name, self.space(each)) for name, each in ordered])

    def link(self, mapping: PartitionMapping | None, own: Space, dep: Space) -> Link:
        if self._is_live and mapping and mapping.user_code and mapping.user_code.instance:
            by_keys = cast(KeyMapping, mapping.user_code.instance).with_dynamic_keys(
                cache(self._dynamic_keys)
            )
            return link_by_user_code(by_keys, own, dep)
        if (mapping, own, dep) not in self._links:
            self._links[mapping, own, dep] = link(mapping, own, dep, self._engine)
        return self._links[mapping, own, dep]

    def _dynamic_keys(self, name: str) -> list[str]:
        """A live catalog is built anew when these change."""
        space = self.space(DynamicKeys(name))
        return space.keys(space.listed)

    def set_keys(self, name: str, keys: Sequence[str], *, exist: bool) -> None:
        space = self.space(DynamicKeys(name))
        before = space.listed
        space.listed = before | space.bits(keys) if exist else before & ~space.bits(keys)
        if space.listed != before:
            self._changed.add(space)
            self.due = -inf

    def advance(self, now: float) -> set[Space]:
        """Move the clock, and return the spaces whose partitions have changed since the last call."""
        self._now = now
        self.due = inf
        for space in self._spaces.values():  # dimensions come before their products
            before = space.listed
            self._refresh(space)
            if space.listed != before:
                self._changed.add(space)
        changed, self._changed = self._changed, set()
        return changed

    @contextmanager
    def as_of(self, moment: float) -> Iterator[None]:
        """For a while, list only the time windows that existed at an earlier moment."""
        try:
            for space in self._spaces.values():
                space.refresh(moment)
            yield
        finally:
            for space in self._spaces.values():
                space.refresh(self._now)

    def _refresh(self, space: Space) -> None:
        space.refresh(self._now)
        if isinstance(space, Windows):
            self.due = min(self.due, space.due)
