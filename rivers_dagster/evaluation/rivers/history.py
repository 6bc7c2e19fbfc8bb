"""Which partitions of a dep are newer than the asset's own, without a timestamp for each partition."""

from array import array
from bisect import bisect_right
from heapq import merge

from rivers_dagster.partitions.links import Link, union
from rivers_dagster.partitions.packed import PackedSets


class History:
    """The times at which sets of partitions were written."""

    __slots__ = ("_first", "_front", "sets", "stamps")

    def __init__(self) -> None:
        self.stamps = array("d")
        self.sets = PackedSets()
        self._first = -1
        """No entry before this one is still the latest for any partition."""
        self._front = 0
        """The partitions for which that one is."""

    def add(self, stamp: float, bits: int) -> None:
        self.stamps.append(stamp)
        self.sets.append(bits)
        self._front ^= self._front & bits

    def oldest(self, listed: int) -> float:
        """The earliest among the partitions' latest times, or 0 if none was ever written."""
        while not self._front & listed:
            if self._first + 1 == len(self.sets):
                return 0
            self._first += 1
            self._front = self._unsurpassed(self._first)
        return self.stamps[self._first]

    def _unsurpassed(self, number: int) -> int:
        sets = self.sets.starting(number)
        bits = next(sets)
        for later in sets:
            if not (bits := bits & ~later):
                break
        return bits

    def since(self, number: int, is_own: bool) -> list[tuple[float, bool, int]]:
        return [
            (stamp, is_own, bits)
            for stamp, bits in zip(self.stamps[number:], self.sets.starting(number), strict=True)
        ]


class Backlog:
    """The partitions of one dep that an asset has not caught up with. Each call reads only what is new."""

    def __init__(self, updates: History, attempts: History, link: Link) -> None:
        self._updates, self._attempts, self._link = updates, attempts, link
        self._updates_read = self._attempts_read = 0
        self._owed: dict[int, int] = {}
        """From partitions of the dep to those of the asset that have not been attempted since."""
        self._floor = 0.0
        self._above_floor = 0

    def newer(self, listed: int) -> int:
        """`listed` is the asset's own partitions."""
        if self._link.coarse:
            return self._newer_than(self._attempts.oldest(listed))
        self._catch_up()
        return union(theirs & self._link.up(own & listed) for theirs, own in self._owed.items())

    def _newer_than(self, floor: float) -> int:
        if floor != self._floor:
            self._floor, self._above_floor = floor, 0
            self._updates_read = bisect_right(self._updates.stamps, floor)
        self._above_floor |= union(self._updates.sets.starting(self._updates_read))
        self._updates_read = len(self._updates.sets)
        return self._above_floor

    def _catch_up(self) -> None:
        counts = len(self._updates.sets), len(self._attempts.sets)
        if counts == (self._updates_read, self._attempts_read):
            return
        events = (
            self._updates.since(self._updates_read, False),
            self._attempts.since(self._attempts_read, True),
        )
        self._updates_read, self._attempts_read = counts
        for _, is_own, bits in merge(*events):
            if is_own:
                owed = [(theirs, own & ~bits) for theirs, own in self._owed.items()]
            else:
                owed = [(theirs & ~bits, own) for theirs, own in self._owed.items()]
                owed.append((bits, self._link.down(bits)))
            self._owed = self._tidied(owed)

    def _tidied(self, owed: list[tuple[int, int]]) -> dict[int, int]:
        """Updates of which nothing has been attempted since become one entry, which keeps the list short."""
        tidy, untouched = {}, 0
        for theirs, own in owed:
            if not self._link.one_to_one and self._link.down(theirs) & ~own:
                theirs &= self._link.up(own)
                if self._link.down(theirs) & ~own:
                    tidy[theirs] = own
                    continue
            untouched |= theirs & self._link.up(own)
        return tidy | {untouched: self._link.down(untouched)} if untouched else tidy
