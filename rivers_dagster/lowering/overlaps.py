"""Edges for which rivers has no mapping.

Such an edge is ported as one that covers all partitions, so by itself a dep operator would carry any
partition of the dep to all of the asset's. It is split into parts, each of which masks both ends: "last
month, if any of last month's days...". Windows are numbered from rivers' open one, which is 0.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from rivers_dagster.conditions import ALWAYS, Condition
from rivers_dagster.conditions.edit import all_of, any_of, negated
from rivers_dagster.engine import Engine
from rivers_dagster.graph import MappingKind, PartitionMapping, TimeWindows
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.lowering import situations, windows
from rivers_dagster.lowering.leaves import INITIAL, LATEST
from rivers_dagster.lowering.scope import Part, Scope
from rivers_dagster.partitions import clocks

FOLLOWED = 7
"""How many windows are followed when the condition itself sets no bound."""
FOLLOWED_IF_UNEVEN = 3
"""Months and the like. The latches for each are built on those of the one after it."""
_MOST_FOLLOWED = 48


class _CannotSelect(Exception):
    """rivers has no way to pick that many windows."""


def parts(scope: Scope) -> tuple[Part, ...]:
    """For the edge that led to `scope`."""
    if not scope.is_widened:
        return (Part(),)
    assert scope.parent and scope.subject.mapping
    own, dep, mapping = scope.root.partitions, scope.subject.partitions, scope.subject.mapping
    if mapping.kind is MappingKind.LAST and isinstance(dep, TimeWindows):
        return (Part(dep=windows.in_latest_time_window(scope, LATEST)),)
    if mapping.kind is MappingKind.TIME_WINDOW and _is_growing(own) and _is_growing(dep):
        assert isinstance(own, TimeWindows) and isinstance(dep, TimeWindows)
        try:
            return _Edge(_Side(scope.parent, own), _Side(scope, dep), mapping).parts()
        except _CannotSelect:
            pass
    scope.note(situations.PARTITION_MAPPING)
    return (Part(own=_without_history(scope.parent)),)


def _is_growing(partitions: object) -> bool:
    return isinstance(partitions, TimeWindows) and bool(partitions.cron) and not clocks.has_ended(partitions)


def _without_history(scope: Scope) -> Condition:
    """The asset's partitions that an update to just any partition of the dep may request."""
    timed = time_dimension(scope.root.partitions)
    if timed is None or scope.reach is not None or scope.negated:
        return ALWAYS
    scope.note(situations.OLDER_WINDOWS)
    newest = windows.newest(scope, timed, clocks.lag(timed).hidden + FOLLOWED)
    return newest or windows.in_latest_time_window(scope, LATEST)


@dataclass(frozen=True)
class _Side:
    scope: Scope
    windows: TimeWindows

    @property
    def widths(self) -> clocks.Widths:
        return clocks.widths(self.windows, Engine.DAGSTER)

    def newest(self, count: int) -> Condition:
        selected = windows.newest(self.scope, self.windows, max(count, 0))
        if selected is None:
            raise _CannotSelect
        return selected

    def numbered(self, numbers: range) -> Condition:
        return all_of(self.newest(numbers.stop), negated(self.newest(numbers.start)))


