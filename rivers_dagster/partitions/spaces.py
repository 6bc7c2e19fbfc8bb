"""The partitions of one definition. Each that the simulated time will ever hold has a bit of its own."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any

from rivers_dagster.errors import RiversDagsterError

MAX_PARTITIONS = 2_000_000
MAX_NEW_PARTITIONS = 100_000

Box = Mapping[str | None, int]
"""A set of bits in each dimension, standing for their product. The name of a lone dimension is None."""


class Unsupported(RiversDagsterError):
    """A part of the definitions cannot be simulated. The message completes 'The asset ...'."""


def check_size(size: int) -> None:
    if size > MAX_PARTITIONS:
        raise Unsupported(f"has more than {MAX_PARTITIONS:,} partitions")


def check_growth(count: int) -> None:
    """Each new partition is an event, and makes every set longer."""
    if count > MAX_NEW_PARTITIONS:
        raise Unsupported(f"gains more than {MAX_NEW_PARTITIONS:,} partitions in the simulated days")


def stretches(bits: int) -> list[tuple[int, int]]:
    """The start and the end of each unbroken stretch of set bits, lowest first."""
    return [match.span() for match in re.finditer("1+", f"{bits:b}"[::-1])]


def positions(bits: int) -> Iterator[int]:
    if bits.bit_count() == 1:
        return iter([bits.bit_length() - 1])
    return (position for stretch in stretches(bits) for position in range(*stretch))


def from_positions(places: Collection[int]) -> int:
    if len(places) < 8:
        return sum({1 << position for position in places})
    digits = bytearray(max(places) // 8 + 1)
    for position in places:
        digits[position >> 3] |= 1 << (position & 7)
    return int.from_bytes(digits, "little")


class Space:
    """By itself, the single partition of an unpartitioned asset."""

    partitioned = False
    is_dynamic = False
    """It is one dynamic definition, with no other dimension."""
    size = 1
    listed = 1
    """The partitions that exist now."""

    @cached_property
    def every(self) -> int:
        return (1 << self.size) - 1

    def refresh(self, now: float) -> None:
        """Bring `listed` up to date."""

    def key(self, position: int) -> str:
        return ""

    def keys(self, bits: int) -> list[str]:
        """Oldest first."""
        return [self.key(position) for position in positions(bits)][::-1] if self.partitioned else []

    def bits(self, keys: Iterable[str]) -> int:
        """Keys that this space lacks are passed over."""
        known = self.positions
        return from_positions([known[key] for key in keys if key in known])

    def dump(self, bits: int) -> Any:
        """The set as JSON data, which still means the same once there are more partitions."""
        return self.keys(bits) if self.partitioned else bits

    def restore(self, data: Any) -> int:
        return self.bits(data) if self.partitioned else int(data)

    def ranges(self, bits: int) -> list[Sequence[int]]:
        """The positions of each range of keys, oldest first."""
        return [range(end - 1, start - 1, -1) for start, end in reversed(stretches(bits))]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {self.key(position): position for position in range(self.size)}

    def latest(self, lookback: timedelta | None = None) -> int:
        """What `in_latest_time_window` selects."""
        return self.listed

    def latest_at(self, moment: float) -> int:
        """The last time window at that moment. Without time windows, the last partition."""
        return self.listed & -self.listed

    def current(self, since: float, now: float) -> int:
        """What an update from outside fills, if the one before it came at `since`."""
        return self.listed

    def built(self, now: float) -> int:
        """What is materialized in a project that is up to date."""
        return self.listed

    @property
    def dimensions(self) -> Mapping[str | None, "Space"]:
        return {None: self}

    def boxes(self, bits: int) -> Iterator[Box]:
        yield {None: bits}

    def fill(self, box: Box) -> int:
        return box[None]


class Keys(Space):
    """Static or dynamic keys. The last has the lowest bit."""

    partitioned = True

    def __init__(self, keys: Sequence[str], *, dynamic: bool) -> None:
        self._keys = keys
        self.is_dynamic = dynamic
        self.size = len(keys)
        self.listed = 0 if dynamic else self.every

    def key(self, position: int) -> str:
        return self._keys[-1 - position]

    def current(self, since: float, now: float) -> int:
        return self.listed & -self.listed if self.is_dynamic else self.listed


class Product(Space):
    """Several dimensions. A row of bits for each partition of the first holds those of the others."""

    partitioned = True

    def __init__(self, dimensions: Sequence[tuple[str, Space]]) -> None:
        (self._name, self._rows), *others = dimensions
        self._dimensions: dict[str | None, Space] = dict(dimensions)
        self._columns = Product(others) if others else Space()
        self.size = self._rows.size * self._columns.size
        check_size(self.size)

    @property
    def dimensions(self) -> Mapping[str | None, Space]:
        return self._dimensions

    def refresh(self, now: float) -> None:
        self.listed = self.fill({name: each.listed for name, each in self._dimensions.items()})
        self._latest: dict[timedelta | None, int] = {}

    def key(self, position: int) -> str:
        parts = {}
        for name, dimension in reversed(self._dimensions.items()):
            position, own = divmod(position, dimension.size)
            parts[str(name)] = dimension.key(own)
        return "|".join(parts[name] for name in sorted(parts))

    def dump(self, bits: int) -> Any:
        spaces = self._dimensions
        return [{name: spaces[name].dump(own) for name, own in box.items()} for box in self.boxes(bits)]

    def restore(self, data: Any) -> int:
        bits = 0
        for box in data:
            bits |= self.fill({name: each.restore(box[name]) for name, each in self._dimensions.items()})
        return bits

    def bits(self, keys: Iterable[str]) -> int:
        names, places = sorted(map(str, self._dimensions)), []
        for key in keys:
            parts, position = dict(zip(names, key.split("|"), strict=False)), 0
            for name, dimension in self._dimensions.items():
                if (own := dimension.positions.get(parts.get(str(name), ""))) is None:
                    break
                position = position * dimension.size + own
            else:
                places.append(position)
        return from_positions(places)

    def ranges(self, bits: int) -> list[Sequence[int]]:
        """As in Dagster, a range keeps one key of the dimension that has fewer in the set."""
        width = self._columns.size
        cells = [divmod(position, width) for position in positions(bits)]
        along_rows = len({row for row, _ in cells}) > len({column for _, column in cells})
        lines: dict[int, list[int]] = {}
        for row, column in cells:
            lines.setdefault(column if along_rows else row, []).append(row if along_rows else column)
        return [
            [each * width + fixed if along_rows else fixed * width + each for each in found]
            for fixed, line in lines.items()
            for found in Space.ranges(self, from_positions(line))
        ]

    def latest(self, lookback: timedelta | None = None) -> int:
        if lookback not in self._latest:
            box = {name: each.latest(lookback) for name, each in self._dimensions.items()}
            self._latest[lookback] = self.fill(box)
        return self._latest[lookback]

    def latest_at(self, moment: float) -> int:
        if isinstance(self._rows, Keys):
            return super().latest_at(moment)
        box = {name: each.listed for name, each in self._dimensions.items()}
        return self.fill(box | {self._name: self._rows.latest_at(moment)})

    def current(self, since: float, now: float) -> int:
        return self.fill({name: each.current(since, now) for name, each in self._dimensions.items()})

    def built(self, now: float) -> int:
        return self.fill({name: each.built(now) for name, each in self._dimensions.items()})

    def boxes(self, bits: int) -> Iterator[Box]:
        width, digits = self._columns.size, f"{bits:b}"[::-1]
        columns_by_rows: dict[str, int] = {}
        for column in range(min(width, len(digits))):
            if rows := digits[column::width].rstrip("0"):
                columns_by_rows[rows] = columns_by_rows.get(rows, 0) | 1 << column
        for rows, columns in columns_by_rows.items():
            for box in self._columns.boxes(columns) if self._columns.partitioned else [{}]:
                yield {self._name: int(rows[::-1], 2), **box}

    def fill(self, box: Box) -> int:
        columns = self._columns.fill(box) if self._columns.partitioned else 1
        return int(("0" * (self._columns.size - 1)).join(f"{box[self._name]:b}"), 2) * columns
