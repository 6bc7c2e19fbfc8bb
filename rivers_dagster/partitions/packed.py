"""A long list of sets of partitions."""

from array import array
from collections.abc import Iterator


class PackedSets:
    """Each set is kept without its low zero bits, so one old partition takes no more room than a new one."""

    __slots__ = ("_sets", "_shifts")

    def __init__(self) -> None:
        self._sets: list[int] = []
        self._shifts = array("I")

    def __len__(self) -> int:
        return len(self._sets)

    def append(self, bits: int) -> None:
        shift = (bits & -bits).bit_length() - 1
        self._sets.append(bits >> shift)
        self._shifts.append(shift)

    def starting(self, first: int) -> Iterator[int]:
        return (self._sets[number] << self._shifts[number] for number in range(first, len(self._sets)))