@dataclass(frozen=True)
class _Edge:
    """There is one part for each window of the side whose windows are longer, the coarse one."""

    own: _Side
    dep: _Side
    mapping: PartitionMapping

    def __post_init__(self) -> None:
        if not (self.is_aligned or self.is_shifted) or self.own.windows.exclusions:
            self.own.scope.note(situations.PARTITION_MAPPING)

    @property
    def coarse(self) -> _Side:
        return self.own if self.own.widths.most >= self.dep.widths.most else self.dep

    @property
    def fine(self) -> _Side:
        return self.dep if self.coarse is self.own else self.own

    @cached_property
    def drift(self) -> tuple[float, float]:
        """By how much the coarse windows start later than their keys say, against the fine ones."""
        pairs = zip(clocks.delays(self.coarse.windows), clocks.delays(self.fine.windows), strict=True)
        seasons = [coarse - fine for coarse, fine in pairs]
        return min(seasons), max(seasons)

    @cached_property
    def is_nested(self) -> bool:
        return clocks.is_nested(self.coarse.windows, self.fine.windows)

    @property
    def is_shifted(self) -> bool:
        """Both have the same windows but for a fixed shift, so their numbers tell which ones overlap."""
        steady = self.drift[0] == self.drift[1] and (not self.drift[0] or len(set(self.fine.widths)) == 1)
        return steady and self.is_nested and self.coarse.widths == self.fine.widths

    @property
    def is_aligned(self) -> bool:
        """Each fine window lies in one coarse one."""
        offsets = self.mapping.start_offset or self.mapping.end_offset
        return self.is_nested and self.drift == (0, 0) and (self.coarse is self.own or not offsets)

    @cached_property
    def inside(self) -> tuple[int, int]:
        """The fewest and the most fine windows in a coarse one."""
        coarse, fine = self.coarse.widths, self.fine.widths
        return math.ceil(coarse.least / fine.most), math.floor(coarse.most / fine.least)

    def parts(self) -> tuple[Part, ...]:
        scope, first = self.own.scope, clocks.lag(self.coarse.windows).hidden
        is_uneven = self.is_aligned and not self.is_shifted and len(set(self.inside)) > 1
        most = FOLLOWED_IF_UNEVEN if is_uneven else FOLLOWED if scope.reach is None else _MOST_FOLLOWED
        followed = [number for number in range(first, first + most + 1) if self._matters(number)]
        masks = [(self.coarse.numbered(range(n, n + 1)), self._overlapping(n)) for n in followed[:most]]
        if len(followed) > most:
            scope.note(situations.OLDER_WINDOWS)
            # What holds the asset back is taken together for all older windows. What starts it is left out.
            older = self.coarse.newest(followed[-1]), self.fine.newest(self._bounds(followed[-1]).start)
            masks += [(negated(older[0]), negated(older[1]))] * scope.negated
        return tuple(Part(*pair) if self.coarse is self.own else Part(*pair[::-1]) for pair in masks)

    def _matters(self, number: int) -> bool:
        """Whether the condition can request anything that this coarse window is, or is read by."""
        reach = self.own.scope.reach
        if reach is None:
            return True
        hidden, one_more, _ = clocks.lag(self.own.windows)
        count = math.ceil(reach.total_seconds() / self.own.widths.least) or 1
        newest = number if self.coarse is self.own else self._bounds(number).start
        return newest < hidden + count + bool(one_more.children)

    def _read(self, number: int) -> tuple[int, int]:
        """The newest and the oldest coarse window that the offsets make of this one."""
        if self.coarse is not self.own:
            return number, number
        return number - self.mapping.end_offset, number - self.mapping.start_offset

    def _bounds(self, number: int) -> range:
        """The fine windows that can overlap a coarse one, wherever in the open one the clock stands."""
        (newest, oldest), (early, late) = self._read(number), self.drift
        coarse, fine = self.coarse.widths, self.fine.widths
        if self.is_shifted:
            return range(newest - math.ceil(late / fine.most), oldest - math.floor(early / fine.most) + 1)
        if self.is_aligned:
            least, most = self.inside
            return range(1 + (newest - 1) * least if newest > 0 else 0, (oldest + 1) * most)
        start = math.floor(((newest - 1) * coarse.least - late) / fine.most)
        stop = math.ceil(((oldest + 1) * coarse.most - early) / fine.least) + 1
        if self.coarse is self.own:
            return range(start, stop)
        return range(start + self.mapping.start_offset, stop + self.mapping.end_offset)

    def _overlapping(self, number: int) -> Condition:
        bounds = self._bounds(number)
        if self.is_shifted or not self.is_aligned or bounds.stop <= 0:
            return self.fine.numbered(bounds)
        self.own.scope.note(situations.LEARNED_OVERLAP)
        newest, oldest = self._read(number)
        boundary = clocks.boundaries(self.coarse.windows)[0]
        cuts = _Cuts(self.fine, boundary, self.fine.newest(bounds.stop), *self.inside)
        not_newer = cuts.maybe_before(newest - 1) if newest > 0 else ALWAYS
        return all_of(cuts.recent, ~cuts.surely_before(oldest), not_newer)


@dataclass(frozen=True)
class _Cuts:
    """The fine windows from before a coarse one.

    No leaf tells how far the open coarse window has come. That is known at its boundary, when only the open
    fine window is in it, and latches keep what was true then.
    """

    fine: _Side
    boundary: Condition
    recent: Condition
    """All that can matter, which keeps the latches small."""
    least: int
    most: int

    def surely_before(self, number: int) -> Condition:
        far = ~self.fine.newest(1 + number * self.most)
        if number and self.least != self.most:
            far = any_of(far, self._at_last_tick(self.surely_before(number - 1)))
        return self._kept(all_of(self.boundary, far))

    def maybe_before(self, number: int) -> Condition:
        """Until a boundary shows otherwise, the first tick may have been on one."""
        seen = self.boundary
        if number and self.least != self.most:
            seen = all_of(seen, self._at_last_tick(self.maybe_before(number - 1)))
        return self._kept(all_of(INITIAL | seen, ~self.fine.newest(1 + number * self.least)))

    def _at_last_tick(self, kept: Condition) -> Condition:
        return self._kept(all_of(kept, ~self.boundary))

    def _kept(self, selected: Condition) -> Condition:
        return all_of(selected, self.recent).since(self.boundary & ~self.recent)
